package plan

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// instance is a task instance of an unfinished run.
type instance struct {
	dag.Instance
	*node

	attempt   *attempt // the try whose process is alive, whatever the state
	callbacks int      // callback attempts that are owed or alive

	timer   entry[timer] // for a retry or a wait
	heard   bool         // its trigger has been asked for, or its watch noted
	readyAt time.Time
	arrival int
	place   entry[*instance] // in the ready queue or behind a gate
	sentBy  *gate            // the gate that let it back into the ready queue
}

// setState is the only way that an instance changes state.
func (p *Planner) setState(in *instance, state dag.TaskState) {
	p.unqueue(in)
	p.stopWaiting(in)
	wasDeferred := in.State == dag.Deferred
	if in.State.Finished() {
		p.doubtSizes(in.node)
	}
	p.count(in, -1)
	in.State = state
	p.count(in, 1)
	if wasDeferred {
		p.admitNext(&p.pool(in.task.Pool).gate)
	}
	if state != dag.Queued && state != dag.Running {
		in.Token = ""
	}
	if state == dag.NoState || state == dag.UpForRetry || state.Finished() {
		in.Wait = nil
	}
	in.RetryAt = time.Time{}
	p.changedInstances.add(in)
	if !state.Finished() {
		return
	}

	if in.EndedAt = p.now; in.StartedAt.IsZero() {
		in.StartedAt = p.now
	}
	p.wakeBelow(in)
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

// toExpand is what [Planner.judge] returns for a mapped task whose time has come. No instance has this state.
const toExpand dag.TaskState = "expand"

// checkInstance moves an instance on as far as it can go without capacity.
func (p *Planner) checkInstance(in *instance) {
	if in.State.Finished() || in.Token != "" {
		return
	}
	if in.isWaiting() {
		p.checkWait(in)
	}
	state, reason := p.judge(in)
	switch {
	case reason.Kind == RetryDelay:
		setTimer(p.runTimers, &in.timer, reason.Until, func() { p.instancesToCheck.add(in) })
	case reason.Kind == PastUnknown:
		p.askPast(in.run)
	case reason.Kind == PreviousTry && in.State == dag.NoState:
		p.setState(in, dag.Scheduled) // so that its run is not taken for stuck
		in.readyAt = time.Time{}
	case reason.Follows() && in.State != dag.NoState:
		// Its task became mapped while it was under way. With a state, it would hide that its run is stuck.
		p.setState(in, dag.NoState)
		p.runsToCheck.add(in.run)
	case reason.Kind != "":
	case state == toExpand:
		p.expand(in)
	case state == dag.Scheduled:
		p.enqueue(in)
	default:
		p.setState(in, state)
	}
}

// judge returns the state that an instance which is not under way goes to
// next, or else the reason that it stays.
func (p *Planner) judge(in *instance) (dag.TaskState, Reason) {
	r := in.run
	switch held := p.heldRun(r); {
	case r.State == dag.RunQueued:
		return dag.NoState, p.whyRunWaits(r)
	case r.State.Finished():
		return dag.NoState, Reason{Kind: RunEnded}
	case held.Kind != "":
		return dag.NoState, held
	case !in.isDefined():
		return dag.Removed, Reason{}
	case in.isWaiting():
		return dag.NoState, in.whyItWaits()
	}
	if in.State == dag.NoState || in.task.Expand != nil && in.MapIndex == dag.Unmapped {
		if state, reason := p.judgeFresh(in); state != dag.Scheduled {
			return state, reason
		}
	} else if p.mayResize(in) {
		return toExpand, Reason{}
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

// isDefined reports whether the DAG still has an instance's task, and maps it if the instance has an index.
func (in *instance) isDefined() bool {
	return in.run.workflow.def.Task(in.TaskID) != nil && (in.task.Expand != nil || in.MapIndex == dag.Unmapped)
}

// judgeFresh applies what a task must pass once: its rule, its expansion and its past.
// The rule goes before the past, since a task that cannot run need not wait.
func (p *Planner) judgeFresh(in *instance) (dag.TaskState, Reason) {
	if !in.needsExpanding() || !p.expandsEarly(in.node) {
		if state, reason := in.judgeUpstream(); state != dag.Scheduled {
			return state, reason
		}
	}
	if in.needsExpanding() {
		if source := p.expansion(in.node).waitsFor; source != "" {
			return dag.NoState, Reason{Kind: MapInput, Task: source}
		}
		return toExpand, Reason{}
	}
	if reason := in.whyPastHolds(); reason.Kind != "" {
		return dag.NoState, reason
	}
	return dag.Scheduled, Reason{}
}

// whyRunWaits is [Planner.whyQueued], for a run that may be about to start.
func (p *Planner) whyRunWaits(r *run) Reason {
	if reason := p.whyQueued(r); reason.Kind != "" {
		return reason
	}
	return Reason{Kind: MaxActiveRuns, Limit: r.maxActiveRuns()}
}
