package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// run is an unfinished run with its instances.
type run struct {
	dag.Run
	workflow *workflow
	lane     *lane

	nodes      []*node
	byTask     map[string]*node
	unfinished int
	moving     int // instances that will change state without another's help

	starved bool // some instance has needed more than its pool has in all

	past      *past // nil until some task needs it
	followers []*run

	active  gate
	timeout entry[timer]
}

func compareRuns(a, b *run) int {
	return cmp.Or(a.Date().Compare(b.Date()), cmp.Compare(a.RunID, b.RunID))
}

func (p *Planner) createRun(w *workflow, record dag.Run) *run {
	record.State, record.QueuedAt = dag.RunQueued, p.now
	r := w.addRun(record)
	p.bind(r)
	p.forgetPastsAfter(r)
	p.askForWay(r)
	p.workflowsToCheck.add(w)
	return r
}

func (w *workflow) addRun(record dag.Run) *run {
	r := &run{Run: record, workflow: w, byTask: map[string]*node{}}
	w.runs[r.RunID] = r
	w.laneOf(record).join(r)
	return r
}

// bind makes a run follow its DAG's current definition.
func (p *Planner) bind(r *run) {
	def := r.workflow.def
	p.keepVigil(r)
	// A halted planner may have been given a definition that no server would load, so it reshapes no run.
	// Nor does the stand-in of an imported DAG, which is withdrawn.
	reshape := p.mode != Halted && !r.workflow.Withdrawn || len(r.nodes) == 0
	if reshape && r.Version != r.workflow.version {
		r.Version = r.workflow.version
		p.changedRuns.add(r)
	}
	for _, t := range def.Tasks {
		n := r.byTask[t.ID]
		if reshape && (n == nil && r.covers(t) || n != nil && n.plain == nil && t.Expand == nil) {
			p.createInstance(r, t, dag.Unmapped)
		}
	}

	for in := range r.instances {
		p.unqueue(in)
		p.count(in, -1)
	}
	for _, n := range r.nodes {
		t := def.Task(n.task.ID)
		if t == nil {
			// A try that is running may finish, but it has no relatives left to tell.
			t = new(*n.task)
			t.Parents, t.Children, t.Dependants = nil, nil, nil
		}
		n.task, n.parents, n.sized = t, tally{}, false
		for _, parent := range t.Parents {
			if r.byTask[parent.ID] == nil && !siblings(t, parent) {
				n.parents.all++ // outside its dates, so it never finishes
			}
		}
	}
	for in := range r.instances {
		p.count(in, 1)
	}

	for in := range r.instances {
		switch defined := in.isDefined(); {
		case !reshape:
		case defined && in.State == dag.Removed && in.states.all == 0 && in.MapIndex <= 0:
			p.setState(in, dag.NoState) // and its expansion brings back the rest
		case !defined && !in.State.Finished() && in.State != dag.Running:
			p.overrule(in, dag.Removed)
		}
	}
}

// whyQueued returns what keeps a queued run from starting.
func (p *Planner) whyQueued(r *run) Reason {
	if reason := p.heldRun(r); reason.Kind != "" {
		return reason
	}
	switch {
	case r.Date().After(p.now):
		return Reason{Kind: NotDue, Until: r.Date()}
	case r.lacksInterval():
		return Reason{Kind: Consulting}
	case r.lane.running >= r.maxActiveRuns():
		return Reason{Kind: MaxActiveRuns, Limit: r.maxActiveRuns()}
	}
	return Reason{}
}

func (p *Planner) startRun(r *run) {
	r.lane.waiting = slices.Delete(r.lane.waiting, 0, 1)
	r.lane.running++
	r.State, r.StartedAt = dag.RunRunning, p.now
	p.changedRuns.add(r)
	p.recheckRun(r)
}

// holdsUpEarlier reports whether a run has the slot that an earlier one needs.
// If it is waiting for the past, that may be the very run, so it must give way.
func (r *run) holdsUpEarlier() bool {
	l := r.lane
	return len(l.waiting) > 0 && l.running >= r.maxActiveRuns() && compareRuns(l.waiting[0], r) < 0
}

