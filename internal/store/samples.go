package store

import (
	"context"
	"errors"

	"github.com/baram-project/baram/internal/dag"
)

// Samples lists the instances that succeeded in a DAG's latest runs. Of each it reads only the DAG, the task, the times and the length.
func (r Reader) Samples(ctx context.Context, dagID string) ([]dag.Instance, error) {
	const runs, indexes = 20, 50
	return list(ctx, r.statements, func(in *dag.Instance) []any {
		return []any{&in.DagID, &in.TaskID, micros{&in.StartedAt}, micros{&in.EndedAt}, &in.Length}
	}, `SELECT dag_id, task_id, started_at, ended_at, length FROM task_instance
		WHERE dag_id = ?1 AND state = 'success' AND try > 0 AND map_index < ?3
		AND run_id IN (SELECT run_id FROM run WHERE dag_id = ?1 AND started_at IS NOT NULL ORDER BY run_after DESC LIMIT ?2)`, dagID, runs, indexes)
}

// Samples is [Reader.Samples] for some DAGs, from the database at a location, which it leaves as it is.
func Samples(ctx context.Context, location string, dagIDs []string) (samples []dag.Instance, err error) {
	s, err := peek(ctx, location, Options{})
	if s == nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for _, id := range dagIDs {
		more, err := s.Samples(ctx, id)
		if err != nil {
			return nil, err
		}
		samples = append(samples, more...)
	}
	return samples, nil
}
