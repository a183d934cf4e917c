package worker

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/plan"
)

// Foresee lets the load for an offer run beside that offer's commit. The load is fresh,
// since the tasks that the offer waited for have ended, and only their results are still on the way to the store.
func (w *Worker) Foresee(start plan.Start) (settled func()) {
	under := make(commit)
	w.loads.mu.Lock()
	w.loads.commit = under
	w.loads.mu.Unlock()
	l := w.loads.join(start, false)
	return func() {
		w.loads.leave(l)
		close(under)
	}
}

// commit is closed once an offer that was foreseen has been made, or never will be.
type commit chan struct{}

func (c commit) await(ctx context.Context) (waited time.Duration) {
	since := time.Now()
	if c != nil {
		select {
		case <-c:
		case <-ctx.Done():
		}
	}
	return time.Since(since)
}
