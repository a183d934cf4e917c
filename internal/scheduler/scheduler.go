// Package scheduler is the loop around the planner: take events, plan, commit, act.
//
// It never polls. It wakes for a request or for the planner's next timer, puts
// all that is waiting into one transaction, and only once that is durable starts
// tasks and answers callers. The planner is a cache of the store: after a failed
// commit it is thrown away, with its effects, and restored as at start-up.
package scheduler

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

var (
	// ErrUnavailable says that a request may or may not have taken effect, and can be repeated.
	ErrUnavailable = store.ErrUnavailable
	// ErrStopped says that the loop has ended.
	ErrStopped = errors.New("the scheduler has stopped")
)

const (
	maxBatch = 1024
	// maxRounds of questions go into one commit, so that a long catch-up lets requests in.
	maxRounds = 64
	// maxSleep bounds the harm of a clock that jumps or a machine that sleeps, which timers do not notice.
	maxSleep     = 30 * time.Second
	restorePause = time.Second
)

// Worker carries out a plan's effects. No method may block.
type Worker interface {
	Start(plan.Start)
	Listen(plan.Listen)
	Stop(dag.Token)
	Consult(plan.Consultation)
}

// Foreseer is a [Worker] that can get ready for an offer while it is being committed.
type Foreseer interface {
	// Foresee must change no record, since the commit may fail. It gets a call of
	// settled after that commit and, if there is to be one, after [Worker.Start].
	Foresee(plan.Start) (settled func())
}

// Options configure a scheduler.
type Options struct {
	Plan plan.Options
	Mode plan.Mode
	Log  *slog.Logger
	// Notify, if set, writes what comes of notices in the transaction of their cause.
	// It runs on the loop's goroutine, and the transaction may yet fail.
	Notify func(*store.Tx, []dag.Notice)
	// Observe, if set, is told of each commit, on the loop's goroutine.
	Observe func(plan.Changes)
	// Linger is the longest that [Scheduler.DoSoon] waits for a commit to share.
	Linger time.Duration
	// Now is the wall clock, and [time.Now] unless set.
	Now func() time.Time
	// Yield, if set, may hold a goroutine back, so that a simulation can choose their order.
	Yield func(context.Context, Meeting)
}

// Scheduler owns a planner and the right to write to a store.
type Scheduler struct {
	options  Options
	store    *store.Store
	requests chan *request
	firsts   chan *request // each begins a batch
	stopped  chan struct{}
	failure  atomic.Pointer[error]
	diskFull atomic.Bool
	stepped  atomic.Int64 // when the loop last committed, in Unix microseconds

	// Only the loop touches these.
	planner   *plan.Planner
	confirmed map[string]bool // DAGs defined since start-up
	rooms     *plan.Rooms
	watchers  []watcher
}

type request struct {
	do   func(*plan.Planner, *store.Tx) error
	err  error
	done chan struct{}
	// unstored is true of one that needs no store, and so is run while there is none.
	unstored bool
	patient  bool // see [Scheduler.DoSoon]
}

type watcher struct {
	ctx   context.Context
	holds func(*plan.Planner) bool
	done  chan struct{}
}

// New restores a scheduler from the store.
func New(ctx context.Context, s *store.Store, options Options) (*Scheduler, error) {
	if options.Plan.NewToken == nil {
		options.Plan.NewToken = func() dag.Token { return dag.Token(rand.Text()) }
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	scheduler := &Scheduler{
		options: options, store: s, confirmed: map[string]bool{},
		requests: make(chan *request, maxBatch), firsts: make(chan *request), stopped: make(chan struct{}),
	}
	return scheduler, scheduler.restore(ctx, options.Mode)
}

func (s *Scheduler) restore(ctx context.Context, mode plan.Mode) error {
	snapshot, err := s.store.Snapshot(ctx)
	if err != nil {
		return err
	}
	planner, err := plan.Restore(snapshot, s.options.Plan, mode, s.Now())
	if err != nil {
		return err
	}
	for _, status := range snapshot.Statuses {
		if s.confirmed[status.DagID] && !status.Withdrawn {
			planner.Confirm(status.DagID)
		}
	}
	if s.rooms != nil {
		planner.SetRooms(*s.rooms)
	}
	s.planner = planner
	return nil
}

// Now is the time that schedules go by.
func (s *Scheduler) Now() time.Time { return s.options.Now() }

// Do runs do on the loop, and returns once all that follows from it is
// committed. If do returns an error it must have changed nothing.
func (s *Scheduler) Do(ctx context.Context, do func(*plan.Planner, *store.Tx) error) error {
	s.yield(ctx, Asking)
	return s.send(ctx, s.requests, &request{do: do})
}

// DoFirst is [Scheduler.Do] at the head of a batch, where the records hold all that the planner has changed.
func (s *Scheduler) DoFirst(ctx context.Context, do func(*plan.Planner, *store.Tx) error) error {
	s.yield(ctx, AskingFirst)
	return s.send(ctx, s.firsts, &request{do: do})
}

// Steer is [Scheduler.Do] for what is not stored, and so works while the store does not.
func (s *Scheduler) Steer(ctx context.Context, steer func(*plan.Planner)) error {
	s.yield(ctx, Asking)
	err := s.send(ctx, s.requests, &request{unstored: true, do: func(p *plan.Planner, _ *store.Tx) error {
		steer(p)
		return nil
	}})
	if errors.Is(err, ErrUnavailable) {
		return nil
	}
	return err
}

func (s *Scheduler) send(ctx context.Context, to chan<- *request, r *request) error {
	defer s.yield(ctx, Answered)
	r.done = make(chan struct{})
	select {
	case to <- r:
	case <-s.stopped:
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
	// Not cancellable from here on: do shares the caller's variables.
	select {
	case <-r.done:
		return r.err
	case <-s.stopped:
	}
	select {
	case <-r.done:
		return r.err
	default:
		return ErrStopped
	}
}

// Await returns once holds is true of the committed state.
func (s *Scheduler) Await(ctx context.Context, holds func(*plan.Planner) bool) error {
	w := watcher{ctx, holds, make(chan struct{})}
	if err := s.Steer(ctx, func(*plan.Planner) { s.watchers = append(s.watchers, w) }); err != nil {
		return err
	}
	select {
	case <-w.done:
		return nil
	case <-s.stopped:
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SetMode changes what the planner may start.
func (s *Scheduler) SetMode(ctx context.Context, mode plan.Mode) error {
	return s.Steer(ctx, func(p *plan.Planner) { p.SetMode(mode) })
}

// Ping has the loop take a step, and returns when it last completed one.
func (s *Scheduler) Ping(ctx context.Context) (time.Time, error) {
	answered := make(chan error, 1)
	go func() { answered <- s.Do(ctx, func(*plan.Planner, *store.Tx) error { return nil }) }()
	var err error
	select {
	case err = <-answered:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return time.UnixMicro(s.stepped.Load()), err
}

// Failure is why the latest commit failed or the next may, or nil.
func (s *Scheduler) Failure() error {
	if s.diskFull.Load() {
		return errDiskFull
	}
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return s.store.Trouble()
}

// SetRooms says how many tasks each queue's workers can take. It is not stored, and outlasts the planner.
func (s *Scheduler) SetRooms(ctx context.Context, rooms plan.Rooms) error {
	return s.Steer(ctx, func(p *plan.Planner) {
		s.rooms = &rooms
		p.SetRooms(rooms)
	})
}
