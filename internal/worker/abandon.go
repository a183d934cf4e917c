package worker

import (
	"context"
	"errors"
	"time"
)

// abandonedError is a planned stop that cannot wait for the usual grace.
type abandonedError struct{ grace time.Duration }

func (abandonedError) Error() string {
	return "this server has lost touch with the database, and another may take this task over"
}

func (abandonedError) Is(target error) bool { return target == errShutdown }

// Abandon stops every attempt within the grace, and returns how many it had not stopped before.
// The worker goes on. If their exits are still recorded, their tries start over and use up no retry.
func (w *Worker) Abandon(grace time.Duration) (stopped int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for token, stop := range w.stops {
		stop(abandonedError{grace})
		delete(w.stops, token)
		stopped++
	}
	return stopped
}

// grace is the time from SIGTERM to SIGKILL for an attempt whose context has ended.
func (w *Worker) grace(ctx context.Context) time.Duration {
	if abandoned, ok := errors.AsType[abandonedError](context.Cause(ctx)); ok {
		return min(w.KillGrace, abandoned.grace)
	}
	return w.KillGrace
}
