package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// gate is a limit on tasks at once: a pool, a queue, max_active_tasks, or a limit on one task's instances.
//
// An instance that does not fit waits behind the gate and costs nothing there.
// When room opens, the gate sends its best instance back to the ready queue,
// and once that one has been dealt with, the next. So a full pool never holds
// up another, and no release looks at more instances than it can move.
type gate struct {
	limit, used int
	// deferred is the slots of a pool's deferred tasks, which count if the pool says so.
	deferred        int
	includeDeferred bool
	// behind is by the slots that an instance needs, so that a large one does not hide the small.
	behind map[int]*queue[*instance]
}

// claim is room that an instance needs, and the reason to give if there is none.
type claim struct {
	gate  *gate
	slots int
	kind  ReasonKind
}

func (c claim) fits() bool { return c.slots <= c.gate.room() }

func (g *gate) room() int {
	if g.includeDeferred {
		return g.limit - g.used - g.deferred
	}
	return g.limit - g.used
}

type pool struct {
	gate
	exists bool
}

func (p *Planner) pool(name string) *pool {
	if p.pools[name] == nil {
		p.pools[name] = &pool{}
	}
	return p.pools[name]
}

// SetPool creates or resizes a pool.
func (p *Planner) SetPool(spec dag.Pool) {
	pool := p.pool(spec.Name)
	pool.exists, pool.limit, pool.includeDeferred = true, spec.Slots, spec.IncludeDeferred
	if spec.Slots == dag.UnlimitedSlots {
		pool.limit = math.MaxInt
	}
	p.admitNext(&pool.gate)
	p.noteStarved(&pool.gate)
}

// DeletePool makes a pool's tasks wait until it exists again.
func (p *Planner) DeletePool(name string) {
	pool := p.pool(name)
	pool.exists, pool.limit = false, 0
	p.noteStarved(&pool.gate)
}

func occupancyOf(t *dag.Task) dag.Occupancy {
	return dag.Occupancy{Pool: t.Pool, Slots: max(t.PoolSlots, 1), Queue: t.QueueName()}
}

// claims lists the room that an instance needs.
func (p *Planner) claims(in *instance) []claim { return p.claimsIn(occupancyOf(in.task), in) }

func (p *Planner) claimsIn(room dag.Occupancy, in *instance) []claim {
	w, t := in.run.workflow, in.task
	active := &w.active
	if w.def.Dialect == dag.Airflow3 {
		active = &in.run.active
	}
	active.limit = w.def.MaxActiveTasks

	// Counted even while there is no limit, so that one added later finds the right count.
	if w.perTask[t.ID] == nil {
		w.perTask[t.ID] = &gate{}
	}
	same := w.perTask[t.ID]
	same.limit, in.active.limit = limitOf(t.MaxActive), limitOf(t.MaxActivePerRun)
	return []claim{
		{&p.pool(room.Pool).gate, room.Slots, PoolFull}, {&p.queue(room.Queue).gate, 1, QueueFull},
		{active, 1, MaxActiveTasks}, {same, 1, MaxActiveInstances}, {&in.active, 1, MaxActivePerRun},
	}
}

// whyShort says which limit keeps a claim from fitting.
func (p *Planner) whyShort(in *instance, short claim) Reason {
	if short.kind == QueueFull {
		return p.queueOf(in.task).whyShort(in.task.QueueName())
	}
	reason := Reason{Kind: short.kind, Limit: short.gate.limit, Count: short.slots}
	if short.kind == PoolFull {
		reason.Pool = in.task.Pool
		if !p.pool(reason.Pool).exists {
			reason.Kind = PoolMissing
		} else if short.slots > short.gate.limit {
			reason.Kind = PoolTooSmall
		}
	}
	return reason
}

func limitOf(optional *int) int {
	if optional == nil {
		return math.MaxInt
	}
	return *optional
}

func take(claims []claim) []claim {
	for _, c := range claims {
		c.gate.used += c.slots
	}
	return claims
}

func (p *Planner) release(claims []claim) {
	for _, c := range claims {
		c.gate.used -= c.slots
		p.admitNext(c.gate)
	}
}

func (g *gate) hold(in *instance, slots int) {
	if g.behind == nil {
		g.behind = map[int]*queue[*instance]{}
	}
	if g.behind[slots] == nil {
		g.behind[slots] = &queue[*instance]{before: goesFirst}
	}
	g.behind[slots].add(&in.place)
}

// admitNext sends the best instance that fits back to the ready queue.
func (p *Planner) admitNext(g *gate) {
	var best *instance
	for _, slots := range slices.Sorted(maps.Keys(g.behind)) {
		if e := g.behind[slots].first(); e == nil {
			delete(g.behind, slots)
		} else if slots <= g.room() && (best == nil || goesFirst(e.value, best)) {
			best = e.value
		}
	}
	if best != nil {
		p.ready.add(&best.place)
		best.sentBy = g
	}
}

func goesFirst(a, b *instance) bool {
	return cmp.Or(
		cmp.Compare(b.task.Priority, a.task.Priority),
		a.run.Date().Compare(b.run.Date()),
		cmp.Compare(a.arrival, b.arrival),
	) < 0
}
