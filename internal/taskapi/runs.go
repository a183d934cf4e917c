package taskapi

import (
	"cmp"
	"errors"
	"slices"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

type previousArgs struct {
	dag.RunKey
	State dag.RunState
}

func (c call) previousRun(args previousArgs) (any, error) {
	run, err := c.Store.Run(c.ctx, args.RunKey)
	if run == nil {
		return nil, err
	}
	return c.Store.Previous(c.ctx, run.DagID, cmp.Or(run.LogicalDate, run.RunAfter), args.State)
}

type instancesArgs struct {
	dag.RunKey
	TaskIDs []string `json:"task_ids"`
}

func (c call) listInstances(args instancesArgs) (any, error) {
	return c.Store.Instances(c.ctx, args.RunKey, args.TaskIDs...)
}

type triggerArgs struct {
	plan.Trigger
	Reset bool
}

func (c call) triggerRun(args triggerArgs) (any, error) {
	if string(args.Conf) == "null" {
		args.Conf = nil
	}
	run, err := c.Scheduler.Trigger(c.ctx, args.Trigger, args.Reset)
	if duplicate, ok := errors.AsType[*plan.DuplicateRunError](err); ok {
		return map[string]any{"exists": duplicate.Existing}, nil
	}
	if unknown, ok := errors.AsType[*plan.UnknownDAGError](err); ok {
		return map[string]any{"unknown": unknown.Error()}, nil
	}
	return map[string]any{"run": run}, err
}

func (c call) getDAG(args dag.RunKey) (any, error) {
	var summary plan.Summary
	err := c.Scheduler.Do(c.ctx, func(p *plan.Planner, _ *store.Tx) error {
		summary, _ = p.Summary(args.DagID) // an unknown DAG is null
		return nil
	})
	if summary.DAG == nil {
		return nil, err
	}
	parents := map[string]string{}
	ids, groups := []string{}, map[string][]string{}
	for _, g := range summary.Groups {
		parents[g.ID], groups[g.ID] = g.Parent, []string{}
	}
	for _, t := range summary.Tasks {
		ids = append(ids, t.ID)
		for group, depth := t.Group, 0; group != "" && depth < len(parents); group, depth = parents[group], depth+1 {
			groups[group] = append(groups[group], t.ID)
		}
	}
	return map[string]any{
		"dag_id": summary.DagID, "is_paused": summary.Paused, "is_loaded": !summary.Withdrawn, "fileloc": summary.File,
		"task_ids": ids, "groups": groups,
	}, nil
}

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
