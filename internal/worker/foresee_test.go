package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
)

// Each load says that it has begun, then asks the server for something.
const askingFile = `
from airflow import DAG
from airflow.models import Variable
open(__file__ + ".began", "w").close()
Variable.get("anything", None)
dag = DAG("d")
`

// asked counts the calls of loads.
type asked struct {
	Scheduler
	calls atomic.Int32
}

func (a *asked) Call(context.Context, dag.Token, string, json.RawMessage) (any, error) {
	a.calls.Add(1)
	return nil, nil
}

func newWorker(t *testing.T, server Scheduler) *Worker {
	python, err := interp.Start(t.Context(), interp.Options{
		Python: cmp.Or(os.Getenv("BARAM_PYTHON"), "python3"), Env: os.Environ(), Settings: interp.Settings{CacheDir: t.TempDir()},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(python.Close)
	w := New(Options{Scheduler: server, Python: python, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(w.loads.close)
	return w
}

func offerOf(file string) plan.Start {
	return plan.Start{Key: dag.InstanceKey{RunKey: dag.RunKey{DagID: "d"}}, File: file, ReadyAt: time.Now()}
}

func TestOnlyALoneOfferOfAQuickFileKeepsItsLoadToItself(t *testing.T) {
	w := newWorker(t, nil)
	for _, c := range []struct{ quick, more, shared bool }{{true, false, false}, {true, true, true}, {false, false, true}} {
		start := offerOf(filepath.Join(t.TempDir(), "d.py"))
		if err := os.WriteFile(start.File, []byte("import airflow\ndag = airflow.DAG('d')"), 0o600); err != nil {
			t.Fatal(err)
		}
		w.loads.mu.Lock()
		w.loads.quick[start.File], start.More = c.quick, c.more
		w.loads.mu.Unlock()
		settled := w.Foresee(start)
		joined := []*load{w.loads.join(start, false), w.loads.join(start, false)}
		if settled(); (joined[0] == joined[1]) != c.shared {
			t.Errorf("%+v: a second attempt that was ready in time got the wrong load", c)
		}
		for _, l := range joined {
			process, release, err := w.loads.process(t.Context(), start, l)
			if err != nil {
				t.Fatal(err)
			}
			process.Close()
			release()
		}
	}
}

func TestAForeseenLoadHearsNothingUntilTheCommit(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	file, other := filepath.Join(dir, "asking.py"), filepath.Join(dir, "other.py")
	must(os.WriteFile(file, []byte(askingFile), 0o600))
	must(os.WriteFile(other, []byte("import decimal, email.message"), 0o600))
	must(syscall.Mkfifo(file+".began", 0o600))
	server := &asked{}
	w, start := newWorker(t, server), offerOf(file)
	settled := w.Foresee(start)
	began, err := os.Open(file + ".began")
	must(err)
	_, err = io.ReadAll(began)
	must(cmp.Or(err, began.Close()))
	// A whole load of another file gives this one the time for its call.
	meanwhile, err := w.Python.Fork(t.Context())
	must(err)
	meanwhile.Load(t.Context(), other, nil)
	meanwhile.Close()
	if calls := server.calls.Load(); calls != 0 {
		t.Errorf("%d calls got through before the commit", calls)
	}

	joined := w.loads.join(start, false)
	settled()
	// A second load would wait at the FIFO for ever.
	process, release, err := w.loads.process(t.Context(), start, joined)
	must(err)
	process.Close()
	if release(); server.calls.Load() != 1 || joined.server != nil {
		t.Errorf("%d calls, and forked from %v; want one call, of the process that loaded", server.calls.Load(), joined.server)
	}
}

func TestASlowCommitDoesNotLengthenALoadsLife(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ work, stall, life time.Duration }{
		{5 * ms, 0, 1005 * ms},
		{5 * ms, time.Minute, 1005 * ms},
		{300 * ms, time.Minute, 3300 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			watch, under := stopwatch{began: time.Now()}, make(commit)
			time.Sleep(c.work)
			time.AfterFunc(c.stall, func() { close(under) })
			watch.await(t.Context(), under)
			if took, expires := watch.stop(); took != c.work || expires.Sub(watch.began) != c.life {
				t.Errorf("%+v: it took %s, and expires after %s", c, took, expires.Sub(watch.began))
			}
		})
	}
}
