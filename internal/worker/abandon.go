package worker

import (
	"context"
	"errors"
	"time"
)

// hurriedError is a shutdown that cannot wait for the usual grace.
type hurriedError struct{ grace time.Duration }

func (hurriedError) Error() string {
	return "this server has lost touch with the database, and another may take this task over"
}

func (hurriedError) Unwrap() error { return shutdownError{} }

// Abandon begins the shutdown that [Worker.Close] completes, and kills whatever is left after the grace.
// It is for a worker whose tasks are about to be retried elsewhere. It does not wait.
func (w *Worker) Abandon(grace time.Duration) { w.shutdown(hurriedError{grace}) }

// grace is the time from SIGTERM to SIGKILL for an attempt whose context has ended.
func (w *Worker) grace(ctx context.Context) time.Duration {
	if hurried, ok := errors.AsType[hurriedError](context.Cause(ctx)); ok {
		return min(w.KillGrace, hurried.grace)
	}
	return w.KillGrace
}
