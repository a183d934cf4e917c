package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

func (tx *Tx) addEvent(e dag.AssetEvent) {
	tx.enter(dag.Asset{Name: e.Name, URI: e.URI}, e.At)
	for _, alias := range append([]string{""}, e.Aliases...) {
		tx.exec(`INSERT INTO asset_event (name, uri, alias, at, body, dag_id, run_id) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			e.Name, e.URI, alias, micros{&e.At}, asJSON{e}, e.Source.DagID, e.Source.RunID)
	}
}

// EventFilter chooses an asset's events. Its times are included, and a zero one is no bound.
type EventFilter struct {
	Asset         dag.Asset
	After, Before time.Time
	Limit         int
	Descending    bool
}

// Events lists asset events by time.
func (r Reader) Events(ctx context.Context, f EventFilter) ([]dag.AssetEvent, error) {
	w := eventsOfAsset(f.Asset, f.After, f.Before)
	order := ` ORDER BY at, id`
	if f.Descending {
		order = ` ORDER BY at DESC, id DESC`
	}
	return list(ctx, r.statements, func(e *dag.AssetEvent) []any { return []any{asJSON{e}} },
		`SELECT body FROM asset_event `+w.sql()+order+` LIMIT ?`, append(w.args, orAll(f.Limit))...)
}
