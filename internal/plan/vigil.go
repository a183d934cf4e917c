package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Vigil is what is remembered of a run's deadlines. It outlasts a run that
// fails ahead of one, since someone may yet mend that run in time.
type Vigil struct {
	Run    dag.Run `json:"run"`
	Missed []Goal  `json:"missed,omitzero"`
	// Met are the deadlines that had been met when the run was repaired. Marking a task as failed afterwards does not make it late.
	Met []Deadline `json:"met,omitzero"`
	// Left is, by task, the instances that had not ended well when the run ended.
	Left map[string][]dag.Instance `json:"left,omitzero"`
	// Over says that nothing need be remembered any more.
	Over bool `json:"-"`
}

type vigil struct {
	Vigil
	workflow *workflow
	live     *run // nil unless the run is unfinished
	stored   bool

	pending []deadline // earliest first
	listed  bool       // pending is of the present definition
	timer   entry[timer]
}

// keepVigil has a run's deadlines worked out afresh.
func (p *Planner) keepVigil(r *run) {
	w := r.workflow
	v := w.vigils[r.RunID]
	if v == nil && (!p.hasDeadlines(w) || r.Type == dag.BackfillRun) {
		return
	}
	if v == nil {
		v = w.addVigil(Vigil{Run: r.Run})
	}
	v.live, v.Left, v.listed = r, nil, false
	p.vigilsToCheck.add(v)
}

func (w *workflow) addVigil(record Vigil) *vigil {
	v := &vigil{Vigil: record, workflow: w}
	w.vigils[v.Run.RunID] = v
	return v
}

func (p *Planner) recheckVigils(w *workflow) {
	for _, id := range slices.Sorted(maps.Keys(w.vigils)) {
		w.vigils[id].listed = false
		p.vigilsToCheck.add(w.vigils[id])
	}
}

// leaveVigil lets a vigil go on without its run, which has just ended.
func (p *Planner) leaveVigil(r *run) {
	v := r.workflow.vigils[r.RunID]
	if v == nil {
		return
	}
	p.checkVigil(v) // while it can still see a task that succeeded too late
	v.Run, v.live, v.listed, v.Left = r.Run, nil, false, map[string][]dag.Instance{}
	for in := range r.instances {
		if !endedWell(in.State) && len(v.Left[in.TaskID]) < dag.MaxBlocking {
			v.Left[in.TaskID] = append(v.Left[in.TaskID], in.Instance)
		}
	}
	p.changedVigils.add(v)
	p.vigilsToCheck.add(v)
}

func endedWell(state dag.TaskState) bool { return passed(state) || state == dag.Removed }

// checkVigil records the deadlines that have been missed, and sets a timer for the next look.
func (p *Planner) checkVigil(v *vigil) {
	w := v.workflow
	if v.timer.leave(); v.Over || !p.judgesDeadlines(w) {
		return
	}
	p.checkLookout(w)
	if v.live != nil {
		v.listed = v.listed && v.Run.QueuedAt.Equal(v.live.QueuedAt)
		v.Run = v.live.Run
	}
	if v.Run.State == "" { // checkOverdue judges it until it is created or passed over
		if !v.Run.End.After(w.Position.End) {
			p.endVigil(v)
		}
		return
	}
	if !v.listed {
		v.list()
		if r := v.live; r != nil && !r.Warned.Timed && len(v.pending)+len(v.Missed) > 0 && r.ClearedAt.IsZero() {
			r.Warned.Timed = true
			p.changedRuns.add(r)
		}
	}

	var missed []deadline
	for ; len(v.pending) > 0 && !v.pending[0].at.After(p.now); v.pending = v.pending[1:] {
		if d := v.pending[0]; d.at.After(v.Run.ClearedAt) && !v.met(d) {
			missed = append(missed, d)
		}
	}
	p.noteMissed(v, missed)
	p.miss(w, v.Run, missed, v.blocking)

	if len(v.pending) > 0 {
		setTimer(p.clockTimers, &v.timer, earliest(v.pending[0].at, p.forecast(v)), func() { p.vigilsToCheck.add(v) })
	} else if v.live == nil {
		p.endVigil(v)
	}
}

