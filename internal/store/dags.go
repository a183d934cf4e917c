package store

import (
	"context"
	"fmt"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

const (
	statusNames    = `dag_id, paused, withdrawn, position_start, position_end, failed_in_a_row, anchor, asset_updates`
	selectStatuses = `SELECT ` + statusNames + ` FROM dag`
	putStatus      = `INSERT INTO dag (` + statusNames + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET paused = excluded.paused, withdrawn = excluded.withdrawn,
			position_start = excluded.position_start, position_end = excluded.position_end,
			failed_in_a_row = excluded.failed_in_a_row, anchor = excluded.anchor, asset_updates = excluded.asset_updates`
)

func statusColumns(s *plan.Status) []any {
	return []any{
		&s.DagID, &s.Paused, &s.Withdrawn, micros{&s.Position.Start}, micros{&s.Position.End},
		&s.FailedInARow, asJSON{&s.Anchor}, asJSON{&s.Updates},
	}
}

// Define keeps a DAG's latest definition, and its shape if that is new.
func (tx *Tx) Define(def plan.Definition) {
	tx.enterAssets(def.DAG)
	tx.PutDefinition(def)
	version := def.Version()
	tx.exec(`INSERT INTO dag_version (dag_id, version, body) SELECT dag_id, ?, body FROM dag_definition WHERE dag_id = ?
		ON CONFLICT DO NOTHING`, version, def.ID)
	tx.weigh(def, version)
}

// PutDefinition is [Tx.Define] for a stand-in, which is no version of its DAG.
func (tx *Tx) PutDefinition(def plan.Definition) {
	tx.exec(`INSERT OR REPLACE INTO dag_definition (dag_id, file, digest, body) VALUES (?, ?, ?, ?)`,
		def.ID, def.File, def.Digest, asJSON{def.DAG})
}

func (r Reader) definitions(ctx context.Context) (map[string]plan.Definition, error) {
	all, err := list(ctx, r.statements,
		func(d *plan.Definition) []any { return []any{&d.File, &d.Digest, asJSON{&d.DAG}} },
		// A DAG that is gone, and has nothing left to finish, needs no tasks.
		`SELECT file, digest, CASE WHEN withdrawn AND dag_id NOT IN (SELECT dag_id FROM run WHERE ended_at IS NULL)
			THEN '{"dag_id": ' || json_quote(dag_id) || ', "schedule": {"kind": "none"}}' ELSE body END
		FROM dag_definition JOIN dag USING (dag_id)`)
	byID := make(map[string]plan.Definition, len(all))
	for _, def := range all {
		if err := def.Link(); err != nil {
			return nil, fmt.Errorf("stored DAG %q: %w", def.ID, err)
		}
		byID[def.ID] = def
	}
	return byID, err
}

// ImportError is why a DAG file does not load.
type ImportError struct {
	File    string      `json:"file"`
	Problem dag.Problem `json:"problem"`
}

// ImportErrors lists them by file.
func (r Reader) ImportErrors(ctx context.Context) ([]ImportError, error) {
	return list(ctx, r.statements, func(e *ImportError) []any { return []any{&e.File, asJSON{&e.Problem}} },
		`SELECT file, problem FROM import_error ORDER BY file`)
}

// SetImportError records a file's problem, or with nil that it has none, and reports whether it had one.
func (tx *Tx) SetImportError(file string, problem *dag.Problem) (had bool) {
	had = tx.change(`DELETE FROM import_error WHERE file = ?`, file) > 0
	if problem != nil {
		tx.exec(`INSERT INTO import_error (file, problem) VALUES (?, ?)`, file, asJSON{problem})
	}
	return had
}

// ServedFolder is the DAG folder of the latest server, or "" if there has been none.
func (r Reader) ServedFolder(ctx context.Context) (string, error) {
	folder, err := first(list(ctx, r.statements, oneColumn[string], `SELECT value FROM setting WHERE key = 'dags_folder'`))
	if folder == nil {
		return "", err
	}
	return *folder, nil
}

// SetServedFolder records [Reader.ServedFolder].
func (tx *Tx) SetServedFolder(folder string) {
	tx.exec(`INSERT OR REPLACE INTO setting (key, value) VALUES ('dags_folder', ?)`, folder)
}

// KnowsDAG reports whether a DAG was ever loaded.
func (r Reader) KnowsDAG(ctx context.Context, dagID string) (bool, error) {
	ids, err := list(ctx, r.statements, oneColumn[string], `SELECT dag_id FROM dag WHERE dag_id = ?`, dagID)
	return len(ids) > 0, err
}

// Extent counts what is recorded of a DAG.
type Extent struct {
	Runs       int `json:"dag_runs"`
	Unfinished int `json:"unfinished_dag_runs"`
	Instances  int `json:"task_instances"`
}

// Extent returns a DAG's.
func (r Reader) Extent(ctx context.Context, dagID string) (Extent, error) {
	rows, err := list(ctx, r.statements, func(e *Extent) []any { return []any{&e.Runs, &e.Unfinished, &e.Instances} },
		`SELECT count(*), count(*) - count(ended_at), (SELECT count(*) FROM task_instance WHERE dag_id = ?1) FROM run WHERE dag_id = ?1`, dagID)
	if err != nil {
		return Extent{}, err
	}
	return rows[0], nil
}

// DeleteDAG deletes all that is recorded of a DAG that the planner has forgotten. Its asset events stay, as they are the assets'.
func (tx *Tx) DeleteDAG(dagID string) {
	tx.DeleteHistory(dagID)
	for _, table := range []string{"backfill", "lookout", "vigil", "imported_dag", "dag_definition", "dag"} {
		tx.exec(`DELETE FROM `+table+` WHERE dag_id = ?`, dagID)
	}
}
