package plan

import (
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// Records are all that is stored of a run. The planner has forgotten one that has finished.
type Records struct {
	Run dag.Run
	// Instances are by task and map index.
	Instances []dag.Instance
	// Choices are those that its branches made.
	Choices map[dag.InstanceKey]dag.Choice
}

func skips(c dag.Choice, taskID string) bool {
	return c.Followed != nil && !slices.Contains(c.Followed, taskID) || slices.Contains(c.Skipped, taskID)
}

// Move is a change of state that a person asks for. To [dag.NoState], it clears the instance.
type Move struct {
	Key      dag.InstanceKey
	From, To dag.TaskState
}

// Repair makes moves in one run, and stops whatever they overrule.
//
// A finished run is queued again if anything in it is cleared, and otherwise
// keeps its state. Either way, later runs that wait for it see the new states.
func (p *Planner) Repair(records Records, moves []Move) dag.Run {
	if slices.ContainsFunc(moves, func(m Move) bool { return m.To == dag.NoState }) {
		return p.rerun(records, moves)
	}
	r := p.visit(records)
	p.move(r, moves)
	p.noteMarked(r)
	return r.Run
}

// noteMarked brings up to date what was remembered of a run that has finished.
func (p *Planner) noteMarked(r *run) {
	if r.State.Finished() {
		p.forgetPastsAfter(r)
		p.leaveVigil(r)
	}
}

func (p *Planner) rerun(records Records, moves []Move) dag.Run {
	r := p.open(records)
	p.move(r, moves)
	for _, m := range moves {
		if in := r.byTask[m.Key.TaskID].at(m.Key.MapIndex); in != nil && in.State == dag.NoState && in.ruledOut(records.Choices) {
			p.setState(in, dag.Skipped)
		}
	}
	p.noteCleared(r)
	return r.Run
}

func (p *Planner) move(r *run, moves []Move) {
	p.noteMet(r)
	for _, m := range moves {
		switch in := r.byTask[m.Key.TaskID].at(m.Key.MapIndex); {
		case in == nil:
		case m.To == dag.NoState:
			p.clear(in)
		case m.To != in.State:
			p.mark(in, m.To)
		}
	}
}

func (p *Planner) mark(in *instance, state dag.TaskState) {
	if in.Error = ""; state == dag.Failed {
		in.Error = "marked as failed"
	}
	if in.Token != "" {
		in.attempt.Error = in.Error
	}
	before := in.Instance
	if p.overrule(in, state); before.State.Finished() {
		in.EndedAt = before.EndedAt
	}
	if state == dag.Failed {
		p.oweTaskCallback(in)
	}
}

// ruledOut reports whether a branch that will not run again chose against a task.
func (in *instance) ruledOut(choices map[dag.InstanceKey]dag.Choice) bool {
	return !in.task.Teardown && slices.ContainsFunc(in.task.Parents, func(parent *dag.Task) bool {
		index := dag.Unmapped
		if parent.Expand != nil {
			index = in.MapIndex
		}
		branch := in.run.byTask[parent.ID].at(index)
		return branch != nil && branch.State == dag.Success && skips(choices[branch.InstanceKey], in.TaskID)
	})
}

// visit returns the run of these records, for changes that do not reopen it.
// One that has finished is not kept, and does not follow the present definition.
func (p *Planner) visit(records Records) *run {
	w := p.workflows[records.Run.DagID]
	if r := w.runs[records.Run.RunID]; r != nil {
		return r
	}
	r := &run{Run: records.Run, workflow: w, lane: &lane{}, byTask: map[string]*node{}}
	r.ClearedAt = p.now
	for _, record := range records.Instances {
		if in := p.addInstance(r, record); w.def.Task(in.TaskID) != nil {
			in.task.Callbacks = w.def.Task(in.TaskID).Callbacks
		}
	}
	return r
}

// MovesToEnd lists what marking a run does to its instances. For success, all succeed. For failure,
// those under way fail and the rest are skipped. Teardowns are left to do their work, if there may be any.
func MovesToEnd(d *dag.DAG, records Records, state dag.RunState) (moves []Move) {
	begun := !records.Run.State.Finished() && slices.ContainsFunc(records.Instances, func(in dag.Instance) bool { return in.Try > 0 })
	for _, in := range records.Instances {
		to := in.State
		switch t := d.Task(in.TaskID); {
		case in.State == dag.Removed, begun && t != nil && t.Teardown && !in.State.Finished():
		case state == dag.RunSuccess:
			to = dag.Success
		case in.State == dag.Running, in.State == dag.Deferred, in.State == dag.UpForReschedule:
			to = dag.Failed
		case !in.State.Finished():
			to = dag.Skipped
		}
		if to != in.State {
			moves = append(moves, Move{in.InstanceKey, in.State, to})
		}
	}
	return moves
}

// MarkRun makes the moves of [MovesToEnd], and ends the run as soon as its teardowns have.
func (p *Planner) MarkRun(records Records, state dag.RunState) dag.Run {
	r := p.visit(records)
	p.move(r, MovesToEnd(r.workflow.def.DAG, Records{Run: r.Run, Instances: r.records()}, state))
	p.noteMarked(r)
	ending, pending := dag.EndedWell, dag.Ending("")
	if state == dag.RunFailed {
		ending, pending = dag.EndedByHand, dag.EndedByHand
	}
	switch {
	case r.State == state:
	case r.unfinished == 0:
		p.finishRun(r, ending)
	default:
		r.Ending = pending
		p.changedRuns.add(r)
	}
	return r.Run
}
