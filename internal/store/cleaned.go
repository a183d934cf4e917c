package store

import (
	"context"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

// What is remembered of cleaned runs: enough to answer the planner as if they were there.

// rangeHolds asks whether a row of cleaned_range of the DAG ?1 holds the date ?2.
const rangeHolds = `dag_id = ?1 AND manual IN (false, true) AND last_date >= ?2 AND first_date <= ?2 AND (?2 - first_date) % step = 0`

// CleanRun deletes a finished run, and records that there was one. Its other
// rows are left to [Tx.DeleteLeftovers].
func (tx *Tx) CleanRun(run dag.Run) {
	namedAfter := func(t time.Time) bool { return run.RunID == dag.RunID(run.Type, t) }
	if !namedAfter(run.LogicalDate) && !namedAfter(run.RunAfter) && !namedAfter(run.RunAfter.Truncate(time.Second)) {
		tx.exec(`INSERT INTO cleaned_id (dag_id, run_id) VALUES (?, ?) ON CONFLICT DO NOTHING`, run.DagID, run.RunID)
	}
	if !run.LogicalDate.IsZero() {
		tx.recordDate(run)
		tx.recordTasks(run)
	}
	tx.discard(run.RunKey)
}

// recordDate extends the range that ends before the run's date if that keeps its step, and else starts one.
func (tx *Tx) recordDate(run dag.Run) {
	args := []any{run.DagID, micros{&run.LogicalDate}, run.Type == dag.ManualRun}
	known, err := tx.exists(tx.ctx, `cleaned_range WHERE `+rangeHolds+` AND manual = ?3`, args...)
	if tx.Fail(err); known {
		return
	}
	extended := tx.change(`UPDATE cleaned_range SET step = ?2 - last_date, last_date = ?2
		WHERE dag_id = ?1 AND manual = ?3 AND (first_date = last_date OR last_date + step = ?2)
		AND last_date = (SELECT max(last_date) FROM cleaned_range WHERE dag_id = ?1 AND manual = ?3 AND last_date < ?2)`, args...)
	if extended == 0 {
		tx.exec(`INSERT INTO cleaned_range (dag_id, manual, first_date, last_date, step) VALUES (?1, ?3, ?2, ?2, 1)`, args...)
	}
}

// recordTasks hops from one task id to the next, past the instances of a mapped task.
func (tx *Tx) recordTasks(run dag.Run) {
	tx.exec(`WITH RECURSIVE task (id) AS (
			SELECT min(task_id) FROM task_instance WHERE `+runIs+`
			UNION ALL SELECT (SELECT min(task_id) FROM task_instance WHERE `+runIs+` AND task_id > id) FROM task WHERE id IS NOT NULL)
		INSERT INTO cleaned_task (dag_id, task_id, first_date) SELECT ?1, id, ?3 FROM task WHERE id IS NOT NULL
		ON CONFLICT (dag_id, task_id) DO UPDATE SET first_date = ?3 WHERE cleaned_task.first_date > ?3`,
		run.DagID, run.RunID, micros{&run.LogicalDate})
}

// WasCleaned reports whether a run with this id or this logical date has been cleaned.
// Either may be left out. A newer run may have taken its place since.
func (r Reader) WasCleaned(ctx context.Context, key dag.RunKey, logical time.Time) (bool, error) {
	return r.exists(ctx, `cleaned_range WHERE `+rangeHolds+` UNION ALL SELECT 1 FROM cleaned_id WHERE dag_id = ?1 AND run_id = ?3`,
		key.DagID, micros{&logical}, key.RunID)
}

// CleanedRange spans the logical dates of a DAG's cleaned runs.
type CleanedRange struct {
	DagID string    `json:"dag_id"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Runs  int       `json:"runs"`
}

// CleanedRanges lists them by DAG: those of the given DAGs, or else all.
func (r Reader) CleanedRanges(ctx context.Context, dagIDs ...string) ([]CleanedRange, error) {
	var w where
	among(&w, "dag_id", dagIDs)
	return list(ctx, r.statements, func(c *CleanedRange) []any { return []any{&c.DagID, micros{&c.From}, micros{&c.To}, &c.Runs} },
		`SELECT dag_id, min(first_date), max(last_date), sum((last_date - first_date) / step + 1)
		FROM cleaned_range `+w.sql()+` GROUP BY dag_id ORDER BY dag_id`, w.args...)
}

// AmendPast corrects the answer of [Reader.Past] for the runs that have been cleaned.
//
// The previous run of one that is to come is never cleaned. But someone may clear or backfill
// an old date, which then has none: an even older run that happens to be left must not stand in.
func (r Reader) AmendPast(ctx context.Context, q plan.PastQuestion, past plan.Past) (plan.Past, error) {
	if past.Run == nil {
		return past, nil
	}
	cleaned, err := r.exists(ctx, `cleaned_range WHERE dag_id = ?1 AND manual IN (false, ?4) AND last_date > ?2 AND first_date < ?3
		AND first_date + (?3 - 1 - first_date) / step * step > ?2`, q.DagID, micros{&past.Run.LogicalDate}, micros{&q.Before}, !q.ScheduledOnly)
	if cleaned || err != nil {
		return plan.Past{}, err
	}
	for _, id := range q.Tasks {
		if _, present := past.States[id]; present || slices.Contains(past.Older, id) {
			continue
		}
		older, err := r.exists(ctx, `cleaned_task WHERE dag_id = ? AND task_id = ? AND first_date < ?`, q.DagID, id, micros{&q.Before})
		if err != nil {
			return past, err
		}
		if older {
			past.Older = append(past.Older, id)
		}
	}
	return past, nil
}