// noteMet remembers the deadlines that have passed with their goals reached, before a repair can hide that.
func (p *Planner) noteMet(r *run) {
	v := r.workflow.vigils[r.RunID]
	if v == nil {
		return
	}
	for _, d := range v.unsettled() {
		if !d.at.After(p.now) && v.met(d) {
			v.Met, v.listed = append(v.Met, Deadline{d.Goal, d.at}), false
			p.changedVigils.add(v)
		}
	}
}

func (p *Planner) noteMissed(v *vigil, missed []deadline) {
	for _, d := range missed {
		v.Missed = append(v.Missed, d.Goal)
		p.changedVigils.add(v)
	}
}

func (v *vigil) list() {
	v.listed = true
	v.pending = slices.DeleteFunc(v.unsettled(), func(d deadline) bool { return v.live == nil && v.met(d) })
}

// unsettled lists the deadlines that are remembered neither as missed nor as met.
func (v *vigil) unsettled() []deadline {
	missed := make(map[Goal]bool, len(v.Missed))
	for _, goal := range v.Missed {
		missed[goal] = true
	}
	metBy := make(map[Goal]time.Time, len(v.Met))
	for _, d := range v.Met {
		metBy[d.Goal] = d.At
	}
	return slices.DeleteFunc(v.workflow.deadlines(&v.Run), func(d deadline) bool {
		by, wasMet := metBy[d.Goal]
		return missed[d.Goal] || wasMet && !by.After(d.at)
	})
}

func (p *Planner) endVigil(v *vigil) {
	v.Over = true
	v.timer.leave()
	delete(v.workflow.vigils, v.Run.RunID)
	p.changedVigils.add(v)
}

func (v *vigil) met(d deadline) bool {
	if d.TaskID == "" {
		return v.Run.State == dag.RunSuccess && !v.Run.EndedAt.After(d.at)
	}
	return len(v.unmet(d.TaskID, d.at)) == 0
}

// unmet lists the instances of a task that had not ended well by a time. One that was skipped is never late.
func (v *vigil) unmet(taskID string, by time.Time) (late []dag.Instance) {
	if v.live == nil {
		return v.Left[taskID]
	}
	if n := v.live.byTask[taskID]; n != nil {
		for in := range n.instances {
			if !endedWell(in.State) || in.State == dag.Success && !by.IsZero() && in.EndedAt.After(by) {
				late = append(late, in.Instance)
			}
		}
	}
	return late
}

// blocking lists the late tasks, and those upstream of them that have not ended well.
func (v *vigil) blocking(missed []deadline) (blockers []dag.Blocker) {
	def := v.workflow.def
	var walk []*dag.Task
	seen := map[*dag.Task]bool{}
	visit := func(t *dag.Task, by time.Time) {
		if !seen[t] {
			seen[t], walk = true, append(walk, t)
			for _, in := range v.unmet(t.ID, by) {
				blockers = append(blockers, dag.Blocker{Instance: in, LogicalDate: v.Run.LogicalDate})
			}
		}
	}
	for _, d := range missed {
		if d.TaskID != "" {
			visit(def.Task(d.TaskID), d.at)
			continue
		}
		for _, t := range def.Tasks {
			visit(t, d.at)
		}
	}
	for i := 0; i < len(walk); i++ {
		for _, parent := range walk[i].Parents {
			visit(parent, time.Time{})
		}
	}
	return mostBlocking(blockers)
}

// vigilChanges leaves out the usual vigil, which ends with nothing ever to remember.
func (p *Planner) vigilChanges() (records []Vigil) {
	for v := range p.changedVigils.drain {
		if v.stored || !v.Over {
			records, v.stored = append(records, v.Vigil), true
		}
	}
	return records
}
