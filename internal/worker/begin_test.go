package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/taskapi"
)

// Its load waits to be told how to go on.
const gatedFile = `
from airflow import DAG
exec(open(__file__ + ".gate").read())
`

type claims struct {
	Scheduler
	answer func(dag.Session) error
}

func (c claims) Claim(_ context.Context, _ dag.Token, session dag.Session) (taskapi.Assignment, error) {
	return taskapi.Assignment{}, c.answer(session)
}

// loneAttempt has been foreseen and offered.
func loneAttempt(w *Worker, file string) *attempt {
	start := offerOf(file)
	start.Try = 1
	defer w.Foresee(start)()
	return &attempt{Worker: w, Start: start, joined: w.loads.join(start, false)}
}

func TestAQuickFilesLoneTaskIsClaimedWhileItLoads(t *testing.T) {
	for name, c := range map[string]struct {
		rest         string
		refusal, err error
	}{
		"the load works":      {rest: "dag = DAG('d')"},
		"the load fails":      {rest: "1 / 0", err: errNotBegun},
		"the DAG is gone":     {rest: "dag = DAG('other')", err: errNotBegun},
		"the process dies":    {rest: "import os; os._exit(3)", err: errNotBegun},
		"the offer is untrue": {rest: "import time; time.sleep(600)", refusal: plan.ErrStale, err: errNotBegun},
	} {
		t.Run(name, func(t *testing.T) {
			var file string
			var claimed dag.Session
			w := newWorker(t, claims{answer: func(session dag.Session) error {
				claimed = session
				return errors.Join(os.WriteFile(file+".gate", []byte(c.rest), 0o600), c.refusal)
			}})
			file = quickGatedFile(t, w)

			got, err := loneAttempt(w, file).begin(t.Context())
			if !errors.Is(err, c.err) {
				t.Fatalf("got the error %v, want %v", err, c.err)
			}
			if err == nil {
				if got.process.PID() != claimed.ID {
					t.Errorf("claimed for process %d, and got %d", claimed.ID, got.process.PID())
				}
				got.process.Close()
				got.release()
			}
			if w.loads.close(); syscall.Kill(claimed.ID, 0) == nil {
				t.Error("the process is left")
			}
			if err != nil && w.loads.quick[file] {
				t.Error("the next offer would be claimed early too, and given back for ever")
			}
		})
	}
}

func quickGatedFile(t *testing.T, w *Worker) string {
	file := filepath.Join(t.TempDir(), "d.py")
	if err := errors.Join(os.WriteFile(file, []byte(gatedFile), 0o600), syscall.Mkfifo(file+".gate", 0o600)); err != nil {
		t.Fatal(err)
	}
	w.loads.quick[file] = true
	return file
}

func TestASlowLoadGivesTheTryBackAndRunsOn(t *testing.T) {
	w := newWorker(t, claims{answer: func(dag.Session) error { return nil }})
	file := quickGatedFile(t, w)
	a := loneAttempt(w, file)
	l := a.joined
	if _, err := a.begin(t.Context()); !errors.Is(err, errNotBegun) {
		t.Fatalf("got the error %v", err)
	}
	go func() { _ = os.WriteFile(file+".gate", []byte("dag = DAG('d')"), 0o600) }() // it blocks if the load was ended
	if <-l.done; l.err != nil {
		t.Errorf("the load ended with %v", l.err)
	}
}

func TestALaterTryIsNotClaimedUntilItsFileHasLoaded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w := newWorker(t, claims{answer: func(dag.Session) error {
		t.Error("it was claimed")
		return nil
	}})
	file := quickGatedFile(t, w)
	a := loneAttempt(w, file)
	a.Try = 2
	l := a.joined
	go func() {
		defer cancel()
		if err := os.WriteFile(file+".gate", []byte("1 / 0"), 0o600); err == nil {
			<-l.done
		}
	}()
	if _, err := a.begin(ctx); !errors.Is(err, errNotBegun) {
		t.Fatalf("got the error %v", err)
	}
}

func TestAFileThatFailsQuicklyIsNotClaimedFor(t *testing.T) {
	file := filepath.Join(t.TempDir(), "d.py")
	if err := os.WriteFile(file, []byte("1 / 0"), 0o600); err != nil {
		t.Fatal(err)
	}
	w := newWorker(t, nil)
	for range 5 { // the first may be slow
		a := loneAttempt(w, file)
		if w.loads.ownProcess(t.Context(), a.joined) != nil {
			t.Fatal("it is to be claimed while it loads")
		}
		if _, _, err := w.loads.process(t.Context(), a.Start, a.joined); err == nil {
			t.Fatal("it loaded")
		}
	}
}
