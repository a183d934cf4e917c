package taskapi

import (
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/discover"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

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

type filesArgs struct {
	Folder   string
	SafeMode bool `json:"safe_mode"`
}

func (c call) listFiles(args filesArgs) (any, error) {
	found, _, err := discover.New(args.Folder, discover.Options{SafeMode: args.SafeMode, IgnoreSyntax: c.IgnoreSyntax}).Scan()
	paths := []string{}
	for _, f := range found {
		if f.Candidate {
			paths = append(paths, f.Path)
		}
	}
	return paths, err
}
