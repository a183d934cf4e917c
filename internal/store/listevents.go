package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Event is an asset event with its id.
type Event struct {
	ID int64 `json:"id"`
	dag.AssetEvent
}

func eventColumns(e *Event) []any { return []any{&e.ID, asJSON{&e.AssetEvent}} }

// EventQuery chooses asset events. Its DagIDs are their sources.
type EventQuery struct {
	Query
	RunID    string `json:"run_id,omitzero"`
	TaskID   string `json:"task_id,omitzero"`
	MapIndex *int   `json:"map_index,omitzero"`
	At       Period `json:"timestamp"`
	// AssetIDs is nil for all.
	AssetIDs []int64 `json:"asset_ids"`
}

const (
	sourceTask  = `body ->> '$.source.task_id'`
	sourceIndex = `coalesce(CAST(body ->> '$.source.map_index' AS BIGINT), -1)`
)

var eventSorting = sorting{
	"id": "id", "timestamp": "at", "source_dag_id": "dag_id", "source_run_id": "run_id", "source_task_id": sourceTask, "source_map_index": sourceIndex,
}

// ListEvents lists asset events. One that no task made is in every scope.
func (r Reader) ListEvents(ctx context.Context, q EventQuery) (Listing[Event], error) {
	order, err := eventSorting.sql(q.OrderBy, "id")
	if err != nil {
		return Listing[Event]{}, err
	}
	return browse(ctx, r, q.Query, func(l lister) (Listing[Event], error) {
		var w where
		w.and(`alias = ''`)
		if l.dagIDs != nil && q.DagIDs == nil {
			l.dagIDs = append(l.dagIDs, "")
		}
		among(&w, "dag_id", l.dagIDs)
		if q.AssetIDs != nil {
			var ids where
			among(&ids, "id", q.AssetIDs)
			w.and(`(name, uri) IN (SELECT name, uri FROM asset `+ids.sql()+`)`, ids.args...)
		}
		if q.RunID != "" {
			w.and(`run_id = ?`, q.RunID)
		}
		if q.TaskID != "" {
			w.and(sourceTask+` = ?`, q.TaskID)
		}
		if q.MapIndex != nil {
			w.and(sourceIndex+` = ?`, *q.MapIndex)
		}
		between(&w, "at", q.At)
		return plainly(ctx, l, q.Query, eventColumns, `id, body`, `asset_event`, &w, order)
	})
}

// eventsOfAsset takes an asset, a reference or an alias.
func eventsOfAsset(a dag.Asset, from, to time.Time) (w where) {
	w.and(`alias = ?`, a.Alias)
	if a.Name != "" {
		w.and(`name = ?`, a.Name)
	}
	if a.URI != "" {
		w.and(`uri = ?`, a.URI)
	}
	w.within("at", from, to)
	return w
}

// EventsBetween lists at most limit events of an asset, a reference or an alias, the earliest first.
func (r Reader) EventsBetween(ctx context.Context, a dag.Asset, from, to time.Time, limit int) ([]Event, error) {
	w := eventsOfAsset(a, from, to)
	// The row of an alias has an id of its own.
	return list(ctx, r.statements, eventColumns, `SELECT coalesce((SELECT min(id) FROM asset_event
			WHERE (alias, name, uri, at) = ('', e.name, e.uri, e.at)), id), body
		FROM asset_event AS e `+w.sql()+` ORDER BY at LIMIT ?`, append(w.args, limit)...)
}

// LatestEvent returns an asset's, or nil.
func (r Reader) LatestEvent(ctx context.Context, a dag.Asset) (*Event, error) {
	w := eventsOfAsset(a, time.Time{}, time.Time{})
	return first(list(ctx, r.statements, eventColumns, `SELECT id, body FROM asset_event `+w.sql()+` ORDER BY at DESC LIMIT 1`, w.args...))
}

// UpdatedSince lists the assets that an asset, a reference or an alias has stood for in events since a time, each with the first.
func (r Reader) UpdatedSince(ctx context.Context, a dag.Asset, since time.Time) ([]dag.AssetEvent, error) {
	w := eventsOfAsset(a, since, time.Time{})
	return list(ctx, r.statements, func(e *dag.AssetEvent) []any { return []any{&e.Name, &e.URI, micros{&e.At}} },
		`SELECT name, uri, min(at) FROM asset_event `+w.sql()+` GROUP BY name, uri`, w.args...)
}

// NextAssetRun returns the first run of a DAG that assets started at or after a time, or nil.
func (r Reader) NextAssetRun(ctx context.Context, dagID string, at time.Time) (*dag.Run, error) {
	return first(list(ctx, r.statements, runColumns, selectRuns+
		`WHERE dag_id = ? AND run_after >= ? AND run_type IN ('asset_triggered', 'dataset_triggered') ORDER BY run_after LIMIT 1`, dagID, micros{&at}))
}
