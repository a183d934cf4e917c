package airflowdb

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

const eventPage = 1000

// Events gives all asset events to take, a page at a time.
func (db *DB) Events(ctx context.Context, take func([]dag.AssetEvent) error) error {
	if !db.has("asset_event") {
		return nil
	}
	for after := int64(-1); ; {
		var events []dag.AssetEvent
		var ids []int64
		var e dag.AssetEvent
		var id int64
		var extra []byte
		err := db.each(ctx, `SELECT e.id, a.name, a.uri, e.extra, e.timestamp, e.source_dag_id, e.source_run_id, e.source_task_id, e.source_map_index
			FROM asset_event e JOIN asset a ON a.id = e.asset_id WHERE e.id > ? ORDER BY e.id LIMIT ?`, []any{after, eventPage},
			[]any{&id, &e.Name, &e.URI, &extra, utc{&e.At}, orZero(&e.Source.DagID), orZero(&e.Source.RunID), orZero(&e.Source.TaskID), orZero(&e.Source.MapIndex)},
			func() error {
				if e.Extra = nil; isObject(extra) && json.Valid(extra) {
					e.Extra = extra
				}
				if e.Source.DagID == "" {
					e.Source = dag.InstanceKey{}
				}
				events, ids = append(events, e), append(ids, id)
				return nil
			})
		if err != nil || len(events) == 0 {
			return err
		}
		aliases, err := db.aliases(ctx, ids[0], id)
		if err != nil {
			return err
		}
		for i := range events {
			events[i].Aliases = aliases[ids[i]]
		}
		if err := take(events); err != nil {
			return err
		}
		after = id
	}
}

// aliases returns, by id, those through which the events in a range of ids were added.
func (db *DB) aliases(ctx context.Context, first, last int64) (map[int64][]string, error) {
	aliases := map[int64][]string{}
	if !db.has("asset_alias_asset_event") {
		return aliases, nil
	}
	var id int64
	var name string
	return aliases, db.each(ctx, `SELECT t.event_id, s.name FROM asset_alias_asset_event t JOIN asset_alias s ON s.id = t.alias_id
		WHERE t.event_id BETWEEN ? AND ? ORDER BY s.name`, []any{first, last}, []any{&id, &name}, func() error {
		aliases[id] = append(aliases[id], name)
		return nil
	})
}

// references are the tables that say which assets start a DAG, each with how to read a DAG's id and a name, a URI and an alias from it.
var references = []struct{ table, columns, join string }{
	{"dag_schedule_asset_reference", `a.name, a.uri, ''`, `JOIN asset a ON a.id = t.asset_id`},
	{"dag_schedule_asset_name_reference", `t.name, '', ''`, ``},
	{"dag_schedule_asset_uri_reference", `'', t.uri, ''`, ``},
	{"dag_schedule_asset_alias_reference", `'', '', s.name`, `JOIN asset_alias s ON s.id = t.alias_id`},
}

// awaited returns, by DAG, the assets in its schedule, in the form that they have there.
func (db *DB) awaited(ctx context.Context) (map[string][]dag.Asset, error) {
	if db.schedules != nil {
		return db.schedules, nil
	}
	schedules := map[string][]dag.Asset{}
	for _, r := range references {
		if err := db.assetsByDAG(ctx, schedules, r.table, r.columns, r.join); err != nil {
			return nil, err
		}
	}
	db.schedules = schedules
	return schedules, nil
}

func (db *DB) assetsByDAG(ctx context.Context, into map[string][]dag.Asset, table, columns, join string) error {
	if !db.has(table) {
		return nil
	}
	var id string
	var a dag.Asset
	return db.each(ctx, `SELECT t.dag_id, `+columns+` FROM `+table+` t `+join+` ORDER BY 1, 2, 3, 4`, nil, []any{&id, &a.Name, &a.URI, &a.Alias}, func() error {
		into[id] = append(into[id], a)
		return nil
	})
}

// Queued returns the updates of assets that Airflow has not yet made a run of a DAG of.
func (db *DB) Queued(ctx context.Context, dagID string) (dag.Updates, error) {
	if !db.has("asset_dag_run_queue") {
		return dag.Updates{}, nil
	}
	// The next run would get all the events since the last.
	updates, err := db.updates(ctx, dagID, `0`, `asset_dag_run_queue q JOIN asset_event e ON e.asset_id = q.asset_id`,
		`q.target_dag_id = ? AND e.timestamp > coalesce((SELECT max(run_after) FROM dag_run
			WHERE dag_id = ? AND run_type = 'asset_triggered'), '1971-01-01 00:00:00')`, dagID, dagID)
	return updates[0], err
}

// causes returns, by the id of a run's row, the updates that started it.
func (db *DB) causes(ctx context.Context, dagID string, rowIDs []any) (map[int64]dag.Updates, error) {
	if len(rowIDs) == 0 || !db.has("dagrun_asset_event") {
		return nil, nil
	}
	return db.updates(ctx, dagID, `q.dag_run_id`, `dagrun_asset_event q JOIN asset_event e ON e.id = q.event_id`, `q.dag_run_id IN `+marks(len(rowIDs)), rowIDs...)
}

// updates sums up groups of the events e, as the schedule of a DAG sees them.
func (db *DB) updates(ctx context.Context, dagID, group, from, where string, args ...any) (map[int64]dag.Updates, error) {
	schedules, err := db.awaited(ctx)
	if err != nil {
		return nil, err
	}
	alias, aliasJoin := `''`, ``
	if db.has("asset_alias_asset_event") {
		alias, aliasJoin = `s.name`, `LEFT JOIN asset_alias_asset_event t ON t.event_id = e.id LEFT JOIN asset_alias s ON s.id = t.alias_id`
	}
	groups := map[int64]dag.Updates{}
	var id int64
	var source dag.Interval
	e := dag.AssetEvent{Aliases: []string{""}}
	return groups, db.each(ctx, `SELECT `+group+`, a.name, a.uri, `+alias+`, e.timestamp, r.data_interval_start, r.data_interval_end
		FROM `+from+` JOIN asset a ON a.id = e.asset_id `+aliasJoin+`
		LEFT JOIN dag_run r ON r.dag_id = e.source_dag_id AND r.run_id = e.source_run_id WHERE `+where+` ORDER BY e.timestamp, e.id`, args,
		[]any{&id, &e.Name, &e.URI, orZero(&e.Aliases[0]), utc{&e.At}, utc{&source.Start}, utc{&source.End}}, func() error {
			matched := slices.DeleteFunc(slices.Clone(schedules[dagID]), func(a dag.Asset) bool { return !a.Matches(e) })
			if len(matched) == 0 { // the schedule has changed since
				matched = []dag.Asset{{Name: e.Name, URI: e.URI}}
			}
			u := groups[id]
			for _, a := range matched {
				u.Note(a, e, source)
			}
			groups[id] = u
			return nil
		})
}
