package fleet

import (
	"context"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Launcher starts a worker for each offer of its queues. Unlike a [Carrier] it loses none, and so is given each once.
type Launcher interface {
	Queues() []string
	// Launch returns at once.
	Launch(Charge)
}

func (f *Fleet) launchedQueues() []string {
	if f.Launcher == nil {
		return nil
	}
	return f.Launcher.Queues()
}

// Charge is an attempt that has a worker to itself.
type Charge struct {
	// Start has only its Token, Key and Try if an earlier leader made the offer.
	plan.Start
	// Over is closed when the attempt has ended, or its offer has been withdrawn.
	Over <-chan struct{}

	fleet   *Fleet
	attempt *attempt
}

// charge takes an attempt that has not been forgotten. The caller has the lock.
func (f *Fleet) charge(a *attempt) Charge {
	if a.over == nil {
		a.over = make(chan struct{})
	}
	return Charge{Start: a.Start, Over: a.over, fleet: f, attempt: a}
}

// Charges finds, by worker, the attempts that some launched workers have claimed.
func (f *Fleet) Charges(ctx context.Context, workers map[string]bool) (map[string]Charge, error) {
	var claimed []plan.Standing
	if err := f.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		claimed = p.Elsewhere()
		return nil
	}); err != nil {
		return nil, err
	}
	if f.MayBeDeposed() {
		return nil, errMayBeDeposed // and the workers may be the next leader's
	}
	defer f.Changed()
	f.mu.Lock()
	defer f.mu.Unlock()
	charges := map[string]Charge{}
	for _, standing := range claimed {
		if workers[standing.Session.Worker] {
			charges[standing.Session.Worker] = f.charge(f.hold(standing))
		}
	}
	return charges, nil
}

// Ticket lets a worker of that name in, for this attempt alone.
func (c Charge) Ticket(worker string) wire.Ticket {
	return wire.Ticket{Worker: worker, Pass: wire.Pass(c.fleet.Settings.Key, worker, c.Token)}
}

// Claimant is the worker that has claimed the attempt, or empty. The planner is asked, since a claim may be under way.
func (c Charge) Claimant(ctx context.Context) (worker string, err error) {
	standing, err := c.standing(ctx)
	return standing.Session.Worker, err
}

func (c Charge) standing(ctx context.Context) (standing plan.Standing, err error) {
	err = c.fleet.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		standing, _ = p.Standing(c.Token)
		return nil
	})
	return standing, err
}

// Delay says why the attempt has not started.
func (c Charge) Delay(ctx context.Context, why string) {
	_ = c.fleet.Scheduler.Steer(ctx, func(p *plan.Planner) { p.Delay(c.Token, why) }) // fails only at a stop
}

// Fail ends the attempt if it is that worker's, of which no process may be left, or if worker is empty, nobody's.
func (c Charge) Fail(ctx context.Context, worker, cause string) error {
	standing, err := c.standing(ctx)
	if err != nil || standing.Token == "" || standing.Session.Worker != worker {
		return err
	}
	if worker != "" {
		c.fleet.EndJobs(ctx, standing.Attempt)
	}
	return c.fleet.fail(ctx, worker, c.attempt, cause)
}

// Dismiss spares waiting out the lease of a launched worker whose attempt is over.
func (f *Fleet) Dismiss(worker string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.members[worker]; m != nil && len(m.attempts) == 0 {
		delete(f.members, worker)
	}
}

// collect tells a launched worker its offer, with the file's digest as it is by now.
func (f *Fleet) collect(c caller, token dag.Token) (wire.Offer, error) {
	f.mu.Lock()
	a := f.attempts[token]
	open := a != nil && c.only == token && a.holder == nil && !a.overruled
	f.mu.Unlock()
	if !open {
		return wire.Offer{}, plan.ErrStale
	}
	return f.offer(a.Start), nil
}
