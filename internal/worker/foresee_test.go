package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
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
	python, err := interp.Start(t.Context(), interp.Options{
		Python: cmp.Or(os.Getenv("BARAM_PYTHON"), "python3"), Env: os.Environ(), Settings: interp.Settings{CacheDir: dir},
	})
	must(err)
	defer python.Close()
	server := &asked{}
	w := New(Options{Scheduler: server, Python: python})
	defer w.loads.close()

	start := plan.Start{Key: dag.InstanceKey{RunKey: dag.RunKey{DagID: "d"}}, File: file, ReadyAt: time.Now()}
	settled := w.Foresee(start)
	began, err := os.Open(file + ".began")
	must(err)
	_, err = io.ReadAll(began)
	must(cmp.Or(err, began.Close()))
	// A whole load of another file gives this one the time for its call.
	meanwhile, err := python.Fork(t.Context())
	must(err)
	meanwhile.Load(t.Context(), other, nil)
	meanwhile.Close()
	if calls := server.calls.Load(); calls != 0 {
		t.Errorf("%d calls got through before the commit", calls)
	}

	const stall = time.Second
	time.Sleep(stall)
	joined := w.loads.join(start, false)
	settled()
	// A second load would wait at the FIFO for ever.
	process, release, err := w.loads.process(t.Context(), start, joined)
	must(err)
	process.Close()
	if release(); server.calls.Load() != 1 || joined.server != nil {
		t.Errorf("%d calls, and forked from %v; want one call, of the process that loaded", server.calls.Load(), joined.server)
	}
	if serves := joined.expires.Sub(joined.began); serves >= 10*stall {
		t.Errorf("it would serve for %s, as if the commit's time were its own", serves)
	}
}
