package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// RecheckAll has the next plan look at every run and instance, which changes nothing unless an event woke too little.
func (p *Planner) RecheckAll() {
	for _, w := range p.sortedWorkflows() {
		p.workflowsToCheck.add(w)
		for _, r := range w.sortedRuns() {
			p.recheckRun(r)
		}
	}
}

// Audit works out afresh all that the planner keeps count of, and reports what has drifted.
func (p *Planner) Audit() error {
	a := &audit{Planner: p, used: map[*gate]int{}, owed: map[*instance]int{}, deferred: map[string]int{}}
	a.attempts()
	for _, w := range p.workflows {
		a.workflow(w)
	}
	for name, pool := range p.pools {
		same(a, name, "deferred slots", pool.deferred, a.deferred[name])
		same(a, name, "used slots", pool.used, a.used[&pool.gate])
	}
	for name, q := range p.queues {
		same(a, name, "used slots", q.used, a.used[&q.gate])
	}
	return errors.Join(a.drifts...)
}

type audit struct {
	*Planner
	used     map[*gate]int
	owed     map[*instance]int
	deferred map[string]int
	drifts   []error
}

func same[K any, V comparable](a *audit, of K, what string, kept, found V) {
	if kept != found {
		a.drifts = append(a.drifts, fmt.Errorf("%v: %s is kept as %v, and is %v", of, what, kept, found))
	}
}

func (a *audit) attempts() {
	tries, calling := 0, 0
	for _, at := range a.Planner.attempts {
		for _, c := range at.claims {
			a.used[c.gate] += c.slots
		}
		if at.Callback == dag.NoState {
			tries++
		} else if a.owed[at.instance]++; at.offered {
			calling++
		}
		if in := a.find(at.Key); in != nil {
			same(a, at.Key, "whether the attempt knows its instance", at.instance == in, true)
		}
	}
	same(a, "the planner", "tasksAlive", a.tasksAlive, tries)
	same(a, "the planner", "calling", a.calling, calling)
}

func (a *audit) workflow(w *workflow) {
	scheduled, running, waiting := 0, map[*lane]int{}, map[*lane]int{}
	for _, r := range w.runs {
		scheduled += a.run(r)
		if r.State == dag.RunRunning {
			running[r.lane]++
		} else {
			waiting[r.lane]++
		}
	}
	for _, r := range w.runs {
		same(a, r.RunKey, "its lane's running", r.lane.running, running[r.lane])
		same(a, r.RunKey, "its lane's waiting", len(r.lane.waiting), waiting[r.lane])
	}
	same(a, w.DagID, "scheduled", w.scheduled, scheduled)
	for _, g := range append(slices.Collect(maps.Values(w.perTask)), &w.active) {
		same(a, w.DagID, "a limit's use", g.used, a.used[g])
	}
}

func (a *audit) run(r *run) (scheduled int) {
	states, unfinished := map[dag.TaskState]int{}, 0
	for in := range r.instances {
		if states[in.State]++; !in.State.Finished() {
			unfinished++
		}
		if in.State == dag.Deferred {
			a.deferred[in.task.Pool] += max(in.task.PoolSlots, 1)
		}
		same(a, in.InstanceKey, "callbacks", in.callbacks, a.owed[in])
	}
	same(a, r.RunKey, "unfinished", r.unfinished, unfinished)
	same(a, r.RunKey, "moving", r.moving, unfinished-states[dag.NoState])
	if r.workflow.def.Dialect == dag.Airflow3 {
		holders := 0
		for _, at := range a.Planner.attempts {
			if at.Key.RunKey == r.RunKey && at.claims != nil {
				holders++
			}
		}
		same(a, r.RunKey, "the use of max_active_tasks", r.active.used, holders)
	}
	for _, n := range r.nodes {
		a.node(n)
	}
	return states[dag.Scheduled]
}

func (a *audit) node(n *node) {
	var states, parents tally
	length, size := 0, 0
	for in := range n.instances {
		if states.count(in.State, 1); in.State == dag.Removed {
			continue
		}
		if in.State.Finished() && in.Length != nil {
			length += *in.Length
		}
		size = in.MapIndex + 1
	}
	for _, t := range n.task.Parents {
		if parent := n.run.byTask[t.ID]; parent != nil && !siblings(n.task, t) {
			parents.add(parent.states)
		}
	}
	name := dag.InstanceKey{RunKey: n.run.RunKey, TaskID: n.task.ID}
	same(a, name, "states", n.states, states)
	same(a, name, "parents", n.parents, parents)
	same(a, name, "length", n.length, length)
	if n.sized {
		e := a.expansion(n)
		same(a, name, "whether its input has a size", true, e.waitsFor == "" && e.instead == dag.NoState)
		same(a, name, "the size", size, e.size)
	}
}
