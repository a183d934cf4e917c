package plan

import (
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// looksBack reports whether a task is a sensor that may wait for an earlier run of its own DAG.
func (w *workflow) looksBack(t *dag.Task) bool {
	if t.Traits.Sensor == nil || t.Traits.Sensor.External == nil {
		return false
	}
	external := t.Traits.Sensor.External
	return external.DagID == w.DagID && (external.Delta > 0 || external.Computed)
}

// waitsOnlyForEarlier reports whether all that is under way in a run is sensors that look back.
func (r *run) waitsOnlyForEarlier() bool {
	sensors := 0
	for _, n := range r.nodes {
		if !r.workflow.looksBack(n.task) {
			continue
		}
		for in := range n.instances {
			if in.State != dag.NoState && !in.State.Finished() {
				sensors++
			}
		}
	}
	return sensors == r.moving
}

// askForWay has the runs that may wait for a queued one see whether they hold it up.
func (p *Planner) askForWay(queued *run) {
	w := queued.workflow
	if queued.lane.running < queued.maxActiveRuns() || !w.asksPast && !slices.ContainsFunc(w.def.Tasks, w.looksBack) {
		return
	}
	var running []*run
	for _, r := range w.runs {
		if r.State == dag.RunRunning && compareRuns(queued, r) < 0 {
			running = append(running, r)
		}
	}
	slices.SortFunc(running, compareRuns)
	for _, r := range running {
		p.runsToCheck.add(r)
	}
}
