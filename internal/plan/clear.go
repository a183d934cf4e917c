package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Clear has a whole run start again: what is running is stopped, and every
// task gets its retries back. The records are needed if the run has finished.
func (p *Planner) Clear(record dag.Run, instances []dag.Instance) dag.Run {
	r := p.open(Records{Run: record, Instances: instances})
	if r.State == dag.RunRunning {
		p.requeue(r)
	}
	r.Origin, r.QueuedAt = record.Origin, p.now
	for in := range r.instances {
		p.clear(in)
	}
	p.noteCleared(r)
	return r.Run
}

// open returns the unfinished run of these records. One that had finished is queued again.
func (p *Planner) open(records Records) *run {
	record, w := records.Run, p.workflows[records.Run.DagID]
	if r := w.runs[record.RunID]; r != nil {
		return r
	}
	record.State, record.QueuedAt, record.ClearedAt = dag.RunQueued, p.now, p.now
	record.StartedAt, record.EndedAt = time.Time{}, time.Time{}
	return p.reopen(w, record, records.Instances)
}

// clear takes an instance back to before its first try, though tries go on being counted.
// Its XComs, and so its length, stay until the next one starts.
func (p *Planner) clear(in *instance) {
	if in.sized = false; in.task.Expand == nil && in.MapIndex != dag.Unmapped {
		p.overrule(in, dag.Removed) // from when the task was mapped
	} else if in.State != dag.Removed {
		p.overrule(in, dag.NoState)
		in.TriesBefore, in.Error, in.StartedAt, in.EndedAt = in.Try, "", time.Time{}, time.Time{}
	}
}

// noteCleared has a run, and those that wait for it, looked at afresh.
func (p *Planner) noteCleared(r *run) {
	r.ClearedAt, r.Warned.Blocked, r.Ending = p.now, false, ""
	p.changedRuns.add(r)
	p.recheckRun(r)
	p.forgetPastsAfter(r)
	p.askForWay(r)
	p.workflowsToCheck.add(r.workflow)
}

// reopen brings a finished run back, with the processes of it that are still alive.
func (p *Planner) reopen(w *workflow, record dag.Run, instances []dag.Instance) *run {
	r := w.addRun(record)
	for _, in := range instances {
		p.addInstance(r, in)
	}
	p.bind(r)
	for _, token := range slices.Sorted(maps.Keys(p.attempts)) {
		a := p.attempts[token]
		if a.Key.RunKey != r.RunKey {
			continue
		}
		if in := p.instanceOf(a.Attempt); in != nil {
			if a.instance = in; a.Callback == dag.NoState {
				in.attempt = a
				p.moveClaims(a)
			} else {
				in.callbacks++
			}
		}
	}
	return r
}

// moveClaims has an attempt hold its room at the reopened run's own gates.
func (p *Planner) moveClaims(a *attempt) {
	for i, now := range p.claims(a.instance)[:len(a.claims)] {
		if held := &a.claims[i]; held.kind == MaxActiveTasks || held.kind == MaxActivePerRun {
			held.gate.used--
			now.gate.used++
			held.gate = now.gate
		}
	}
}

// Abandon fails every unfinished run and stops all that it is doing, with no callback.
func (p *Planner) Abandon() {
	for _, w := range p.sortedWorkflows() {
		for _, r := range w.sortedRuns() {
			p.abandon(r)
		}
	}
}

func (p *Planner) abandon(r *run) {
	p.skipStarted(r)
	p.retire(r, dag.RunFailed, dag.EndedAbandoned)
}

// Requeue has a run wait for its turn again, and leaves its instances as they are.
func (p *Planner) Requeue(records Records) error {
	r := p.open(records)
	if r.State == dag.RunRunning {
		if r.moving > 0 {
			return conflictf("run %s has tasks under way, so it cannot be queued; clear it to start it again", r.RunID)
		}
		p.requeue(r)
	}
	p.noteCleared(r)
	return nil
}
