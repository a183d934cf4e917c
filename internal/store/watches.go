package store

import (
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Watch keeps the watched runs from being cleaned until the watcher has finished,
// and returns the dates or ids of those that have been cleaned already.
// With no watcher it only looks.
func (tx *Tx) Watch(watcher dag.RunKey, watch dag.Watch) (cleaned []string) {
	one := func(name, runID string, date time.Time) {
		key := dag.RunKey{DagID: watch.DagID, RunID: runID}
		if watcher.DagID != "" {
			tx.exec(`INSERT INTO watch (dag_id, run_id, watched_dag_id, watched_run_id, watched_date) VALUES (?, ?, ?, ?, coalesce(CAST(? AS BIGINT), 0))
				ON CONFLICT DO NOTHING`, watcher.DagID, watcher.RunID, key.DagID, key.RunID, micros{&date})
		}
		gone, err := tx.WasCleaned(tx.ctx, key, date)
		if tx.Fail(err); !gone {
			return
		}
		again, err := tx.Rival(tx.ctx, key, date)
		if tx.Fail(err); again == nil {
			cleaned = append(cleaned, name)
		}
	}
	for _, date := range watch.LogicalDates {
		one(date.UTC().Format(time.RFC3339Nano), "", date)
	}
	for _, id := range watch.RunIDs {
		one(id, id, dateInID(id))
	}
	return cleaned
}

// dateInID is the date that a run was named after, or zero.
func dateInID(runID string) time.Time {
	_, text, _ := strings.Cut(runID, "__")
	date, _ := time.Parse(time.RFC3339, text)
	return date
}
