package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// A task is offered only when its queue has room. So those of a queue that nobody
// serves take no slot of a pool or of parallelism, and priorities hold across machines.

// Room is what the workers of one queue can take.
type Room struct {
	Slots int
	// Lack says why there are no slots.
	Lack string
	// Deserted says that there have been none for so long that a person is needed.
	Deserted bool
}

// Boundless is the room of a queue that only parallelism limits.
var Boundless = Room{Slots: math.MaxInt}

// Rooms gives every queue its room.
type Rooms struct {
	ByQueue map[string]Room
	Others  Room
}

// Equal reports whether both say the same.
func (r Rooms) Equal(other Rooms) bool {
	return r.Others == other.Others && maps.Equal(r.ByQueue, other.ByQueue)
}

func (r *Rooms) of(queue string) Room {
	if r == nil {
		return Boundless
	}
	if room, ok := r.ByQueue[queue]; ok {
		return room
	}
	return r.Others
}

// taskQueue is the gate of the tasks that name one queue.
type taskQueue struct {
	gate
	Room
}

func (p *Planner) queueOf(t *dag.Task) *taskQueue {
	name := t.QueueName()
	if p.queues[name] == nil {
		room := p.rooms.of(name)
		p.queues[name] = &taskQueue{gate{limit: room.Slots}, room}
	}
	return p.queues[name]
}

// SetRooms changes the queues' room, and takes back the offers of those that are left with none.
func (p *Planner) SetRooms(rooms Rooms) {
	p.rooms = &rooms
	for _, name := range slices.Sorted(maps.Keys(p.queues)) {
		q := p.queues[name]
		q.Room = rooms.of(name)
		q.limit = q.Slots
		if p.admitNext(&q.gate); q.Deserted {
			p.noteStarved(&q.gate)
		}
	}
	for _, a := range p.attemptsThat(func(a *attempt) bool { return a.isOnOffer() && p.queueOf(a.instance.task).Slots == 0 }) {
		p.overrule(a.instance, dag.Scheduled)
	}
}

// Unserved names the queues that have no slots, and a task that waits for one.
func (p *Planner) Unserved() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(p.queues)) {
		if q := p.queues[name]; q.Slots == 0 && q.behind[1] != nil && q.behind[1].Len() > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (q *taskQueue) whyShort(name string) Reason {
	if q.Slots > 0 {
		return Reason{Kind: QueueFull, Queue: name, Limit: q.Slots}
	}
	return Reason{Kind: NoWorker, Queue: name, Detail: q.Lack}
}

func (p *Planner) attemptsThat(hold func(*attempt) bool) (chosen []*attempt) {
	for _, a := range p.attempts {
		if hold(a) {
			chosen = append(chosen, a)
		}
	}
	slices.SortFunc(chosen, func(a, b *attempt) int { return strings.Compare(string(a.Token), string(b.Token)) })
	return chosen
}

func (a *attempt) isOnOffer() bool {
	return a.Callback == dag.NoState && a.StartedAt.IsZero() && a.instance.Token == a.Token
}

// Standing is where an attempt stands.
type Standing struct {
	dag.Attempt
	// Overruled says that it is to be stopped, or if it has not started, that it never will.
	Overruled bool
}

func (a *attempt) standing() Standing {
	return Standing{a.Attempt, a.Callback == dag.NoState && !a.reported && a.instance.Token != a.Token}
}

// Standing reports false for a token that has exited, or was void after a restart.
func (p *Planner) Standing(token dag.Token) (Standing, bool) {
	if a := p.attempts[token]; a != nil {
		return a.standing(), true
	}
	return Standing{}, false
}

// Elsewhere lists the attempts that workers on other machines have claimed.
func (p *Planner) Elsewhere() (all []Standing) {
	for _, a := range p.attemptsThat(func(a *attempt) bool { return a.Session.Worker != "" }) {
		all = append(all, a.standing())
	}
	return all
}

// Delay says what keeps an offer from being claimed, which [Planner.Why] then tells.
func (p *Planner) Delay(token dag.Token, why string) {
	if a := p.attempts[token]; a != nil {
		a.delay = why
	}
}

// GiveBack is [Planner.Delay] for an offer that a worker cannot start. Until it is claimed it
// leaves its place in the queue to others, or one DAG that the workers lack would hold up all the rest.
func (p *Planner) GiveBack(token dag.Token, why string) {
	if a := p.attempts[token]; a != nil && a.isOnOffer() {
		a.delay = why
		p.occupyQueue(a, 0)
	}
}

func (p *Planner) occupyQueue(a *attempt, slots int) {
	for i := range a.claims {
		if c := &a.claims[i]; c.kind == QueueFull && c.slots != slots {
			c.gate.used, c.slots = c.gate.used+slots-c.slots, slots
			p.admitNext(c.gate)
		}
	}
}

func (p *Planner) whyStarting(in *instance) Reason {
	reason := Reason{Kind: Starting, Detail: in.attempt.delay}
	if p.queueOf(in.task).Room != Boundless {
		reason.Detail = cmp.Or(reason.Detail, "it has been offered to the workers of the queue "+in.task.QueueName())
	}
	return reason
}
