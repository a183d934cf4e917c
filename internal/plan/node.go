package plan

import (
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// node is a task within one run, with its instances.
type node struct {
	run  *run
	task *dag.Task

	// plain is the instance with no map index: that of a task that is not
	// mapped, or the stand-in for one that has not been expanded.
	plain  *instance
	former *instance   // the stand-in that expansion deleted, whose process may still be stopping
	mapped []*instance // by map index
	sized  bool        // mapped is known to have the right length

	states   tally // of its own instances
	length   int   // the sum of their lengths
	returned []int // the indexes that have a value, once asked for
	told     signs // what states showed when its dependants were last checked
	// parents counts the instances of its parents, but for those in its own mapped group.
	parents tally
	judged  signs // what parents showed when its instances were last checked

	active gate
}

// instances yields the node's instances by map index.
func (n *node) instances(yield func(*instance) bool) {
	if n.plain == nil || yield(n.plain) {
		slices.Values(n.mapped)(yield)
	}
}

// instances yields the run's instances.
func (r *run) instances(yield func(*instance) bool) {
	for _, n := range r.nodes {
		for in := range n.instances {
			if !yield(in) {
				return
			}
		}
	}
}

func (n *node) at(index int) *instance {
	switch {
	case n == nil || index >= len(n.mapped):
		return nil
	case index == dag.Unmapped:
		return n.plain
	}
	return n.mapped[index]
}

func (n *node) newInstance(record dag.Instance) *instance {
	in := &instance{Instance: record, node: n}
	in.place.value = in
	return in
}

// addInstance takes a task's mapped instances in the order of their indexes.
func (p *Planner) addInstance(r *run, record dag.Instance) *instance {
	n := r.byTask[record.TaskID]
	if n == nil {
		n = &node{run: r, task: &dag.Task{ID: record.TaskID}}
		r.nodes, r.byTask[record.TaskID] = append(r.nodes, n), n
	}
	in := n.newInstance(record)
	if in.MapIndex == dag.Unmapped {
		n.plain = in
	} else {
		n.mapped = append(n.mapped, in)
	}
	p.count(in, 1)
	return in
}

func (p *Planner) createInstance(r *run, t *dag.Task, index int) *instance {
	if n := r.byTask[t.ID]; index == dag.Unmapped && n != nil && n.former != nil {
		n.plain, n.former = n.former, nil
		p.setState(n.plain, dag.NoState)
		return n.plain
	}
	key := dag.InstanceKey{RunKey: r.RunKey, TaskID: t.ID, MapIndex: index}
	in := p.addInstance(r, dag.Instance{InstanceKey: key, Operator: t.Operator})
	p.changedInstances.add(in)
	return in
}

// count adds an instance to the counters that its state belongs in, or takes it out.
func (p *Planner) count(in *instance, by int) {
	switch in.State {
	case dag.Scheduled:
		in.run.workflow.scheduled += by
	case dag.Deferred:
		p.pool(in.task.Pool).deferred += by * max(in.task.PoolSlots, 1)
	default:
	}
	if in.State.Finished() && in.State != dag.Removed && in.Length != nil {
		in.length += by * *in.Length
	}
	if !in.State.Finished() {
		in.run.unfinished += by
		if in.State != dag.NoState {
			in.run.moving += by
		}
	}
	in.states.count(in.State, by)
	in.returned = nil
	for _, t := range in.task.Children {
		if child := in.run.byTask[t.ID]; child != nil && !siblings(t, in.task) {
			child.parents.count(in.State, by)
		}
	}
}

// siblings are in one mapped group, where an instance depends only on its own index.
func siblings(a, b *dag.Task) bool { return a.MappedGroup != "" && a.MappedGroup == b.MappedGroup }

// sees counts those instances of another task that this instance depends on. A sibling
// may lack its index, if that had finished before their input grew, and then all of the sibling counts.
func (in *instance) sees(t *dag.Task) (seen tally) {
	other := in.run.byTask[t.ID]
	switch {
	case other == nil: // outside its dates, so it never finishes
		return tally{all: 1}
	case siblings(in.task, t) && other.at(in.MapIndex) != nil:
		seen.count(other.at(in.MapIndex).State, 1)
		return seen
	}
	return other.states
}

// wakeBelow checks the instances that may have been waiting for one that has finished.
// All of a task's instances are checked only when the picture changes, not for each parent instance.
func (p *Planner) wakeBelow(finished *instance) {
	before := finished.told
	finished.told = finished.states.signs()
	wake := func(t *dag.Task, changed func(*node) bool) {
		n := finished.run.byTask[t.ID]
		switch {
		case n == nil:
		case siblings(t, finished.task) && finished.MapIndex != dag.Unmapped:
			if in := n.at(finished.MapIndex); in != nil {
				p.instancesToCheck.add(in)
			}
			if own := len(finished.mapped); own < len(n.mapped) && finished.told != before {
				for _, in := range n.mapped[own:] { // see [instance.sees]
					p.instancesToCheck.add(in)
				}
			}
		case siblings(t, finished.task) || changed(n):
			p.recheckNode(n)
		}
	}
	for _, t := range finished.task.Children {
		wake(t, func(n *node) bool {
			before := n.judged
			n.judged = n.parents.signs()
			return n.judged != before
		})
	}
	for _, t := range finished.task.Dependants {
		wake(t, func(*node) bool { return finished.told != before })
	}
	if finished.told.done || finished.told != before {
		p.wakeFollowers(finished.node)
	}
}

func (p *Planner) recheckNode(n *node) {
	for in := range n.instances {
		if !in.State.Finished() {
			p.instancesToCheck.add(in)
		}
	}
}

func (p *Planner) find(key dag.InstanceKey) *instance {
	if w := p.workflows[key.DagID]; w != nil && w.runs[key.RunID] != nil {
		return w.runs[key.RunID].byTask[key.TaskID].at(key.MapIndex)
	}
	return nil
}

// instanceOf is [Planner.find] for an attempt from before its run was loaded. That of a stand-in may outlast the stand-in's record.
func (p *Planner) instanceOf(a dag.Attempt) *instance {
	if in := p.find(a.Key); in != nil {
		return in
	}
	first := p.find(dag.InstanceKey{RunKey: a.Key.RunKey, TaskID: a.Key.TaskID})
	if first == nil {
		return nil
	}
	n := first.node
	if n.former == nil {
		n.former = n.newInstance(dag.Instance{InstanceKey: a.Key, State: dag.Removed, Operator: first.Operator, Try: a.Try, TriesBefore: a.Try})
	}
	return n.former
}
