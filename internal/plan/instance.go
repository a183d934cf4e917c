package plan

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// instance is a task in an unfinished run.
type instance struct {
	dag.Instance
	run     *run
	task    *dag.Task
	parents tally

	attempt   *attempt // the try whose process is alive, whatever the state
	callbacks int      // callback attempts that are owed or alive

	retryTimer entry[timer]
	readyAt    time.Time
	arrival    int
	place      entry[*instance] // in the ready queue or behind a gate
	sentBy     *gate            // the gate that let it back into the ready queue
}

func (r *run) addInstance(record dag.Instance) *instance {
	in := &instance{Instance: record, run: r, task: &dag.Task{ID: record.TaskID}}
	in.place.value = in
	r.instances = append(r.instances, in)
	r.byTask[in.TaskID] = in
	in.count(1)
	return in
}

// count adds the instance to the counters that its state belongs in, or takes it out.
func (in *instance) count(by int) {
	if !in.State.Finished() {
		in.run.unfinished += by
		if in.State != dag.NoState {
			in.run.moving += by
		}
	}
	if in.State == dag.Scheduled {
		in.run.workflow.scheduled += by
	}
	for _, t := range in.task.Children {
		if child := in.run.byTask[t.ID]; child != nil {
			child.parents.count(in.State, by)
		}
	}
}

// setState is the only way that an instance changes state.
func (p *Planner) setState(in *instance, state dag.TaskState) {
	p.unqueue(in)
	in.retryTimer.leave()
	in.count(-1)
	in.State = state
	in.count(1)
	if state != dag.Queued && state != dag.Running {
		in.Token = ""
	}
	if state != dag.UpForRetry {
		in.RetryAt = time.Time{}
	}
	p.changedInstances.add(in)
	if !state.Finished() {
		return
	}

	if in.EndedAt = p.now; in.StartedAt.IsZero() {
		in.StartedAt = p.now
	}
	for _, t := range in.task.Children {
		if child := in.run.byTask[t.ID]; child != nil && child.State == dag.NoState {
			p.instancesToCheck.add(child)
		}
	}
	p.wakeFollowers(in)
	p.runsToCheck.add(in.run)
}

// overrule gives an instance a state that its own process did not ask for, and stops that process.
func (p *Planner) overrule(in *instance, state dag.TaskState) {
	if in.Token != "" {
		p.next.Stops = append(p.next.Stops, in.Token)
		in.attempt.Outcome = state
	}
	p.setState(in, state)
}

// checkInstance moves an instance on as far as it can go without capacity.
func (p *Planner) checkInstance(in *instance) {
	if in.State != dag.NoState && in.State != dag.UpForRetry && in.State != dag.Scheduled {
		return
	}
	state, reason := p.judge(in)
	switch {
	case reason.Kind == RetryDelay:
		setTimer(p.runTimers, &in.retryTimer, reason.Until, func() { p.instancesToCheck.add(in) })
	case reason.Kind == PastUnknown:
		p.askPast(in.run)
	case reason.Kind != "":
	case state != dag.Scheduled:
		p.setState(in, state)
	default:
		p.enqueue(in)
	}
}

// judge returns the state that an instance which is not under way goes to
// next, or else the reason that it stays.
func (p *Planner) judge(in *instance) (dag.TaskState, Reason) {
	r := in.run
	if r.State == dag.RunQueued {
		return dag.NoState, p.whyRunWaits(r)
	}
	if r.State.Finished() {
		return dag.NoState, Reason{Kind: RunEnded}
	}
	if reason := p.held(r.workflow); reason.Kind != "" {
		return dag.NoState, reason
	}
	if r.workflow.def.Task(in.TaskID) == nil {
		return dag.Removed, Reason{}
	}

	if in.State == dag.NoState {
		// The rule goes first: a task that cannot run need not wait for its past.
		switch state := decide(in.task.Rule, in.parents); state {
		case dag.NoState:
			return dag.NoState, in.waitingForParents()
		case dag.Skipped, dag.UpstreamFailed:
			return state, Reason{}
		default:
		}
		if reason := in.whyPastHolds(); reason.Kind != "" {
			return dag.NoState, reason
		}
	}
	switch {
	case in.RetryAt.After(p.now):
		return dag.NoState, Reason{Kind: RetryDelay, Until: in.RetryAt}
	case in.attempt != nil || in.callbacks > 0:
		return dag.NoState, Reason{Kind: PreviousTry}
	case in.task.Empty:
		return dag.Success, Reason{}
	}
	return dag.Scheduled, Reason{}
}

// whyRunWaits is [Planner.whyQueued], for a run that may be about to start.
func (p *Planner) whyRunWaits(r *run) Reason {
	if reason := p.whyQueued(r); reason.Kind != "" {
		return reason
	}
	return Reason{Kind: MaxActiveRuns, Limit: r.workflow.def.MaxActiveRuns}
}

func (in *instance) waitingForParents() Reason {
	return Reason{Kind: Upstream, Rule: in.task.Rule, Count: in.parents.all - in.parents.done()}
}
