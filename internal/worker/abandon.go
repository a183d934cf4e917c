package worker

import (
	"context"
	"errors"
	"time"

	"github.com/baram-project/baram/internal/interp"
)

// hurriedError is a shutdown that cannot wait for the usual grace.
type hurriedError struct {
	shutdownError
	grace time.Duration
}

func (e hurriedError) Unwrap() error { return e.shutdownError }

// Abandon begins the shutdown that [Worker.Close] completes, and kills whatever is left after the grace.
// It is for a worker whose tasks are about to be retried elsewhere. It does not wait.
func (w *Worker) Abandon(grace time.Duration) {
	w.shutdown(hurriedError{shutdownError{why: "this server has lost touch with the database, and another may take this task over"}, grace})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.killAfter(grace)
}

// Interrupt is [Worker.Abandon] for a worker that is to go on. It ends the attempts' jobs too, and returns how many attempts there were.
func (w *Worker) Interrupt(why string, grace time.Duration) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stop := range w.stops {
		stop(hurriedError{shutdownError{why: why, throwaway: true}, grace})
	}
	w.killAfter(grace)
	return len(w.stops)
}

// killAfter leaves nothing to the attempts themselves. One may be in the longer grace of an earlier stop, or
// be repeating a call that nobody answers, and so not get to the rest of its session. The caller has the lock.
func (w *Worker) killAfter(grace time.Duration) {
	for process := range w.running {
		time.AfterFunc(grace, process.KillSession)
	}
}

// track keeps a process within reach of [Worker.killAfter].
func (w *Worker) track(process *interp.Process) (untrack func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[process] = true
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, process)
	}
}

// grace is the time from SIGTERM to SIGKILL for an attempt whose context has ended.
func (w *Worker) grace(ctx context.Context) time.Duration {
	if hurried, ok := errors.AsType[hurriedError](context.Cause(ctx)); ok {
		return min(w.KillGrace, hurried.grace)
	}
	return w.KillGrace
}
