package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Concern is a run that a person should look at now. It lasts for as long as its cause, where a notice is raised once.
type Concern struct {
	// Kind is [dag.Blocked], [dag.Late] or [dag.AtRisk].
	Kind dag.NoticeKind `json:"kind"`
	// Run has no state if it is late before it has been created.
	Run dag.Run `json:"run"`
	// Others counts the DAG's later runs with a concern of this kind.
	Others int        `json:"others"`
	Block  *dag.Block `json:"block,omitzero"`
	// TaskID has the Deadline, or is "" if the run has it.
	TaskID   string    `json:"task_id,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// Concerns returns the earliest of each kind in each DAG that is [Planner.Tended], by DAG.
func (p *Planner) Concerns() (all []Concern) {
	for id, w := range p.workflows {
		if len(w.runs)+len(w.vigils) > 0 && p.Tended(id) {
			all = append(all, p.concernsOf(w)...)
		}
	}
	slices.SortFunc(all, func(a, b Concern) int {
		return cmp.Or(cmp.Compare(a.Run.DagID, b.Run.DagID), cmp.Compare(a.Kind, b.Kind),
			a.Run.RunAfter.Compare(b.Run.RunAfter), cmp.Compare(a.Run.RunID, b.Run.RunID))
	})
	firsts := all[:0]
	for _, c := range all {
		if last := len(firsts) - 1; last >= 0 && firsts[last].Run.DagID == c.Run.DagID && firsts[last].Kind == c.Kind {
			firsts[last].Others++
		} else {
			firsts = append(firsts, c)
		}
	}
	return firsts
}

// Tended reports whether a DAG is meant to be running: it is loaded, and paused by nothing but its own failures.
func (p *Planner) Tended(dagID string) bool {
	w := p.workflows[dagID]
	return w != nil && !w.Withdrawn && (!w.Paused || w.def.MaxFailedInARow > 0 && w.FailedInARow >= w.def.MaxFailedInARow)
}

func (p *Planner) concernsOf(w *workflow) (concerns []Concern) {
	for _, r := range w.runs {
		if !r.Warned.Blocked {
			continue
		}
		if block := p.block(r); block != nil {
			concerns = append(concerns, Concern{Kind: dag.Blocked, Run: r.Run, Block: block})
		}
	}
	for _, v := range w.vigils {
		if c, ok := v.concern(); ok {
			concerns = append(concerns, c)
		}
	}
	return concerns
}

// concern is the first deadline of an unfinished run that is still unmet, among those missed or else those at risk.
func (v *vigil) concern() (_ Concern, ok bool) {
	record := v.Run
	if v.live != nil {
		record = v.live.Run
	}
	if record.State.Finished() || len(v.Missed) == 0 && !record.Warned.AtRisk {
		return Concern{}, false
	}
	for _, d := range v.workflow.deadlines(&record) {
		if v.live != nil && d.TaskID != "" && len(v.unmet(d.TaskID, time.Time{})) == 0 {
			continue
		}
		if slices.Contains(v.Missed, d.Goal) {
			return Concern{Kind: dag.Late, Run: record, TaskID: d.TaskID, Deadline: d.at}, true
		} else if len(v.Missed) == 0 {
			return Concern{Kind: dag.AtRisk, Run: record, TaskID: d.TaskID, Deadline: d.at}, true
		}
	}
	return Concern{}, false
}
