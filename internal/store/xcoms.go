package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// XComFilter chooses XComs of a run. An empty Key or a nil list matches all.
type XComFilter struct {
	dag.RunKey
	Key        string   `json:"key"`
	TaskIDs    []string `json:"task_ids"`
	MapIndexes []int    `json:"map_indexes"`
	// PriorDates adds the runs with an earlier logical date.
	PriorDates bool `json:"include_prior_dates"`
}

// XComs lists XComs from the latest run first, then the latest written first.
func (r Reader) XComs(ctx context.Context, f XComFilter) ([]dag.XCom, error) {
	// Each combination is a query of its own, so that each can use the primary key.
	runs, tasks := `run_id = ?2`, `?3 = 'null'`
	if f.PriorDates {
		runs = `(run_id = ?2 OR logical_date < (SELECT logical_date FROM run WHERE dag_id = ?1 AND run_id = ?2))`
	}
	if f.TaskIDs != nil {
		tasks = `task_id IN (SELECT value FROM json_each(?3))`
	}
	return list(ctx, r.statements,
		func(x *dag.XCom) []any { return keyColumns(&x.InstanceKey, &x.Key, rawJSON{&x.Value}) },
		`SELECT `+keyNames+`, key, value FROM run JOIN xcom USING (dag_id, run_id)
		WHERE dag_id = ?1 AND `+runs+` AND `+tasks+` AND ?4 IN ('', key)
			AND (?5 = 'null' OR map_index IN (SELECT value FROM json_each(?5)))
		ORDER BY logical_date DESC, written_at DESC`,
		f.DagID, f.RunID, asJSON{f.TaskIDs}, f.Key, asJSON{f.MapIndexes})
}

// SetXCom writes or replaces an XCom.
func (tx *Tx) SetXCom(x dag.XCom, at time.Time) {
	tx.exec(`INSERT OR REPLACE INTO xcom (`+keyNames+`, key, written_at, value) VALUES (?, ?, ?, ?, ?, ?, coalesce(?, 'null'))`,
		keyColumns(&x.InstanceKey, x.Key, micros{&at}, rawJSON{&x.Value})...)
}

// DeleteXComs deletes an instance's XCom with that key, or all of them if key is empty.
func (tx *Tx) DeleteXComs(of dag.InstanceKey, key string) {
	tx.exec(`DELETE FROM xcom WHERE `+keyIs+` AND ? IN ('', key)`, keyColumns(&of, key)...)
}