func (p *Planner) requeue(r *run) {
	r.State, r.StartedAt = dag.RunQueued, time.Time{}
	r.timeout.leave()
	r.lane.running--
	r.lane.await(r)
	p.changedRuns.add(r)
	p.workflowsToCheck.add(r.workflow)
}

func (p *Planner) recheckRun(r *run) {
	p.runsToCheck.add(r)
	for _, n := range r.nodes {
		n.judged, n.told = n.parents.signs(), n.states.signs()
		p.recheckNode(n)
	}
}

// checkRun finishes a run that is done, out of time or deadlocked.
func (p *Planner) checkRun(r *run) {
	if r.State != dag.RunRunning {
		return
	}
	p.checkBlocked(r)
	timeout := time.Duration(r.workflow.def.RunTimeout)
	switch deadline := r.StartedAt.Add(timeout); {
	case r.unfinished == 0:
		p.finishRun(r, cmp.Or(r.Ending, r.verdict())) // it may have been marked as failed
	case p.heldRun(r).Kind != "":
	case timeout > 0 && !deadline.After(p.now):
		p.skipStarted(r)
		p.finishRun(r, dag.EndedTimedOut)
	case r.moving == 0 && !r.waitsForPast():
		p.finishRun(r, dag.EndedDeadlocked)
	case r.holdsUpEarlier() && r.waitsOnlyForEarlier():
		p.requeue(r)
	case timeout > 0:
		setTimer(p.runTimers, &r.timeout, deadline, func() { p.runsToCheck.add(r) })
	default:
		r.timeout.leave()
	}
}

func (p *Planner) skipStarted(r *run) {
	for in := range r.instances {
		if in.State != dag.NoState && !in.State.Finished() {
			p.overrule(in, dag.Skipped)
		}
	}
}

// verdict judges a run by its leaves alone, as Airflow does. With fail_fast
// the leaves were skipped because of the failure, so any task counts.
func (r *run) verdict() dag.Ending {
	def := r.workflow.def
	for _, n := range r.nodes {
		t := def.Task(n.task.ID)
		if t != nil && (t.Leaf || def.FailFast && t.Counts()) && n.states.failed+n.states.upstreamFailed > 0 {
			return dag.EndedTaskFailure
		}
	}
	return dag.EndedWell
}

func (p *Planner) finishRun(r *run, ending dag.Ending) {
	w := r.workflow
	key := dag.InstanceKey{RunKey: r.RunKey, MapIndex: dag.Unmapped}
	if ending == dag.EndedWell {
		p.retire(r, dag.RunSuccess, ending)
		w.FailedInARow = 0
		p.oweCallback(w.def.Callbacks, dag.Attempt{Key: key, Callback: dag.Success})
	} else {
		p.retire(r, dag.RunFailed, ending)
		w.FailedInARow++
		if limit := w.def.MaxFailedInARow; limit > 0 && w.FailedInARow >= limit && !w.Paused {
			w.Paused = true
			p.next.AutoPaused = append(p.next.AutoPaused, w.DagID)
		}
		p.oweCallback(w.def.Callbacks, dag.Attempt{Key: key, Callback: dag.Failed})
	}
	p.changedWorkflows.add(w)
	p.notify(dag.RunEnded, r, dag.Notice{Instances: r.records()})
}

// retire gives a run its final state, and forgets it.
func (p *Planner) retire(r *run, state dag.RunState, ending dag.Ending) {
	w := r.workflow
	p.leaveLane(r, state)
	r.State, r.Ending, r.EndedAt = state, ending, p.now
	delete(w.runs, r.RunID)
	r.timeout.leave()
	r.forgetPast()
	for _, follower := range r.followers {
		p.runsToCheck.add(follower)
	}
	p.learn(r)
	p.leaveVigil(r)
	p.changedRuns.add(r)
	p.workflowsToCheck.add(w)
}

func (r *run) records() []dag.Instance {
	records := make([]dag.Instance, 0, len(r.nodes))
	for in := range r.instances {
		records = append(records, in.Instance)
	}
	return records
}
