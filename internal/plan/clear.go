package plan

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Clear has a whole run start again: what is running is stopped, and every
// task gets its retries back. The records are needed if the run has finished.
func (p *Planner) Clear(record dag.Run, instances []dag.Instance) dag.Run {
	w := p.workflows[record.DagID]
	r := w.runs[record.RunID]
	switch {
	case r == nil:
		record.State = dag.RunQueued
		r = p.reopen(w, record, instances)
	case r.State == dag.RunRunning:
		p.requeue(r)
	}
	r.QueuedAt, r.StartedAt, r.EndedAt, r.Ending = p.now, time.Time{}, time.Time{}, ""
	for in := range r.instances {
		if in.sized = false; in.State != dag.Removed {
			p.overrule(in, dag.NoState)
			in.TriesBefore, in.Length, in.Error, in.StartedAt, in.EndedAt = in.Try, nil, "", time.Time{}, time.Time{}
		}
	}
	p.changedRuns.add(r)
	p.forgetPastsAfter(r)
	p.workflowsToCheck.add(w)
	return r.Run
}

// reopen brings a finished run back, with the processes of it that are still alive.
func (p *Planner) reopen(w *workflow, record dag.Run, instances []dag.Instance) *run {
	r := w.addRun(record)
	for _, in := range instances {
		p.addInstance(r, in)
	}
	p.bind(r)
	for _, a := range p.attempts {
		if in := p.find(a.Key); a.Key.RunKey == r.RunKey && in != nil {
			if a.instance = in; a.Callback == dag.NoState {
				in.attempt = a
			} else {
				in.callbacks++
			}
		}
	}
	return r
}
