package store

import (
	"context"

	"github.com/baram-project/baram/internal/dag"
)

const (
	keyNames = `dag_id, run_id, task_id, map_index`
	keyIs    = `dag_id = ? AND run_id = ? AND task_id = ? AND map_index = ?`

	instanceNames = keyNames + `, state, operator, try, tries_before, token,
		queued_at, started_at, ended_at, retry_at, error, wait, length, label`
	selectInstances = `SELECT ` + instanceNames + ` FROM task_instance `
	// An upsert, so that the tally's triggers see the old state. OR FAIL spares it a journal of its own.
	putInstance = `INSERT OR FAIL INTO task_instance (` + instanceNames + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET state = excluded.state, operator = excluded.operator, try = excluded.try, tries_before = excluded.tries_before,
			token = excluded.token, queued_at = excluded.queued_at, started_at = excluded.started_at, ended_at = excluded.ended_at,
			retry_at = excluded.retry_at, error = excluded.error, wait = excluded.wait, length = excluded.length, label = excluded.label`

	attemptNames   = keyNames + `, token, try, callback, session, started_at, ended_at, outcome, error, late`
	selectAttempts = `SELECT ` + attemptNames + ` FROM attempt `
	putAttempt     = `INSERT OR FAIL INTO attempt (` + attemptNames + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET try = excluded.try, callback = excluded.callback, session = excluded.session, started_at = excluded.started_at,
			ended_at = excluded.ended_at, outcome = excluded.outcome, error = excluded.error, late = excluded.late`
)

// keyColumns lists a key's columns, then more.
func keyColumns(k *dag.InstanceKey, more ...any) []any {
	return append([]any{&k.DagID, &k.RunID, &k.TaskID, &k.MapIndex}, more...)
}

func instanceColumns(in *dag.Instance) []any {
	return keyColumns(&in.InstanceKey, &in.State, &in.Operator, &in.Try, &in.TriesBefore, &in.Token,
		micros{&in.QueuedAt}, micros{&in.StartedAt}, micros{&in.EndedAt}, micros{&in.RetryAt}, &in.Error,
		asJSON{&in.Wait}, &in.Length, &in.Label)
}

func attemptColumns(a *dag.Attempt) []any {
	whereabouts := &struct {
		*dag.Session
		*dag.Occupancy
	}{&a.Session, &a.Occupies}
	return keyColumns(&a.Key, &a.Token, &a.Try, &a.Callback, asJSON{whereabouts},
		micros{&a.StartedAt}, micros{&a.EndedAt}, &a.Outcome, &a.Error, asJSON{&a.Late})
}

// Instances lists a run's task instances, by task id and map index: those of the given tasks, or else all.
func (r Reader) Instances(ctx context.Context, key dag.RunKey, taskIDs ...string) ([]dag.Instance, error) {
	w := inRun(key, taskIDs)
	return list(ctx, r.statements, instanceColumns, selectInstances+w.sql()+` ORDER BY task_id, map_index`, w.args...)
}

// Instance returns a task instance, or nil.
func (r Reader) Instance(ctx context.Context, key dag.InstanceKey) (*dag.Instance, error) {
	return first(list(ctx, r.statements, instanceColumns, selectInstances+`WHERE `+keyIs, keyColumns(&key)...))
}

// OpenAttempts lists the attempts that have not been seen to end.
func (r Reader) OpenAttempts(ctx context.Context) ([]dag.Attempt, error) {
	return list(ctx, r.statements, attemptColumns, selectAttempts+`WHERE ended_at IS NULL`)
}

// Outcome returns the state that an instance's latest try left it in, or none if it has had no try.
func (r Reader) Outcome(ctx context.Context, key dag.InstanceKey) (dag.TaskState, error) {
	state, err := first(list(ctx, r.statements, oneColumn[dag.TaskState],
		`SELECT outcome FROM attempt WHERE `+keyIs+` AND callback = '' ORDER BY started_at DESC LIMIT 1`, keyColumns(&key)...))
	if state == nil {
		return dag.NoState, err
	}
	return *state, nil
}

// failures has a failed instance for each task of a run that has any.
func (r Reader) failures(ctx context.Context, key dag.RunKey) ([]dag.Instance, error) {
	return list(ctx, r.statements, instanceColumns, selectInstances+`WHERE dag_id = ?1 AND run_id = ?2 AND (task_id, map_index) IN (
		SELECT task_id, min(map_index) FROM task_instance WHERE dag_id = ?1 AND run_id = ?2 AND state = 'failed' GROUP BY task_id)`,
		key.DagID, key.RunID)
}

// Attempts lists the processes that an instance's tries have had, the earliest first.
func (r Reader) Attempts(ctx context.Context, key dag.InstanceKey) ([]dag.Attempt, error) {
	return list(ctx, r.statements, attemptColumns, selectAttempts+`WHERE `+keyIs+` AND callback = '' ORDER BY try, started_at`, keyColumns(&key)...)
}
