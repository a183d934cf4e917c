package worker

import (
	"context"
	"runtime"
	"time"

	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
)

// Foresee lets the load for an offer run beside that offer's commit. The load is fresh,
// since the tasks that the offer waited for have ended, and only their results are still on the way to the store.
func (w *Worker) Foresee(start plan.Start) (settled func()) {
	ls, under := &w.loads, make(commit)
	ls.mu.Lock()
	ls.commit = under
	l := ls.enter(start, false)
	lone := l.users == 1 && !l.more && l.began.IsZero() && l.gathering.Err() != nil
	l.single = l.single || lone && ls.quick[l.file]
	ls.mu.Unlock()
	if lone {
		runtime.Gosched() // or the load would wait for another thread to wake
	}
	return func() {
		ls.leave(l)
		close(under)
	}
}

// ownProcess is the process that is at work on a load, if that is for one attempt alone.
func (ls *loads) ownProcess(ctx context.Context, l *load) *interp.Process {
	ls.mu.Lock()
	single := l != nil && l.single
	ls.mu.Unlock()
	if !single {
		return nil
	}
	select {
	case p := <-l.forked:
		return p
	case <-ctx.Done():
		return nil
	}
}

// distrust has a file's next attempt wait for its load.
func (ls *loads) distrust(file string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.quick, file)
}

// commit is closed once an offer that was foreseen has been made, or never will be.
type commit chan struct{}

func (c commit) await(ctx context.Context) {
	if c != nil {
		select {
		case <-c:
		case <-ctx.Done():
		}
	}
}

// stopwatch times a load apart from its waits for a commit, which make it older and must not make it serve for longer.
type stopwatch struct {
	began time.Time
	held  time.Duration
}

func (s *stopwatch) await(ctx context.Context, c commit) {
	since := time.Now()
	c.await(ctx)
	s.held += time.Since(since)
}

// stop returns the load's own time, and when no more attempts may join it.
func (s *stopwatch) stop() (took time.Duration, expires time.Time) {
	took = time.Since(s.began) - s.held
	return took, s.began.Add(took + max(time.Second, 10*took))
}
