package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Asset is the record of an asset or an alias, which is kept from when it is first seen.
type Asset struct {
	ID int64 `json:"id"`
	dag.Asset
	Group     string          `json:"group"`
	Extra     json.RawMessage `json:"extra"`
	CreatedAt time.Time       `json:"created_at"`
	UpdatedAt time.Time       `json:"updated_at"`
}

// Assets lists assets and aliases by id.
func (r Reader) Assets(ctx context.Context) ([]Asset, error) {
	return list(ctx, r.statements, func(a *Asset) []any {
		return []any{&a.ID, &a.Name, &a.URI, &a.Alias, &a.Group, rawJSON{&a.Extra}, micros{&a.CreatedAt}, micros{&a.UpdatedAt}}
	}, `SELECT id, name, uri, alias, asset_group, extra, created_at, updated_at FROM asset ORDER BY id`)
}

// AliasLinks lists each asset that has had an event through an alias, with that alias.
func (r Reader) AliasLinks(ctx context.Context) ([]dag.Asset, error) {
	return list(ctx, r.statements, func(a *dag.Asset) []any { return []any{&a.Alias, &a.Name, &a.URI} },
		`SELECT DISTINCT alias, name, uri FROM asset_event WHERE alias > '' ORDER BY alias, name, uri`)
}

// enter gives an id to an asset or an alias that has none. A reference by a name or a URI alone is neither.
func (tx *Tx) enter(a dag.Asset, at time.Time) {
	if a.Alias != "" || a.Name != "" && a.URI != "" {
		// A conflict would use up an id in PostgreSQL.
		tx.exec(`INSERT INTO asset (name, uri, alias, created_at, updated_at) SELECT ?1, ?2, ?3, ?4, ?4
			WHERE NOT EXISTS (SELECT 1 FROM asset WHERE name = ?1 AND uri = ?2 AND alias = ?3)`,
			a.Name, a.URI, a.Alias, micros{&at})
	}
}

// enterAssets records those that a DAG uses. A DAG that says nothing of an asset's group or extra leaves what another has said.
func (tx *Tx) enterAssets(d *dag.DAG) {
	now := time.Now()
	for _, t := range d.Tasks {
		for _, a := range t.Outlets {
			tx.enter(a, now)
		}
	}
	if d.Assets != nil {
		for a := range d.Assets.Assets {
			tx.enter(a, now)
		}
	}
	for _, detail := range d.AssetDetails {
		tx.enter(detail.Asset, now)
		const said = `(coalesce(nullif(?1, ''), asset_group), coalesce(?2, extra))`
		tx.exec(`UPDATE asset SET (asset_group, extra) = `+said+`, updated_at = ?3
			WHERE alias = ?4 AND name = ?5 AND uri = ?6 AND (asset_group, extra) <> `+said,
			detail.Group, rawJSON{&detail.Extra}, micros{&now}, detail.Alias, detail.Name, detail.URI)
	}
}
