package plan

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Start offers an attempt to a worker, which must [Planner.Claim] it before it
// runs the task, and report its [Planner.Exit] whatever happens.
type Start struct {
	Token dag.Token
	Key   dag.InstanceKey
	Try   int
	// Callback is the state whose callback to run, or [dag.NoState] for a try.
	Callback dag.TaskState
	File     string
	Operator string
	// Queue is empty for a callback, which the server runs itself.
	Queue string
	// Pod is the task's. It is for whoever makes the pod, and no part of an offer that is sent.
	Pod *dag.PodSettings `json:"-"`
	// ReadyAt is when all that the task waited for was done. A load of File
	// that began earlier may have missed what an upstream task wrote.
	ReadyAt time.Time
	// More says that other tasks of the DAG are ready too, and could share a load.
	More bool
}

// enqueue puts an instance in line for capacity.
func (p *Planner) enqueue(in *instance) {
	if in.State != dag.Scheduled {
		p.setState(in, dag.Scheduled)
		in.readyAt = time.Time{}
	}
	if in.readyAt.IsZero() {
		p.arrivals++
		in.readyAt, in.arrival = p.now, p.arrivals
	}
	if in.place.in == nil {
		p.ready.add(&in.place)
	}
}

// unqueue takes an instance out of line, and lets the next behind the same gate have its turn.
func (p *Planner) unqueue(in *instance) {
	in.place.leave()
	if g := in.sentBy; g != nil {
		in.sentBy = nil
		p.admitNext(g)
	}
}

// dispatch offers ready instances to workers, best first, while there is room.
func (p *Planner) dispatch() {
	first := len(p.next.Starts)
	var starved set[*run]
	for p.HasRoom() && p.ready.Len() > 0 {
		in := p.ready.first().value
		if p.heldRun(in.run).Kind != "" {
			p.unqueue(in) // it is checked again when the hold ends
			continue
		}
		claims := p.claims(in)
		if short := firstShort(claims); short != nil {
			p.unqueue(in)
			short.gate.hold(in, short.slots)
			if p.starves(in) {
				in.run.starved = true
				starved.add(in.run)
			}
			continue
		}
		p.offer(in, claims)
	}
	for r := range starved.drain {
		p.checkBlocked(r)
	}
	for i := range p.next.Starts[first:] {
		start := &p.next.Starts[first+i]
		start.More = p.workflows[start.Key.DagID].scheduled > 0
	}
}

func firstShort(claims []claim) *claim {
	if i := slices.IndexFunc(claims, func(c claim) bool { return !c.fits() }); i >= 0 {
		return &claims[i]
	}
	return nil
}

func (p *Planner) offer(in *instance, claims []claim) {
	a := &attempt{
		Attempt:  dag.Attempt{Token: p.options.NewToken(), Key: in.InstanceKey, Try: in.nextTry(), Occupies: occupancyOf(in.task)},
		instance: in, claims: take(claims),
	}
	p.attempts[a.Token] = a
	p.tasksAlive++
	p.setState(in, dag.Queued)
	in.attempt, in.Token, in.QueuedAt, in.Operator = a, a.Token, p.now, in.task.Operator
	p.next.Starts = append(p.next.Starts, Start{
		Token: a.Token, Key: a.Key, Try: a.Try,
		File: in.run.workflow.def.File, Operator: in.task.Operator, Queue: in.task.QueueName(), Pod: in.task.Pod, ReadyAt: in.readyAt,
	})
}

func (in *instance) nextTry() int {
	if in.Wait != nil {
		return in.Try // it goes on
	}
	return in.Try + 1
}

// recallQueued takes back a DAG's offers that no worker has claimed.
func (p *Planner) recallQueued(w *workflow) {
	for _, r := range w.sortedRuns() {
		for in := range r.instances {
			if in.State == dag.Queued {
				p.overrule(in, dag.Scheduled)
			}
		}
	}
}
