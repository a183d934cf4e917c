// Package fleet is a server's side of its workers on other machines: it offers them attempts,
// answers their calls, keeps their logs, and gives up on those that fall silent.
//
// The planner is the truth about every attempt. An offer may be lost or come twice, since
// only a claim starts anything, and what is kept here is made again from the planner after a restart.
package fleet

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// Carrier brings offers to workers.
type Carrier interface {
	// Carry returns soon. It may lose the offer, and is given it again for as long as no worker has it.
	Carry(wire.Offer)
	// Trouble is why it can carry nothing now, or nil.
	Trouble() error
}

// Options configure a fleet.
type Options struct {
	Settings config.Workers
	// Dags is the server's DAG folder.
	Dags string
	// Prefix is the path of the server's URL, which a proxy may or may not take off.
	Prefix    string
	Scheduler *scheduler.Scheduler
	Tasks     *taskapi.Service
	Logs      *tasklog.Logs
	Handover  *mask.Handover
	// EndJobs ends the remote work that a lost attempt's built-in operator had begun.
	EndJobs func(context.Context, dag.Attempt)
	Log     *slog.Logger
}

// Fleet is the workers of one leader. Its fields may be set until [Fleet.Resume].
type Fleet struct {
	Options
	// Bus reaches the workers that run by themselves. If it is nil, none is offered anything.
	Bus Carrier
	// Launcher, which may be nil, takes its queues ahead of the bus.
	Launcher Launcher
	// MayBeDeposed reports whether another server may be about to lead.
	MayBeDeposed func() bool
	// RosterChanged is called when workers come, go or change their state.
	RosterChanged func()

	// offered and changed wake [Fleet.Run].
	offered, changed chan struct{}
	digests          digests

	// Only [Fleet.Run] touches these.
	rooms       *plan.Rooms          // as the scheduler has them
	wantedSince map[string]time.Time // for each queue that has no worker, and a task that waits for one

	mu       sync.Mutex
	attempts map[dag.Token]*attempt
	due      []*attempt // to be sent, in the planner's order
	members  map[string]*member
}

// attempt is an offer, or what has come of it. The fleet's lock guards all but its log.
type attempt struct {
	plan.Start
	holder    *member // nil until it is claimed
	overruled bool
	over      chan struct{} // nil unless it is a [Charge]

	sendAt time.Time // when to offer it again
	// excusedAt is when a worker last had the offer, or none had a slot for it.
	excusedAt time.Time
	// declinedAt is when a worker first gave it back, and failingSince when one first could not load it.
	declinedAt, failingSince time.Time

	log attemptLog
}

// New makes a fleet that knows of nobody yet.
func New(options Options) *Fleet {
	return &Fleet{
		Options: options, offered: make(chan struct{}, 1), changed: make(chan struct{}, 1),
		MayBeDeposed: func() bool { return false }, RosterChanged: func() {},
		attempts: map[dag.Token]*attempt{}, members: map[string]*member{},
	}
}

// Takes reports whether an offer is for a worker elsewhere.
func (f *Fleet) Takes(start plan.Start) bool {
	forBus := f.Bus != nil && !slices.Contains(f.Settings.LocalQueues, start.Queue)
	return start.Callback == dag.NoState && (forBus || slices.Contains(f.launchedQueues(), start.Queue))
}

// Resume takes on the attempts that workers had under an earlier leader, and gives each such worker a whole lease from now.
// It comes before the planner offers anything.
func (f *Fleet) Resume(ctx context.Context) error {
	if err := f.sweep(ctx); err != nil {
		return err
	}
	return f.tellRooms(ctx)
}

// Run sends offers and minds the leases until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	var sending sync.WaitGroup
	defer f.closeLogs()
	defer sending.Wait()
	sending.Go(func() { f.sendOffers(ctx) })
	for {
		var tick <-chan time.Time
		if f.needsMinding() {
			tick = time.After(min(sweepEvery, f.Settings.Lease/10))
		}
		// Either is tried again at the next tick, and the scheduler has told of its own trouble.
		select {
		case <-ctx.Done():
			return
		case <-f.changed:
		case <-tick:
			_ = f.sweep(ctx)
		}
		_ = f.tellRooms(ctx)
	}
}

const sweepEvery = time.Second

func (f *Fleet) needsMinding() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.Bus != nil || len(f.members)+len(f.attempts) > 0
}

// Changed has the queues' room worked out again.
func (f *Fleet) Changed() { wake(f.changed) }

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// sweep makes what is kept here agree with the planner, and then acts on the time that has passed.
func (f *Fleet) sweep(ctx context.Context) error {
	f.mu.Lock()
	known := make([]dag.Token, 0, len(f.attempts))
	for token := range f.attempts {
		known = append(known, token)
	}
	f.mu.Unlock()

	var claimed []plan.Standing
	var unserved []string
	var void, recalled []dag.Token
	err := f.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		claimed, unserved = p.Elsewhere(), p.Unserved()
		for _, token := range known {
			if standing, ok := p.Standing(token); !ok {
				void = append(void, token)
			} else if standing.Overruled && standing.StartedAt.IsZero() {
				recalled = append(recalled, token)
			}
		}
		return nil
	})
	if err != nil || f.MayBeDeposed() {
		return err
	}
	f.noteWanted(unserved, time.Now())
	for _, token := range void {
		f.forget(token, false)
	}
	for _, token := range recalled {
		f.withdraw(ctx, token)
	}
	f.mu.Lock()
	for _, standing := range claimed {
		f.hold(standing)
	}
	lost := f.expire()
	f.offerAgain()
	f.mu.Unlock()
	f.mourn(ctx, lost, claimed)
	return f.doubtOffers(ctx, time.Now())
}

// hold notes an attempt that has been claimed. The caller has the lock.
func (f *Fleet) hold(standing plan.Standing) *attempt {
	a := f.attempts[standing.Token]
	if a == nil {
		a = &attempt{Start: plan.Start{Token: standing.Token, Key: standing.Key, Try: standing.Try}}
		f.attempts[a.Token] = a
	}
	a.holder = f.member(standing.Session.Worker)
	a.holder.attempts[a.Token] = a
	if a.overruled = a.overruled || standing.Overruled; a.overruled {
		a.holder.nudge()
	}
	return a
}

// forget is for an attempt that the planner no longer has. waiting says that its try will go on.
func (f *Fleet) forget(token dag.Token, waiting bool) {
	f.mu.Lock()
	a := f.attempts[token]
	if delete(f.attempts, token); a != nil && a.holder != nil {
		delete(a.holder.attempts, token)
	}
	if a != nil && a.over != nil {
		close(a.over)
	}
	f.mu.Unlock()
	if a != nil {
		f.closeLog(a, waiting)
	}
}

// Stop has an attempt stopped, or its offer withdrawn. It ignores a token that is not the fleet's.
func (f *Fleet) Stop(token dag.Token) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.attempts[token]
	if a == nil {
		return
	}
	if a.overruled = true; a.holder != nil {
		a.holder.nudge()
	} else {
		go f.withdraw(context.Background(), token) // if this fails, a sweep does it
	}
}
