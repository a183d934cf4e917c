package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

const (
	runNames = `dag_id, run_id, run_type, state, logical_date, interval_start, interval_end, run_after,
		conf, version, queued_at, started_at, ended_at, ending`
	selectRuns = `SELECT ` + runNames + ` FROM run `
	putRun     = `INSERT INTO run (` + runNames + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (dag_id, run_id) DO UPDATE SET state = excluded.state, version = excluded.version,
			started_at = excluded.started_at, ended_at = excluded.ended_at, ending = excluded.ending`
)

func runColumns(r *dag.Run) []any {
	return []any{
		&r.DagID, &r.RunID, &r.Type, &r.State, micros{&r.LogicalDate}, micros{&r.Start}, micros{&r.End}, micros{&r.RunAfter},
		rawJSON{&r.Conf}, &r.Version, micros{&r.QueuedAt}, micros{&r.StartedAt}, micros{&r.EndedAt}, &r.Ending,
	}
}

// Run returns a run, or nil.
func (r Reader) Run(ctx context.Context, key dag.RunKey) (*dag.Run, error) {
	return first(list(ctx, r.statements, runColumns, selectRuns+`WHERE dag_id = ? AND run_id = ?`, key.DagID, key.RunID))
}

// Rival returns a run that has this id or this logical date, or nil.
func (r Reader) Rival(ctx context.Context, key dag.RunKey, logical time.Time) (*dag.Run, error) {
	return first(list(ctx, r.statements, runColumns,
		selectRuns+`WHERE dag_id = ?1 AND run_id = ?2 UNION ALL `+selectRuns+`WHERE dag_id = ?1 AND logical_date = ?3`,
		key.DagID, key.RunID, micros{&logical}))
}

// RunFilter chooses runs of a DAG. A zero field matches all.
type RunFilter struct {
	DagID string       `json:"dag_id"`
	State dag.RunState `json:"state,omitzero"`
	// From and To bound the logical date, or run_after where there is none. Both are included.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Runs lists runs, the latest first.
func (r Reader) Runs(ctx context.Context, f RunFilter) ([]dag.Run, error) {
	return list(ctx, r.statements, runColumns, selectRuns+`
		WHERE dag_id = ?1 AND ?2 IN ('', state)
			AND (?3 IS NULL OR coalesce(logical_date, run_after) >= ?3)
			AND (?4 IS NULL OR coalesce(logical_date, run_after) <= ?4)
		ORDER BY coalesce(logical_date, run_after) DESC, run_id DESC`,
		f.DagID, f.State, micros{&f.From}, micros{&f.To})
}

// Previous returns the latest run before a logical date, or nil. An empty state or type matches all.
func (r Reader) Previous(ctx context.Context, dagID string, before time.Time, state dag.RunState, kind dag.RunType) (*dag.Run, error) {
	return first(list(ctx, r.statements, runColumns, selectRuns+`
		WHERE dag_id = ? AND logical_date < ? AND ? IN ('', state) AND ? IN ('', run_type)
		ORDER BY logical_date DESC LIMIT 1`, dagID, micros{&before}, state, kind))
}

// Past answers the planner's question.
func (r Reader) Past(ctx context.Context, q plan.PastQuestion) (past plan.Past, err error) {
	var kind dag.RunType
	if q.ScheduledOnly {
		kind = dag.ScheduledRun
	}
	if past.Run, err = r.Previous(ctx, q.DagID, q.Before, "", kind); past.Run == nil {
		return past, err
	}
	instances, err := r.Instances(ctx, past.Run.RunKey)
	if err != nil {
		return past, err
	}
	past.States = make(map[string]dag.TaskState, len(instances))
	for _, in := range instances {
		past.States[in.TaskID] = in.State
	}
	for _, id := range q.Tasks {
		if _, present := past.States[id]; present {
			continue
		}
		older, err := list(ctx, r.statements, oneColumn[string], `
			SELECT task_id FROM run JOIN task_instance USING (dag_id, run_id)
			WHERE dag_id = ? AND logical_date < ? AND task_id = ? LIMIT 1`, q.DagID, micros{&q.Before}, id)
		if err != nil {
			return past, err
		}
		past.Older = append(past.Older, older...)
	}
	return past, nil
}
