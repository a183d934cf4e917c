package control

import (
	"context"
	"slices"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Commands that give all that a drawing of a DAG needs.
var (
	// GetPicture and GetTimeline take a key with no run's id for the latest run that has started.
	GetPicture  = define("runs/picture/get", (*Service).getPicture)
	GetTimeline = define("runs/timeline/get", (*Service).getTimeline)
	GetTrends   = define("dags/trends/get", (*Service).getTrends)
)

// Picture is a run and its DAG.
type Picture struct {
	// DAG needs linking.
	DAG *dag.DAG `json:"dag"`
	// IsOutdated says that this is the DAG as it was for the run, and that it has had another shape since.
	IsOutdated bool `json:"is_outdated"`
	// Run is nil if the DAG has none.
	Run *dag.Run `json:"run"`
	// Instances are by task and map index, and have no [dag.Wait].
	Instances []dag.Instance `json:"instances"`
	// Others are the DAG's latest runs, to choose from.
	Others []dag.Run `json:"others"`
}

func (s *Service) latestRuns(ctx context.Context, dagID string, limit int, states ...dag.RunState) (runs []dag.Run, _ error) {
	listed, err := s.Store.ListRuns(ctx, store.RunQuery{Query: store.Query{DagIDs: []string{dagID}, OrderBy: []string{"-run_after"}, Limit: limit}, States: states})
	for _, run := range listed.Items {
		run.Conf = nil // it may be large, and is not drawn
		runs = append(runs, run.Run)
	}
	return runs, err
}

// getPicture shows the DAG as it is now unless a run is named, so that an edit can be seen before it has run.
func (s *Service) getPicture(ctx context.Context, key dag.RunKey) (Picture, error) {
	return s.picture(ctx, key, key.RunID != "")
}

func (s *Service) picture(ctx context.Context, key dag.RunKey, asItWas bool) (out Picture, err error) {
	const others = 25
	if out.DAG, err = s.getDefinition(ctx, key.DagID); err != nil {
		return out, err
	}
	if out.Others, err = s.latestRuns(ctx, key.DagID, others); err != nil {
		return out, err
	}
	switch {
	case key.RunID != "":
		run, err := s.runAt(ctx, RunRef{RunKey: key})
		if err != nil {
			return out, err
		}
		out.Run = &run
	case len(out.Others) == 0:
		return out, nil
	default:
		out.Run = &out.Others[max(0, slices.IndexFunc(out.Others, func(r dag.Run) bool { return r.State != dag.RunQueued }))]
	}
	if asItWas && out.Run.State.Finished() && out.Run.Version != out.DAG.Version() {
		shape, err := s.Store.Shape(ctx, key.DagID, out.Run.Version)
		if err != nil {
			return out, err
		} else if shape != nil {
			out.DAG, out.IsOutdated = shape, true
		}
	}
	out.Instances, err = s.Store.Instances(ctx, out.Run.RunKey)
	for i := range out.Instances {
		out.Instances[i].Wait = nil // it has a token, and a trigger's arguments
	}
	return out, err
}

// Timeline is a [Picture] with every try and deadline.
type Timeline struct {
	Picture
	Stints    []store.Stint   `json:"stints"`
	Deadlines []plan.Deadline `json:"deadlines"`
}

func (s *Service) getTimeline(ctx context.Context, key dag.RunKey) (out Timeline, err error) {
	if out.Picture, err = s.picture(ctx, key, true); err != nil || out.Run == nil {
		return out, err
	}
	if out.Stints, err = s.Store.Stints(ctx, out.Run.RunKey); err != nil {
		return out, err
	}
	err = s.look(ctx, func(p *plan.Planner) error {
		out.Deadlines = p.Deadlines(out.DAG, *out.Run)
		return nil
	})
	return out, err
}

// The limits of [Trends]. A DAG with many tasks gets fewer runs than were asked for.
const (
	MaxTrendRuns   = 365
	maxTrendPoints = 25_000
)

// TrendsOf asks how long a DAG's latest finished runs took.
type TrendsOf struct {
	DagID string `json:"dag_id"`
	Runs  int    `json:"runs"`
}

// Trends are runs, the earliest first, and the times of the tasks in them.
type Trends struct {
	// DAG needs linking.
	DAG   *dag.DAG         `json:"dag"`
	Runs  []dag.Run        `json:"runs"`
	Times []store.TaskTime `json:"times"`
}

func (s *Service) getTrends(ctx context.Context, request TrendsOf) (out Trends, err error) {
	if request.Runs < 1 || request.Runs > MaxTrendRuns {
		return out, Invalid.errorf("the number of runs must be from 1 to %d", MaxTrendRuns)
	}
	if out.DAG, err = s.getDefinition(ctx, request.DagID); err != nil {
		return out, err
	}
	limit := min(request.Runs, 1+maxTrendPoints/max(1, len(out.DAG.Tasks)))
	if out.Runs, err = s.latestRuns(ctx, request.DagID, limit, dag.RunSuccess, dag.RunFailed); err != nil || len(out.Runs) == 0 {
		return out, err
	}
	slices.Reverse(out.Runs)
	ids := make([]string, len(out.Runs))
	for i, run := range out.Runs {
		ids[i] = run.RunID
	}
	out.Times, err = s.Store.TaskTimes(ctx, request.DagID, ids)
	return out, err
}
