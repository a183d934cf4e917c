package plan

import (
	"fmt"

	"github.com/baram-project/baram/internal/dag"
)

// expansion is what is known of how many instances a mapped task has.
type expansion struct {
	size    int
	lengths map[string]int
	// waitsFor is a source that has not finished.
	waitsFor string
	// instead is the state to take if the sources give no size.
	instead dag.TaskState
	problem string
}

func (p *Planner) expansion(n *node) expansion {
	e := expansion{lengths: map[string]int{}}
	for id := range n.task.Expand.Sources {
		source := n.run.byTask[id]
		switch {
		case source == nil || source.states.done() < source.states.all:
			e.waitsFor = id
		case source.plain == nil || source.plain.State == dag.Success && source.plain.Length != nil:
			e.lengths[id] = source.length
		case source.plain.State != dag.Skipped:
			e.instead, e.problem = dag.UpstreamFailed, fmt.Sprintf("task %s left nothing to map over", id)
		case e.instead == dag.NoState:
			e.instead = dag.Skipped
		}
	}
	if e.waitsFor != "" {
		return expansion{waitsFor: e.waitsFor}
	}
	if e.size = n.task.Expand.Given(e.lengths); e.instead == dag.NoState && e.size > p.options.MaxMapLength {
		e.instead = dag.Failed
		e.problem = fmt.Sprintf("it would have %d instances, and the limit is %d; map over batches, or raise [core] max_map_length",
			e.size, p.options.MaxMapLength)
	}
	return e
}

// expandsEarly reports whether a task is expanded before its trigger rule is
// judged: when it is in a mapped group, or its inputs are written in the file.
func (p *Planner) expandsEarly(n *node) bool {
	for range n.task.Expand.Sources {
		return n.task.MappedGroup != ""
	}
	return n.task.MappedGroup != "" || n.task.Expand.Given(nil) > 0
}

func (in *instance) needsExpanding() bool {
	return in.task.Expand != nil && (!in.sized || in.MapIndex == dag.Unmapped)
}

// doubtSizes has the tasks that map over a result expanded again, now that it no longer stands.
func (p *Planner) doubtSizes(source *node) {
	for _, t := range source.task.Dependants {
		if n := source.run.byTask[t.ID]; n != nil && n.sized {
			n.sized = false
			p.recheckNode(n)
		}
	}
}

// mayResize reports whether an instance that has passed its rule is to be expanded again before it goes on.
// It does not wait for that, so an input that has no length at present leaves it alone.
func (p *Planner) mayResize(in *instance) bool {
	if !in.needsExpanding() {
		return false
	}
	e := p.expansion(in.node)
	return e.waitsFor == "" && e.instead == dag.NoState
}

// expand gives an instance's task as many instances as its inputs call for.
// After a clear it may have had more or fewer.
func (p *Planner) expand(in *instance) {
	n, e := in.node, p.expansion(in.node)
	if e.instead != dag.NoState {
		in.Error = e.problem
		if p.setState(in, e.instead); e.instead == dag.Failed && in.MapIndex <= 0 {
			p.oweTaskCallback(in)
			p.failFast(in)
		}
		return
	}

	n.sized = true
	for index := len(n.mapped); index < e.size; index++ {
		p.createInstance(n.run, n.task, index)
	}
	if e.size == 0 && n.plain == nil {
		p.createInstance(n.run, n.task, dag.Unmapped)
	}
	for index, other := range n.mapped {
		if surplus := index >= e.size; surplus && other.State != dag.Removed {
			p.overrule(other, dag.Removed)
		} else if !surplus && other.State == dag.Removed {
			p.setState(other, dag.NoState)
		}
	}
	switch standIn := n.plain; {
	case e.size == 0:
		p.setState(standIn, dag.Skipped)
	case standIn != nil:
		p.overrule(standIn, dag.Removed)
		if n.plain = nil; standIn.attempt != nil || standIn.callbacks > 0 {
			n.former = standIn
		}
		p.next.Deleted = append(p.next.Deleted, standIn.InstanceKey)
	}
	p.recheckNode(n)
}

// IndexOfValue returns the map index of the instance that returned a task's nth value, if that task has finished in an unfinished run.
func (p *Planner) IndexOfValue(key dag.RunKey, taskID string, nth int) (index int, ok bool) {
	first := p.find(dag.InstanceKey{RunKey: key, TaskID: taskID})
	if first == nil || first.states.done() < first.states.all {
		return 0, false
	}
	n := first.node
	if n.returned == nil {
		for _, in := range n.mapped {
			if in.State != dag.Removed && in.Length != nil && *in.Length > 0 {
				n.returned = append(n.returned, in.MapIndex)
			}
		}
	}
	if nth >= len(n.returned) {
		return 0, false
	}
	return n.returned[nth], true
}
