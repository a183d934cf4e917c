package store

import (
	"context"
	"fmt"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/timetable"
)

const (
	backfillNames   = `dag_id, options, paused, total, reached, skipped, first_date, created_at, completed_at, cancelled`
	selectBackfills = `SELECT id, ` + backfillNames + ` FROM backfill `
	dateNames       = `logical_date, interval_start, interval_end, run_after`

	// keptBackfills is how many of a DAG's are remembered.
	keptBackfills = 100
)

func backfillColumns(b *dag.Backfill) []any {
	return []any{
		&b.ID, &b.DagID, asJSON{&b.BackfillOptions}, &b.Paused, &b.Total, &b.Reached, &b.Skipped, micros{&b.First},
		micros{&b.CreatedAt}, micros{&b.CompletedAt}, &b.Cancelled,
	}
}

func dateColumns(r *timetable.Run) []any {
	return []any{micros{&r.LogicalDate}, micros{&r.Start}, micros{&r.End}, micros{&r.RunAfter}}
}

// AddBackfill records a new backfill with its dates in the order that it takes them, and returns its id.
func (tx *Tx) AddBackfill(b dag.Backfill, dates []timetable.Run) int64 {
	tx.exec(`DELETE FROM backfill WHERE dag_id = ?1 AND id NOT IN (SELECT id FROM backfill WHERE dag_id = ?1 ORDER BY id DESC LIMIT ?2)`,
		b.DagID, keptBackfills-1)
	tx.exec(`INSERT INTO backfill (`+backfillNames+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, backfillColumns(&b)[1:]...)
	id, err := first(list(tx.ctx, tx.statements, oneColumn[int64], `SELECT id FROM backfill ORDER BY id DESC LIMIT 1`))
	if tx.Fail(err); id == nil {
		return 0
	}
	for position := range dates {
		tx.exec(`INSERT INTO backfill_date (`+dateNames+`, backfill_id, position) VALUES (?, ?, ?, ?, ?, ?)`,
			append(dateColumns(&dates[position]), *id, position)...)
	}
	return *id
}

func (tx *Tx) saveBackfills(backfills []dag.Backfill) {
	for _, b := range backfills {
		tx.exec(`UPDATE backfill SET paused = ?, reached = ?, skipped = ?, completed_at = ?, cancelled = ? WHERE id = ?`,
			b.Paused, b.Reached, b.Skipped, micros{&b.CompletedAt}, b.Cancelled, b.ID)
		if !b.CompletedAt.IsZero() {
			tx.exec(`DELETE FROM backfill_date WHERE backfill_id = ?`, b.ID)
		}
	}
}

func (r Reader) openBackfills(ctx context.Context) ([]dag.Backfill, error) {
	return list(ctx, r.statements, backfillColumns, selectBackfills+`WHERE completed_at IS NULL ORDER BY id`)
}

// Backfills lists those of the given DAGs, or else all, the latest first.
func (r Reader) Backfills(ctx context.Context, dagIDs ...string) ([]dag.Backfill, error) {
	var w where
	among(&w, "dag_id", dagIDs)
	return list(ctx, r.statements, backfillColumns, selectBackfills+w.sql()+` ORDER BY id DESC`, w.args...)
}

// Backfill returns one, or nil.
func (r Reader) Backfill(ctx context.Context, id int64) (*dag.Backfill, error) {
	return first(list(ctx, r.statements, backfillColumns, selectBackfills+`WHERE id = ?`, id))
}

// BackfillRuns counts a backfill's runs by state.
func (r Reader) BackfillRuns(ctx context.Context, id int64) (map[dag.RunState]int, error) {
	type tally struct {
		state dag.RunState
		runs  int
	}
	tallies, err := list(ctx, r.statements, func(t *tally) []any { return []any{&t.state, &t.runs} },
		`SELECT state, count(*) FROM run WHERE backfill_id = ? AND backfill_id <> 0 GROUP BY state`, id)
	counts := map[dag.RunState]int{}
	for _, t := range tallies {
		counts[t.state] = t.runs
	}
	return counts, err
}

// ActiveBackfillRuns lists a backfill's unfinished runs, the earliest first.
func (r Reader) ActiveBackfillRuns(ctx context.Context, id int64) ([]dag.Run, error) {
	return list(ctx, r.statements, runColumns,
		selectRuns+`WHERE backfill_id = ? AND backfill_id <> 0 AND state IN ('queued', 'running') ORDER BY logical_date`, id)
}

// BackfillDate answers the planner's question.
func (r Reader) BackfillDate(ctx context.Context, q plan.BackfillQuestion) (plan.BackfillDate, error) {
	dates, err := first(list(ctx, r.statements, dateColumns,
		`SELECT `+dateNames+` FROM backfill_date WHERE backfill_id = ? AND position = ?`, q.ID, q.Position))
	if err != nil {
		return plan.BackfillDate{}, err
	} else if dates == nil {
		return plan.BackfillDate{}, fmt.Errorf("backfill %d has no date at position %d", q.ID, q.Position)
	}
	date, err := r.Standing(ctx, dag.RunKey{DagID: q.DagID, RunID: plan.BackfillRunID(q.Dialect, *dates)}, *dates)
	if date.Existing != nil {
		date.Existing, err = r.Records(ctx, date.Existing.Run.RunKey)
	}
	return date, err
}

// Standing says what the history has in the place of a backfill's run. It reads no instances.
func (r Reader) Standing(ctx context.Context, key dag.RunKey, dates timetable.Run) (date plan.BackfillDate, err error) {
	date.Run = dates
	rival, err := r.Rival(ctx, key, dates.LogicalDate)
	if rival != nil {
		date.Existing = &plan.Records{Run: *rival}
	} else if err == nil {
		date.Cleaned, err = r.WasCleaned(ctx, dag.RunKey{DagID: key.DagID}, dates.LogicalDate)
	}
	return date, err
}
