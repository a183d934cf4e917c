package plan

import (
	"maps"
	"math"
	"slices"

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

func (p *Planner) queueOf(t *dag.Task) *taskQueue { return p.queue(t.QueueName()) }

func (p *Planner) queue(name string) *taskQueue {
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
	for _, a := range p.attemptsThat(func(a *attempt) bool { return a.isOnOffer() && p.queue(a.Occupies.Queue).Slots == 0 }) {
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
