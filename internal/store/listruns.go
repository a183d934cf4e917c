package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// RunQuery chooses runs of any DAGs. They come as they were created, unless it gives an order.
type RunQuery struct {
	Query
	RunIDs   []string       `json:"run_ids"`
	States   []dag.RunState `json:"states"`
	Types    []dag.RunType  `json:"run_types"`
	Versions []int          `json:"version_numbers"`

	RunIDPattern string `json:"run_id_pattern,omitzero"`
	UserPattern  string `json:"triggering_user_pattern,omitzero"`

	LogicalDate Period `json:"logical_date,omitzero"`
	RunAfter    Period `json:"run_after,omitzero"`
	Started     Period `json:"start_date,omitzero"`
	Ended       Period `json:"end_date,omitzero"`
	// Updated is the latest of when it was queued, started, ended or cleared.
	Updated Period `json:"updated_at,omitzero"`
}

// Lineage is what a run, and all in it, has from its DAG.
type Lineage struct {
	DisplayName string `json:"dag_display_name"`
	// Number is zero for a version that is no longer recorded.
	Number    int       `json:"version_number"`
	CreatedAt time.Time `json:"version_created_at,omitzero"`
}

const (
	lineageNames = `coalesce(h.display_name, r.dag_id), coalesce(v.number, 0), v.created_at`
	lineageJoins = ` LEFT JOIN dag_heading AS h ON h.dag_id = r.dag_id LEFT JOIN version_number AS v ON v.dag_id = r.dag_id AND v.version = r.version `
	runVersion   = `(SELECT number FROM version_number WHERE dag_id = r.dag_id AND version = r.version)`
	runUpdated   = `max(coalesce(r.queued_at, 0), coalesce(r.started_at, 0), coalesce(r.ended_at, 0), coalesce(r.cleared_at, 0))`
)

func (l *Lineage) columns(more ...any) []any {
	return append([]any{&l.DisplayName, &l.Number, micros{&l.CreatedAt}}, more...)
}

// ListedRun is a run with what a list shows beside it.
type ListedRun struct {
	dag.Run
	Lineage
	Note string `json:"note,omitzero"`
}

var runSorting = sorting{
	"id": "r.rowid", "dag_id": "r.dag_id", "run_id": "r.run_id", "dag_run_id": "r.run_id", "state": "r.state", "run_type": "r.run_type", "conf": "r.conf",
	"logical_date": "r.logical_date", "run_after": "r.run_after", "start_date": "r.started_at", "end_date": "r.ended_at",
	"data_interval_start": "r.interval_start", "data_interval_end": "r.interval_end",
	"duration": "r.ended_at - r.started_at", "updated_at": runUpdated,
}

// runIndexes has the index that starts with each column.
var runIndexes = map[string]string{
	"r.logical_date": "run_by_logical_date", "r.run_after": "run_by_run_after", "r.started_at": "run_by_start", "r.ended_at": "run_by_end",
	"r.dag_id": "run_by_dag",
}

