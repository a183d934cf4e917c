package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Stint is the time that one attempt spent on a try.
type Stint struct {
	TaskID    string    `json:"task_id"`
	MapIndex  int       `json:"map_index"`
	Try       int       `json:"try_number"`
	StartedAt time.Time `json:"start_date"`
	EndedAt   time.Time `json:"end_date,omitzero"`
	// Outcome is the state that it left its instance in, and none while it runs.
	Outcome dag.TaskState `json:"outcome"`
}

// Stints lists those of a run, by instance and then by time.
func (r Reader) Stints(ctx context.Context, run dag.RunKey) ([]Stint, error) {
	return list(ctx, r.statements, func(s *Stint) []any {
		return []any{&s.TaskID, &s.MapIndex, &s.Try, micros{&s.StartedAt}, micros{&s.EndedAt}, &s.Outcome}
	}, `SELECT task_id, map_index, try, started_at, ended_at, outcome FROM attempt
		WHERE dag_id = ? AND run_id = ? AND callback = '' AND started_at IS NOT NULL ORDER BY task_id, map_index, started_at`, run.DagID, run.RunID)
}

// TaskTime is when a task worked in a run: from the first start of its instances' last tries to their last end.
type TaskTime struct {
	RunID     string    `json:"run_id"`
	TaskID    string    `json:"task_id"`
	StartedAt time.Time `json:"start_date"`
	EndedAt   time.Time `json:"end_date"`
	Failures  int       `json:"failures,omitzero"`
	Retries   int       `json:"retries,omitzero"`
}

// TaskTimes counts only the instances that ran and have succeeded or failed.
func (r Reader) TaskTimes(ctx context.Context, dagID string, runIDs []string) ([]TaskTime, error) {
	var w where
	w.and(`dag_id = ? AND try > 0 AND started_at IS NOT NULL AND ended_at IS NOT NULL AND state IN ('success', 'failed')`, dagID)
	among(&w, "run_id", runIDs)
	return list(ctx, r.statements, func(t *TaskTime) []any {
		return []any{&t.RunID, &t.TaskID, micros{&t.StartedAt}, micros{&t.EndedAt}, &t.Failures, &t.Retries}
	}, `SELECT run_id, task_id, min(started_at), max(ended_at), count(CASE WHEN state = 'failed' THEN 1 END), max(CASE WHEN try > tries_before THEN try - tries_before - 1 ELSE 0 END)
		FROM task_instance INDEXED BY sqlite_autoindex_task_instance_1 `+w.sql()+` GROUP BY run_id, task_id`, w.args...)
}
