package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
)

const (
	// gatherFor makes one call of the lines that come close together.
	gatherFor = 100 * time.Millisecond
	// mostPending is what a task may be ahead of the server. Then its output waits.
	mostPending = 512 << 10
)

// relay takes an attempt's log to the server, in order and without loss for as long as the lease holds.
type relay struct {
	link  *link
	token dag.Token
	// patient ends when a task must no longer be kept waiting. From then on, a piece gets one try.
	patient     context.Context
	stopWaiting context.CancelFunc

	sending sync.Mutex
	sent    int64 // guarded by sending

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
	waiting bool
}

func newRelay(l *link, token dag.Token) *relay {
	r := &relay{link: l, token: token}
	r.patient, r.stopWaiting = context.WithCancel(context.Background())
	return r
}

func (r *relay) Send(text []byte) error {
	r.mu.Lock()
	r.pending = append(r.pending, text...)
	full := len(r.pending) >= mostPending
	if r.timer == nil {
		r.timer = time.AfterFunc(gatherFor, func() { _ = r.flush() }) // it keeps what is worth another try
	}
	r.mu.Unlock()
	if full {
		return r.flush()
	}
	return nil
}

func (r *relay) SetWaiting(waiting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = waiting
}

func (r *relay) isWaiting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiting
}

// flush returns when the server has all that was sent before, or will never have it.
func (r *relay) flush() error {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.mu.Lock()
	text := r.pending
	if r.timer != nil {
		r.timer.Stop()
	}
	r.timer = nil
	r.mu.Unlock()
	if len(text) == 0 {
		return nil
	}

	piece := wire.Logging{Token: r.token, Offset: r.sent, Text: text}
	_, err := send(context.Background(), r.link, wire.Log, piece)
	for errors.Is(err, errAway) && r.patient.Err() == nil {
		_, err = send(r.patient, r.link, wire.Log, piece)
	}
	if errors.Is(err, errAway) && len(text) < mostPending {
		return err // it stays, for when the exit is reported
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent, r.pending = r.sent+int64(len(text)), append([]byte(nil), r.pending[len(text):]...)
	return err
}
