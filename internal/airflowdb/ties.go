package airflowdb

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/json"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// Ties returns those of each DAG, as far as the database shows them.
func (db *DB) Ties(ctx context.Context) (map[string]dag.Ties, error) {
	awaited, err := db.awaited(ctx)
	if err != nil {
		return nil, err
	}
	updated := map[string][]dag.Asset{}
	if err := db.assetsByDAG(ctx, updated, "task_outlet_asset_reference", references[0].columns, references[0].join); err != nil {
		return nil, err
	}
	all, err := db.operatorTies(ctx)
	for _, assets := range []map[string][]dag.Asset{awaited, updated} {
		for id := range assets {
			ties := all[id]
			ties.Awaits, ties.Updates = awaited[id], updated[id]
			all[id] = ties
		}
	}
	return all, err
}

// serializedTask has what names another DAG. Those are template fields, which is why Airflow keeps them.
type serializedTask struct {
	// Wrapped is the task itself, since Airflow 2.10.
	Wrapped   *serializedTask `json:"__var"`
	Partial   *serializedTask `json:"partial_kwargs"`
	Type      string          `json:"task_type"`
	OldType   string          `json:"_task_type"`
	External  string          `json:"external_dag_id"`
	Triggered string          `json:"trigger_dag_id"`
}

func (t *serializedTask) addTo(ties *dag.Ties) {
	switch {
	case t == nil:
		return
	case t.Triggered != "":
		ties.Triggers = append(ties.Triggers, t.Triggered)
	case t.External != "" && strings.HasSuffix(cmp.Or(t.Type, t.OldType), "Marker"):
		ties.Clears = append(ties.Clears, t.External)
	case t.External != "":
		ties.Senses = append(ties.Senses, t.External)
	}
	t.Wrapped.addTo(ties)
	t.Partial.addTo(ties)
}

func (db *DB) operatorTies(ctx context.Context) (map[string]dag.Ties, error) {
	all := map[string]dag.Ties{}
	if !db.has("serialized_dag") {
		return all, nil
	}
	query := `SELECT s.dag_id, s.data, ` + db.optional("s", "serialized_dag.data_compressed") + ` FROM serialized_dag s`
	if db.has("serialized_dag.created_at") { // there is a row for each version
		query += ` WHERE s.created_at = (SELECT max(created_at) FROM serialized_dag WHERE dag_id = s.dag_id)`
	}
	var id string
	var data, compressed []byte
	return all, db.each(ctx, query, nil, []any{&id, &data, &compressed}, func() error {
		decoder := json.NewDecoder(bytes.NewReader(data))
		if inflated, err := zlib.NewReader(bytes.NewReader(compressed)); err == nil {
			decoder = json.NewDecoder(inflated)
		}
		var serialized struct {
			DAG struct{ Tasks []*serializedTask }
		}
		_ = decoder.Decode(&serialized) // any operator may have such a field, of any type, and the rest is read all the same
		var ties dag.Ties
		for _, t := range serialized.DAG.Tasks {
			t.addTo(&ties)
		}
		all[id] = ties
		return nil
	})
}
