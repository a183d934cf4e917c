package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// publish records a task's asset events, and counts them for the DAGs that
// are scheduled on them. As in Airflow, a paused DAG misses them.
func (p *Planner) publish(source *instance, events []dag.AssetEvent) {
	for _, e := range events {
		e.At, e.Source = p.tick(), source.InstanceKey
		p.next.Events = append(p.next.Events, e)
		for _, id := range slices.Sorted(maps.Keys(p.consumers)) {
			w := p.consumers[id]
			for asset := range w.def.Assets.Assets {
				if asset.Matches(e) && !w.Paused {
					w.Updates.Note(asset, e, source.run.Interval)
					p.changedWorkflows.add(w)
					p.workflowsToCheck.add(w)
				}
			}
		}
	}
}

// whyNoAssetRun returns what keeps a DAG's assets from starting a run.
func (p *Planner) whyNoAssetRun(w *workflow) Reason {
	if reason := p.held(w); reason.Kind != "" {
		return reason
	}
	if w.def.Assets.Holds(w.Updates.Assets) {
		return w.whyFull()
	}
	var missing []string
	for asset := range w.def.Assets.Assets {
		if !slices.Contains(w.Updates.Assets, asset) {
			missing = append(missing, asset.String())
		}
	}
	return Reason{Kind: AssetsPending, Detail: strings.Join(missing, ", ")}
}

// createAssetRun makes one run of all the updates so far.
func (p *Planner) createAssetRun(w *workflow) {
	record := dag.Run{Type: dag.AssetRun, RunAfter: p.tick(), Cause: w.Updates}
	if w.def.Dialect == dag.Airflow2 {
		record.Type, record.LogicalDate = dag.DatasetRun, record.RunAfter
		record.Start, record.End = cmp.Or(w.Updates.Interval.Start, p.now), cmp.Or(w.Updates.Interval.End, p.now)
	}
	record.RunKey = dag.RunKey{DagID: w.DagID, RunID: dag.RunID(record.Type, record.RunAfter)}
	w.Updates = dag.Updates{}
	p.changedWorkflows.add(w)
	p.createRun(w, record)
}
