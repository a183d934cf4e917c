package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// ErrStale refuses a token that has been claimed already, taken back or ended.
var ErrStale = errors.New("this attempt no longer counts")

// attempt is a process that is owed, on offer or alive.
type attempt struct {
	dag.Attempt
	instance *instance // nil for a callback whose run is finished
	claims   []claim
	reported bool   // a try's result was accepted
	offered  bool   // a callback was given to a worker
	delay    string // what keeps the offer from being claimed
}

// record has no outcome for a try that was overruled and has yet to exit, or [Restore] would take it to have reported.
func (a *attempt) record() dag.Attempt {
	record := a.Attempt
	if !a.reported && a.EndedAt.IsZero() {
		record.Outcome = dag.NoState
	}
	return record
}

// Claimed is what a worker needs to know of the attempt that it has claimed.
type Claimed struct {
	dag.Attempt
	Schedule dag.Schedule
	// Instance and Run are nil for a callback: their records are in the store.
	Instance *dag.Instance
	Run      *dag.Run
	// Lengths are those of the tasks that a mapped instance's task maps over.
	Lengths map[string]int
}

// Claim starts an attempt, at most once. No user code of the task may run until this is committed.
func (p *Planner) Claim(token dag.Token, session dag.Session) (Claimed, error) {
	a := p.attempts[token]
	if a == nil || !a.StartedAt.IsZero() || a.Callback == dag.NoState && a.instance.Token != token {
		return Claimed{}, ErrStale
	}
	a.Session = session
	p.occupyQueue(a, 1) // it may have been given back
	p.begin(a)
	return p.claimed(a), nil
}

func (p *Planner) claimed(a *attempt) Claimed {
	claimed := Claimed{Attempt: a.Attempt, Schedule: p.workflows[a.Key.DagID].def.Schedule}
	if in := a.instance; in != nil && in.task.Expand != nil {
		claimed.Lengths = p.expansion(in.node).lengths
	}
	if a.Callback == dag.NoState {
		instance, run := a.instance.Instance, a.instance.run.Run
		claimed.Instance, claimed.Run = &instance, &run
	}
	return claimed
}

func (p *Planner) begin(a *attempt) {
	a.StartedAt = p.now
	p.changedAttempts.add(a)
	if in := a.instance; a.Callback == dag.NoState {
		p.setState(in, dag.Running)
		if r := in.run; r.Warned.Blocked {
			r.Warned.Blocked = false
			p.changedRuns.add(r)
		}
		if in.Wait == nil {
			in.Try, in.StartedAt, in.EndedAt, in.Error, in.Length = a.Try, p.now, time.Time{}, "", nil
		}
	}
}

// Holder returns the instance that a claimed attempt may write XComs for.
// A token is good for that until the attempt exits, so that callbacks can use it.
func (p *Planner) Holder(token dag.Token) (dag.InstanceKey, error) {
	a := p.attempts[token]
	if a == nil || a.StartedAt.IsZero() {
		return dag.InstanceKey{}, ErrStale
	}
	return a.Key, nil
}

// Finish takes a try's result and returns the state that it leads to. The same
// report again changes nothing and gets the same answer; one that comes after
// the try was overruled gets [ErrStale].
func (p *Planner) Finish(token dag.Token, result dag.Result) (dag.TaskState, error) {
	a := p.attempts[token]
	if a != nil && a.reported {
		return a.Outcome, nil
	}
	if a == nil || a.Callback != dag.NoState || a.StartedAt.IsZero() || a.instance.Token != token {
		return dag.NoState, ErrStale
	}
	in := a.instance
	for _, id := range result.Skip {
		p.skip(in, in.run.byTask[id])
	}
	in.Length, in.Label = result.Length, cmp.Or(result.Label, in.Label)
	switch {
	case result.State == dag.Success:
		p.publish(in, result.Events)
		p.setState(in, dag.Success)
	case result.State == dag.Skipped:
		p.setState(in, dag.Skipped)
	case result.Wait != nil && (result.State == dag.Deferred || result.State == dag.UpForReschedule):
		p.beginWait(in, result.State, *result.Wait)
	default:
		p.fail(in, result.Error.Message, !result.NoRetry)
	}
	a.reported, a.Outcome, a.Error = true, in.State, in.Error
	p.changedAttempts.add(a)
	p.release(a.claims)
	a.claims, a.Occupies = nil, dag.Occupancy{}
	return a.Outcome, nil
}

// skip skips what has not started of a task. A mapped branch speaks only for
// its own index and, in Airflow 3, only to its children.
func (p *Planner) skip(branch *instance, n *node) {
	if n == nil {
		return
	}
	var targets []*instance
	if branch.MapIndex == dag.Unmapped {
		targets = slices.Collect(n.instances)
	} else {
		if branch.run.workflow.def.Dialect == dag.Airflow3 && !slices.Contains(branch.task.Children, n.task) {
			return
		}
		if in := n.plain; in != nil && in.State == dag.NoState && in.needsExpanding() && p.expansion(n).waitsFor == "" {
			p.expand(in)
		}
		targets = []*instance{n.at(branch.MapIndex)}
	}
	for _, in := range targets {
		if in != nil && !in.State.Finished() && in.State != dag.Running {
			p.overrule(in, dag.Skipped)
		}
	}
}

// Exit notes that an attempt's processes are gone, or never came to be.
// Without a result the try has failed, unless the stop was planned.
func (p *Planner) Exit(token dag.Token, exit dag.Exit) {
	a := p.attempts[token]
	if a == nil {
		return
	}
	if a.Callback != dag.NoState {
		p.exitCallback(a, exit)
		return
	}

	in := a.instance
	if in.Token == token {
		if exit.Planned {
			if in.Wait == nil {
				in.Try = a.Try - 1
			}
			p.setState(in, dag.Scheduled)
		} else {
			if a.StartedAt.IsZero() {
				p.begin(a)
			}
			p.fail(in, exit.Cause, true)
			p.oweTaskCallback(in)
		}
		a.Outcome, a.Error = in.State, exit.Cause
	}
	delete(p.attempts, token)
	p.tasksAlive--
	p.release(a.claims)
	in.attempt = nil
	p.instancesToCheck.add(in)
	if !a.StartedAt.IsZero() {
		a.EndedAt, a.Occupies = p.now, dag.Occupancy{}
		p.changedAttempts.add(a)
	}
}
