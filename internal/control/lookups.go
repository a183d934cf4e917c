package control

import (
	"context"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/plan"
)

// Commands that look DAGs up for a list of other things, within the caller's scope.
var (
	// MatchDAGs gives the DAG with an id or, if there is none, those that have the text in theirs. It never gives nil.
	MatchDAGs = define("dags/ids/find", (*Service).matchDAGs)
	// GetZones gives the time zones of those of some DAGs that are loaded.
	GetZones = define("dags/zones/get", (*Service).getZones)
	// ListTimedDAGs gives those of some DAGs, or with nil of all, that have had deadlines.
	ListTimedDAGs = define("misses/dags/list", (*Service).listTimedDAGs)
	// ListPoolTasks lists the tasks of the loaded DAGs that run in a pool.
	ListPoolTasks = define("pools/tasks/list", (*Service).listPoolTasks)
)

func (s *Service) matchDAGs(ctx context.Context, text string) ([]string, error) {
	ids, err := s.Store.DagIDs(ctx)
	matches, part := []string{}, strings.ToLower(text)
	for _, id := range access.Within(ctx, ids, func(id string) string { return id }) {
		if strings.Contains(strings.ToLower(id), part) {
			matches = append(matches, id)
		}
	}
	if slices.Contains(matches, text) {
		return []string{text}, err
	}
	return matches, err
}

func (s *Service) getZones(ctx context.Context, dagIDs []string) (map[string]string, error) {
	zones := map[string]string{}
	err := s.look(ctx, func(p *plan.Planner) error {
		for _, id := range access.Within(ctx, dagIDs, func(id string) string { return id }) {
			if def, _, _ := p.Outlook(id); def.DAG != nil {
				zones[id] = def.Timezone
			}
		}
		return nil
	})
	return zones, err
}

func (s *Service) listTimedDAGs(ctx context.Context, among []string) ([]string, error) {
	timed, err := s.Store.TimedDAGs(ctx)
	slices.Sort(among)
	return slices.DeleteFunc(timed, func(id string) bool {
		_, isAmong := slices.BinarySearch(among, id)
		return among != nil && !isAmong || !access.ScopeOf(ctx).Allows(id)
	}), err
}

func (s *Service) listPoolTasks(ctx context.Context, pool string) (tasks []TaskRef, _ error) {
	summaries, err := s.summaries(ctx)
	for _, d := range summaries {
		for _, t := range d.Tasks {
			if t.Pool == pool && !d.Withdrawn {
				tasks = append(tasks, TaskRef{d.DagID, t.ID})
			}
		}
	}
	return tasks, err
}
