package plan

import (
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

// What another scheduler has done is taken over through these. They need the head of a batch, and the caller writes the runs' records.

// Expect adds a DAG that no file has defined yet. It is paused, and as if its file were
// gone. The caller stores the definition that is returned, which stands in for the real one.
func (p *Planner) Expect(dagID string) (Definition, error) {
	def := Definition{DAG: &dag.DAG{ID: dagID, Schedule: dag.Schedule{Kind: dag.Unscheduled}, Tasks: []*dag.Task{}}}
	table, err := timetable.New(def.Schedule)
	if err == nil {
		err = def.Link()
	}
	if err != nil {
		return def, err
	}
	w := p.addWorkflow(Status{DagID: dagID, Paused: true, Withdrawn: true})
	p.changedWorkflows.add(w)
	p.adopt(w, def, table)
	return def, nil
}

// AdvanceTo moves a DAG's position in its schedule on to an interval. It never goes back.
func (p *Planner) AdvanceTo(dagID string, position dag.Interval) {
	if w := p.workflows[dagID]; position.End.After(w.Position.End) {
		p.moveTo(w, position)
	}
}

// SetUpdates replaces the updates of assets that no run of a DAG has been made of yet.
func (p *Planner) SetUpdates(dagID string, updates dag.Updates) {
	w := p.workflows[dagID]
	w.Updates = updates
	p.changedWorkflows.add(w)
	p.workflowsToCheck.add(w)
}

// TakeIn adds a run. If that has not finished, its DAG is paused: the other scheduler may still be at work on it.
func (p *Planner) TakeIn(imported *dag.ImportedRun) {
	w, record := p.workflows[imported.Run.DagID], imported.Record()
	if !record.State.Finished() {
		w.Paused = true
		p.changedWorkflows.add(w)
		p.reopen(w, record, imported.InstanceRecords())
		p.recheck(w)
	}
	p.forgetPastsAfter(&run{Run: record, workflow: w})
}

// StepBack comes before a run is given up that the other scheduler has lost, and so would make again.
// If the DAG's position is that run's, it goes back to where the other scheduler now stands.
func (p *Planner) StepBack(lost dag.RunKey, position dag.Interval) {
	w := p.workflows[lost.DagID]
	if r := w.runs[lost.RunID]; r != nil && (r.Type == dag.ScheduledRun || r.Type == dag.BackfillRun) && r.End.Equal(w.Position.End) {
		p.moveTo(w, position)
	}
}

func (p *Planner) moveTo(w *workflow, position dag.Interval) {
	w.Position = position
	p.changedWorkflows.add(w)
	p.planUpcoming(w)
	p.recheck(w)
}

// GiveUp undoes [Planner.TakeIn], for a run that has not started since.
func (p *Planner) GiveUp(record dag.Run) {
	w := p.workflows[record.DagID]
	if r := w.runs[record.RunID]; r != nil {
		r.lane.leave(r)
		delete(w.runs, r.RunID)
		p.workflowsToCheck.add(w)
	}
	if v := w.vigils[record.RunID]; v != nil {
		p.endVigil(v)
	}
	p.forgetPastsAfter(&run{Run: record, workflow: w})
}
