package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
)

// member is one process of a worker, from its first word to its last. The fleet's lock guards it.
type member struct {
	id string
	// Heartbeat is the latest, and zero until the first.
	wire.Heartbeat
	since, heardAt time.Time
	attempts       map[dag.Token]*attempt
	// declined is why it last gave an offer back.
	declined   string
	declinedAt time.Time
	// nudged is closed when it has something new to stop.
	nudged chan struct{}
}

// member gives one that is new a lease from now, which is later than any that an earlier leader gave.
func (f *Fleet) member(id string) *member {
	if f.members[id] == nil {
		now := time.Now()
		f.members[id] = &member{id: id, since: now, heardAt: now, attempts: map[dag.Token]*attempt{}, nudged: make(chan struct{})}
	}
	return f.members[id]
}

func (m *member) name() string { return cmp.Or(m.Name, m.id) }

func (m *member) nudge() {
	close(m.nudged)
	m.nudged = make(chan struct{})
}

var errMayBeDeposed = fmt.Errorf("%w: another server may be about to lead", scheduler.ErrUnavailable)

// beat needs no database, so that workers' tasks go on while that is away.
func (f *Fleet) beat(c caller, beat wire.Heartbeat) (wire.Orders, error) {
	if f.MayBeDeposed() {
		return wire.Orders{}, errMayBeDeposed // the next leader would not know of this lease
	}
	if c.only != "" {
		beat.Queues = nil
	}
	f.mu.Lock()
	m := f.member(c.worker)
	if beat.Number < m.Number {
		f.mu.Unlock()
		return wire.Orders{}, plan.ErrStale
	}
	if m.Name == "" && c.only == "" && !beat.Gone {
		f.Log.Info("a worker has joined", "worker", beat.Name, "queues", beat.Queues, "concurrency", beat.Concurrency)
	}
	had := m.slots(f.Settings.Lease)
	if m.Heartbeat, m.heardAt = beat, time.Now(); m.slots(f.Settings.Lease) != had {
		f.Changed()
	}
	for token := range beat.Holds {
		if a := f.attempts[token]; a != nil && c.mayUse(token) {
			a.sendAt, a.excusedAt = m.heardAt.Add(beat.Patience+resendAfter), m.heardAt // it is being loaded
		}
	}
	var unlisted []dag.Token
	for token := range m.attempts {
		if _, listed := beat.Holds[token]; !listed {
			unlisted = append(unlisted, token)
		}
	}
	stop, nudged := f.toStop(m), m.nudged
	f.mu.Unlock()

	// An answer at once for what the worker does not have would have it beat without a pause.
	if !slices.ContainsFunc(stop, func(token dag.Token) bool { return !slices.Contains(unlisted, token) }) && beat.Patience > 0 {
		select {
		case <-nudged:
			f.mu.Lock()
			stop = f.toStop(m)
			f.mu.Unlock()
		case <-time.After(beat.Patience):
		case <-c.ctx.Done():
		}
	}
	return wire.Orders{Lease: f.Settings.Lease, Stop: stop, Unlisted: unlisted}, nil
}

// toStop lists what a worker has, or believes that it has, and should not.
func (f *Fleet) toStop(m *member) (stop []dag.Token) {
	for token, told := range m.Holds {
		if !told && f.attempts[token] == nil {
			stop = append(stop, token)
		}
	}
	for token, a := range m.attempts {
		if a.overruled && !m.Holds[token] {
			stop = append(stop, token)
		}
	}
	return stop
}

// expire removes the members whose processes are certain to be gone. The caller has the lock.
func (f *Fleet) expire() (lost map[string]*member) {
	lost = map[string]*member{}
	for id, m := range f.members {
		if m.Gone || time.Since(m.heardAt) > f.Settings.Lease {
			lost[id] = m
			delete(f.members, id)
		}
	}
	return lost
}

// mourn fails the attempts of lost workers. claimed must have been read before they were found lost, since one may be back by now.
func (f *Fleet) mourn(ctx context.Context, lost map[string]*member, claimed []plan.Standing) {
	for _, m := range lost {
		if !m.Gone {
			f.Log.Error("a worker is lost", "worker", m.name(), "silent_for", f.Settings.Lease)
		} else if m.Queues != nil {
			f.Log.Info("a worker has left", "worker", m.name())
		}
	}
	var failing sync.WaitGroup
	defer failing.Wait()
	for _, standing := range claimed {
		m := lost[standing.Session.Worker]
		f.mu.Lock()
		a := f.attempts[standing.Token]
		f.mu.Unlock()
		if m == nil || a == nil {
			continue
		}
		cause := fmt.Sprintf("the worker %s was lost: nothing was heard of it for %s", m.name(), f.Settings.Lease)
		if m.Gone {
			cause = fmt.Sprintf("the worker %s stopped before it could report", m.name())
		}
		failing.Go(func() {
			f.EndJobs(ctx, standing.Attempt)
			_ = f.fail(ctx, m.id, a, cause) // the next sweep finds it, and waits out another lease
		})
	}
}

// Worker is a worker as operators see it.
type Worker struct {
	Name string `json:"name"`
	// State is ready, stopping, silent or troubled.
	State       string    `json:"state"`
	Queues      []string  `json:"queues"`
	Running     int       `json:"running"`
	Concurrency int       `json:"concurrency"`
	Version     string    `json:"version"`
	Since       time.Time `json:"since"`
	HeardAt     time.Time `json:"last_heartbeat"`
	// Note says what is wrong with it.
	Note string `json:"note"`
}

// Workers lists those whose lease runs, by name.
func (f *Fleet) Workers() []Worker {
	f.mu.Lock()
	defer f.mu.Unlock()
	workers := []Worker{}
	for _, m := range f.members {
		if m.Gone {
			continue
		}
		w := Worker{
			Name: m.name(), State: m.state(f.Settings.Lease), Queues: m.Queues, Running: len(m.attempts), Concurrency: m.Concurrency,
			Version: m.Version, Since: m.since.UTC(), HeardAt: m.heardAt.UTC(), Note: m.Trouble,
		}
		if w.Note == "" && time.Since(m.declinedAt) < 2*longestPause {
			w.Note = m.declined
		}
		workers = append(workers, w)
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Since.Compare(b.Since)) })
	return workers
}

// Ready is the state of a worker that takes tasks.
const Ready = "ready"

func (m *member) state(lease time.Duration) string {
	switch {
	case m.Name == "" || time.Since(m.heardAt) > min(lease/2, 10*time.Second):
		return "silent"
	case m.Stopping || m.Gone:
		return "stopping"
	case m.Trouble != "":
		return "troubled"
	}
	return Ready
}

func (m *member) slots(lease time.Duration) int {
	if m.state(lease) != Ready {
		return 0
	}
	return m.Concurrency
}
