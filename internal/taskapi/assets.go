package taskapi

import (
	"slices"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

func (c call) triggeringEvents(key dag.RunKey) (any, error) {
	all := []dag.AssetEvent{}
	run, err := c.Store.Run(c.ctx, key)
	if run == nil {
		return all, err
	}
	for _, asset := range run.Cause.Assets {
		events, err := c.Store.Events(c.ctx, store.EventFilter{Asset: asset, After: run.Cause.Since, Before: run.RunAfter})
		if err != nil {
			return nil, err
		}
		all = append(all, events...)
	}
	// No two events have the same time, and one may have matched both an asset and an alias.
	slices.SortFunc(all, func(a, b dag.AssetEvent) int { return a.At.Compare(b.At) })
	return slices.CompactFunc(all, func(a, b dag.AssetEvent) bool { return a.At.Equal(b.At) }), nil
}

// findAsset completes a reference from the DAGs that declare the asset, or else from its latest event.
func (c call) findAsset(args struct{ Asset dag.Asset }) (any, error) {
	var summaries []plan.Summary
	err := c.Scheduler.Do(c.ctx, func(p *plan.Planner, _ *store.Tx) error {
		summaries = p.Summaries()
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, s := range summaries {
		var declared []dag.Asset
		if s.Assets != nil {
			declared = slices.Collect(s.Assets.Assets)
		}
		for _, t := range s.Tasks {
			declared = append(declared, t.Outlets...)
		}
		for _, a := range declared {
			if !s.Withdrawn && a.Name != "" && a.URI != "" && args.Asset.Matches(dag.AssetEvent{Name: a.Name, URI: a.URI}) {
				return a, nil
			}
		}
	}
	events, err := c.Store.Events(c.ctx, store.EventFilter{Asset: args.Asset, Limit: 1, Descending: true})
	if len(events) == 0 {
		return nil, err
	}
	return dag.Asset{Name: events[0].Name, URI: events[0].URI}, nil
}
