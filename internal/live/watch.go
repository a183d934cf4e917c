package live

import (
	"context"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/plan"
)

// The kinds of change that only a [Watcher] hears of.
const (
	// Edited is any change that an operator made, such as a note, a deletion or a Variable.
	Edited Kind = "edit"
	// FileLoaded is a new definition, or an import error that came or went.
	FileLoaded Kind = "file"
	// AlertTried is an attempt to deliver an alert, however it went.
	AlertTried Kind = "alert"
)

// Moment orders changes, those of earlier servers too.
type Moment int64

// topic is a kind of change to one DAG, or with no id to what belongs to none.
type topic struct {
	kind  Kind
	dagID string
}

// board has when each topic last changed, so it grows with the DAGs and not with the work.
type board struct {
	now      Moment
	changed  map[topic]Moment
	watchers int
	// wake, if anyone waits, is closed at the next change.
	wake chan struct{}
}

func (b *board) advance() {
	b.now = max(b.now+1, Moment(time.Now().UnixMicro()))
	if b.changed == nil {
		b.changed = map[topic]Moment{}
	}
	if b.wake != nil {
		close(b.wake)
		b.wake = nil
	}
}

func (b *board) post(c *plan.Changes) {
	b.advance()
	for i := range c.Statuses {
		b.changed[topic{DAGChanged, c.Statuses[i].DagID}] = b.now
	}
	for i := range c.Instances {
		b.changed[topic{TaskChanged, c.Instances[i].DagID}] = b.now
	}
	for i := range c.Events {
		b.changed[topic{AssetUpdated, c.Events[i].Source.DagID}] = b.now
	}
	for i := range c.Misses {
		b.changed[topic{DeadlineMissed, c.Misses[i].DagID}] = b.now
	}
	for i := range c.Runs {
		b.changed[topic{RunChanged, c.Runs[i].DagID}] = b.now
	}
	for i := range c.Backfills {
		b.changed[topic{BackfillChanged, c.Backfills[i].DagID}] = b.now
	}
}

// Announce tells watchers of a change that is in no commit of the planner. The id is "" for what belongs to no DAG.
func (h *Hub) Announce(kind Kind, dagID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.board.advance()
	h.board.changed[topic{kind, dagID}] = h.board.now
}

// Now returns the moment of the latest change. Whoever takes it before reading the records misses nothing by watching from it.
func (h *Hub) Now() Moment {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.board.now
}

// Watcher learns only which kinds of record have changed, so a thousand changes cost it what one does. It is for one goroutine.
type Watcher struct {
	hub    *Hub
	allows func(dagID string) bool
	// Seen is the moment up to which it has been told.
	Seen Moment
}

// Watch is [Hub.Subscribe] for whoever reads the records afresh after a change.
func (h *Hub) Watch(since Moment, allows func(dagID string) bool) (*Watcher, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, ErrClosed
	case h.board.watchers >= MaxReaders:
		return nil, ErrFull
	}
	h.board.watchers++
	return &Watcher{h, allows, since}, nil
}

// Next waits for a change, and returns the kinds of all since the last call. They are none if only other DAGs changed.
func (w *Watcher) Next(ctx context.Context) (kinds []Kind, err error) {
	topics, wake, err := w.take()
	if wake != nil {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-wake:
			topics, _, err = w.take()
		}
	}
	for _, t := range topics {
		if !slices.Contains(kinds, t.kind) && w.allows(t.dagID) {
			kinds = append(kinds, t.kind)
		}
	}
	slices.Sort(kinds)
	return kinds, err
}

// take returns what has changed or, if nothing has, what to wait on.
func (w *Watcher) take() (topics []topic, wake <-chan struct{}, err error) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	b := &w.hub.board
	if w.hub.closed {
		return nil, nil, ErrClosed
	}
	if w.Seen == b.now {
		if b.wake == nil {
			b.wake = make(chan struct{})
		}
		return nil, b.wake, nil
	}
	for t, at := range b.changed {
		if at > w.Seen {
			topics = append(topics, t)
		}
	}
	w.Seen = b.now
	return topics, nil, nil
}

// Close lets go of the watcher.
func (w *Watcher) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.hub.board.watchers--
}
