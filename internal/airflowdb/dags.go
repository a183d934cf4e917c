package airflowdb

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// DAG is a DAG as Airflow knows it.
type DAG struct {
	ID string
	// Scheduled is true if it is not paused, and Airflow still has its file.
	Scheduled bool
	// Dormant is true if it is not paused, but Airflow has lost its file or cannot load it.
	Dormant bool
	SubDAG  bool
	Runs    int
}

// DAGs lists them by id, with those of which only runs are left.
func (db *DB) DAGs(ctx context.Context) ([]DAG, error) {
	byID := map[string]DAG{}
	var d DAG
	var paused, stale bool
	var active *bool
	err := db.each(ctx, `SELECT d.dag_id, d.is_paused, `+db.optional("d", "dag.is_stale")+`, `+db.optional("d", "dag.is_active")+`, `+
		db.optional("d", "dag.is_subdag")+` FROM dag d`, nil, []any{&d.ID, orZero(&paused), orZero(&stale), &active, orZero(&d.SubDAG)}, func() error {
		d.Scheduled = !paused && !stale && (active == nil || *active)
		d.Dormant = !paused && !d.Scheduled
		byID[d.ID] = d
		return nil
	})
	if err != nil {
		return nil, err
	}
	var id string
	var runs int
	err = db.each(ctx, `SELECT dag_id, count(*) FROM dag_run GROUP BY dag_id`, nil, []any{&id, &runs}, func() error {
		known := byID[id]
		known.ID, known.Runs = id, runs
		byID[id] = known
		return nil
	})
	return slices.SortedFunc(maps.Values(byID), func(a, b DAG) int { return cmp.Compare(a.ID, b.ID) }), err
}

// Position is the interval from which Airflow would work out a DAG's next run: that of
// its latest scheduled or backfilled one. It is zero if there has been none.
func (db *DB) Position(ctx context.Context, dagID string) (dag.Interval, error) {
	var latest dag.Run
	err := db.each(ctx, `SELECT logical_date, data_interval_start, data_interval_end FROM dag_run
		WHERE dag_id = ? AND run_type IN ('scheduled', 'backfill') AND logical_date IS NOT NULL ORDER BY logical_date DESC LIMIT 1`,
		[]any{dagID}, []any{utc{&latest.LogicalDate}, utc{&latest.Start}, utc{&latest.End}}, nil)
	return intervalOf(latest), err
}

// intervalOf makes one up for a run from before Airflow 2.2, which has none. From there a
// timetable at worst arrives at the same run again, which is then found to exist.
func intervalOf(r dag.Run) dag.Interval {
	if r.Start.IsZero() || r.End.IsZero() {
		return dag.Interval{Start: r.LogicalDate, End: r.LogicalDate}
	}
	return r.Interval
}
