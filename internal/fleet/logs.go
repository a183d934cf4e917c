package fleet

import (
	"maps"
	"slices"
	"sync"

	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/tasklog"
)

// attemptLog is opened by the first piece that comes.
type attemptLog struct {
	mu     sync.Mutex
	open   *tasklog.Log
	closed bool
	// reached is where the last piece ended, so that what is sent twice is kept once.
	reached int64
}

func (f *Fleet) withLog(a *attempt, use func(*tasklog.Log)) {
	a.log.mu.Lock()
	defer a.log.mu.Unlock()
	if a.log.closed {
		return
	}
	if a.log.open == nil {
		a.log.open = f.Logs.Open(a.Key, a.Try)
	}
	use(a.log.open)
	a.log.open.Rest() // a large fleet has more attempts than a process has descriptors
}

func (f *Fleet) appendLog(c caller, piece wire.Logging) (wire.Nothing, error) {
	a, err := f.held(c, piece.Token)
	if err == nil {
		f.withLog(a, func(log *tasklog.Log) {
			if end := piece.Offset + int64(len(piece.Text)); end > a.log.reached {
				log.Append(piece.Text[max(0, a.log.reached-piece.Offset):])
				a.log.reached = end
			}
		})
	}
	return wire.Nothing{}, err
}

func (f *Fleet) closeLog(a *attempt, waiting bool) {
	a.log.mu.Lock()
	defer a.log.mu.Unlock()
	if a.log.closed = true; a.log.open == nil {
		return
	}
	a.log.open.SetWaiting(waiting)
	if err := a.log.open.Close(); err != nil {
		f.Log.Error("a task's log could not be written", "error", err)
	}
}

// closeLogs is for a leader that stops. The tries go on under the next.
func (f *Fleet) closeLogs() {
	f.mu.Lock()
	all := slices.Collect(maps.Values(f.attempts))
	f.mu.Unlock()
	for _, a := range all {
		f.closeLog(a, true)
	}
}
