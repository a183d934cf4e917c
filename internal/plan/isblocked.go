package plan

import "github.com/baram-project/baram/internal/dag"

// IsBlocked reports whether nothing in a running run can happen until a person acts, there or in an earlier run.
func (p *Planner) IsBlocked(key dag.RunKey) bool {
	w := p.workflows[key.DagID]
	if w == nil {
		return false
	}
	r := w.runs[key.RunID]
	return r != nil && r.State == dag.RunRunning && p.heldRun(r).Kind == "" && (p.block(r) != nil || r.moving == 0 && r.isStalled())
}