// ListRuns returns a page of runs.
func (r Reader) ListRuns(ctx context.Context, q RunQuery) (none Listing[ListedRun], _ error) {
	leading, ties := runSorting.leading(q.OrderBy), []string{"r.dag_id", "r.rowid"}
	if leading == "" || leading == "r.rowid" || leading == "r.dag_id" {
		ties = ties[1:]
	}
	order, err := runSorting.sql(q.OrderBy, ties...)
	if err != nil {
		return none, err
	}
	return browse(ctx, r, q.Query, func(l lister) (Listing[ListedRun], error) {
		var w, rest where
		among(&w, "r.dag_id", l.dagIDs)
		among(&w, "r.state", q.States)
		bounded := q.narrow(&rest, leading)
		inDAGs, total, err := tallied(ctx, l, "run", q.States)
		if err != nil {
			return none, err
		}

		// SQLite cannot know which of these leaves the least to read, and the tally does.
		from, sorted := `run AS r`, true
		switch {
		case q.RunIDs != nil && l.dagIDs != nil:
			from += ` INDEXED BY sqlite_autoindex_run_1`
		case l.dagIDs != nil && inDAGs <= few:
			from += ` INDEXED BY run_by_dag`
		case q.States != nil && total <= few && !slices.Contains(q.States, dag.RunSuccess):
			w.and(`r.state <> 'success'`)
			from += ` INDEXED BY run_by_state`
		case bounded != "":
			from += ` INDEXED BY ` + runIndexes[bounded]
		default:
			sorted = false
		}
		if len(rest.conditions) > 0 {
			if total, err = l.count(ctx, from, w.with(rest)); err != nil {
				return none, err
			}
		}
		if index, ok := runIndexes[leading]; !sorted && ok {
			from += ` INDEXED BY ` + index
		} else if !sorted && (leading == "" || leading == "r.rowid") {
			from += ` NOT INDEXED`
		}
		all := w.with(rest)
		return paged(ctx, l, q.Query, total,
			func(r *ListedRun) []any { return append(runColumns(&r.Run), r.columns(&r.Note)...) },
			`SELECT `+qualified("r", runNames)+`, `+lineageNames+`, coalesce(n.text, '')
			FROM (SELECT r.rowid AS id FROM `+from+` `+all.sql()+order+pageSQL+`) AS page CROSS JOIN run AS r ON r.rowid = page.id`+lineageJoins+`
			LEFT JOIN note AS n ON n.dag_id = r.dag_id AND n.run_id = r.run_id AND n.task_id = ''`+order, all.args)
	})
}

// narrow adds the conditions that the tally knows nothing of. It returns a column with
// an index that they bound: the leading one, if that is among them.
func (q RunQuery) narrow(w *where, leading string) (bounded string) {
	among(w, "r.run_id", q.RunIDs)
	among(w, "r.run_type", q.Types)
	among(w, runVersion, q.Versions)
	w.holding("r.run_id", q.RunIDPattern)
	w.holding("nullif(r.triggering_user, '')", q.UserPattern)
	between(w, runUpdated, q.Updated)
	for i, period := range []Period{q.LogicalDate, q.RunAfter, q.Started, q.Ended} {
		column := []string{"r.logical_date", "r.run_after", "r.started_at", "r.ended_at"}[i]
		if between(w, column, period); period.bounded() && (bounded == "" || column == leading) {
			bounded = column
		}
	}
	return bounded
}

// RunCounts are how many runs a DAG has in each state.
type RunCounts struct {
	DagID string `json:"dag_id"`
	// DisplayName is empty unless it differs from the id.
	DisplayName string `json:"dag_display_name,omitzero"`
	Queued      int    `json:"queued,omitzero"`
	Running     int    `json:"running,omitzero"`
	Success     int    `json:"success,omitzero"`
	Failed      int    `json:"failed,omitzero"`
}

// CountRuns returns the counts of all the chosen DAGs that have runs, by id.
func (r Reader) CountRuns(ctx context.Context, q Query) ([]RunCounts, error) {
	return browse(ctx, r, q, func(l lister) ([]RunCounts, error) {
		var w where
		among(&w, "dag_id", l.dagIDs)
		counts, err := list(ctx, l.statements,
			func(c *RunCounts) []any { return []any{&c.DagID, &c.Queued, &c.Running, &c.Success, &c.Failed} },
			`SELECT dag_id, coalesce(max(n) FILTER (WHERE state = 'queued'), 0), coalesce(max(n) FILTER (WHERE state = 'running'), 0),
				coalesce(max(n) FILTER (WHERE state = 'success'), 0), coalesce(max(n) FILTER (WHERE state = 'failed'), 0)
			FROM tally `+w.sql()+` AND kind = 'run' AND n > 0 GROUP BY dag_id ORDER BY dag_id`, w.args...)
		if err != nil {
			return nil, err
		}
		// Few DAGs have a name of their own, so this is quicker than a join.
		named, err := list(ctx, l.statements, func(c *RunCounts) []any { return []any{&c.DagID, &c.DisplayName} },
			`SELECT dag_id, display_name FROM dag_heading `+w.sql()+` AND display_name <> dag_id`, w.args...)
		for _, one := range named {
			if i, ok := slices.BinarySearchFunc(counts, one, func(a, b RunCounts) int { return strings.Compare(a.DagID, b.DagID) }); ok {
				counts[i].DisplayName = one.DisplayName
			}
		}
		return counts, err
	})
}
