package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

const dagPath = "/api/v2/dags/{dag_id}"

func (a *server) dagRoutes() {
	route(a, "GET /api/v2/dags", "get_dags", viewer.scoped(), a.getDAGs)
	route(a, "PATCH /api/v2/dags", "patch_dags", operator.scoped(), a.patchDAGs)
	route(a, "GET "+dagPath, "get_dag", viewer, func(ctx context.Context, in *DAGPath) (DAGReply, error) {
		d, err := a.findDAG(ctx, in.DagID)
		return replyDAG(d), err
	})
	route(a, "PATCH "+dagPath, "patch_dag", operator, a.patchDAG)
	emptyRoute(a, "DELETE "+dagPath, "delete_dag", operator, a.deleteDAG)
	route(a, "GET /api/v2/dagTags", "get_dag_tags", viewer.scoped(), a.getTags)
	route(a, "GET /api/v2/dagStats", "get_dag_stats", viewer.scoped(), a.getStats)
}

// DAGPath names a DAG.
type DAGPath struct {
	DagID string `path:"dag_id"`
}

// bundleName is what Airflow calls the one folder of DAGs that it has by default.
const bundleName = "dags-folder"

// inBundle is the DAGs that a filter by bundle leaves: all or none. The folder has no version.
func inBundle(dagIDs []string, name, version string) []string {
	if cmp.Or(name, bundleName) != bundleName || version != "" {
		return []string{}
	}
	return dagIDs
}

// DAGReply is a DAG in a list, and the start of its details.
type DAGReply struct {
	ID              string     `json:"dag_id"`
	DisplayName     string     `json:"dag_display_name"`
	Paused          bool       `json:"is_paused"`
	Stale           bool       `json:"is_stale"`
	ParsedAt        time.Time  `json:"last_parsed_time"`
	ParseSeconds    *float64   `json:"last_parse_duration"`
	ExpiredAt       *time.Time `json:"last_expired"`
	Bundle          string     `json:"bundle_name"`
	BundleVersion   *string    `json:"bundle_version"`
	RelativeFile    string     `json:"relative_fileloc"`
	File            string     `json:"fileloc"`
	FileToken       string     `json:"file_token"`
	Description     *string    `json:"description"`
	Timetable       *string    `json:"timetable_summary"`
	TimetableWords  *string    `json:"timetable_description"`
	Tags            []tagReply `json:"tags"`
	Owners          []string   `json:"owners"`
	MaxActiveTasks  int        `json:"max_active_tasks"`
	MaxActiveRuns   int        `json:"max_active_runs"`
	MaxFailedInARow int        `json:"max_consecutive_failed_dag_runs"`
	HasTaskLimits   bool       `json:"has_task_concurrency_limits"`
	Broken          bool       `json:"has_import_errors"`
	NextDate        *time.Time `json:"next_dagrun_logical_date"`
	NextStart       *time.Time `json:"next_dagrun_data_interval_start"`
	NextEnd         *time.Time `json:"next_dagrun_data_interval_end"`
	NextRunAfter    *time.Time `json:"next_dagrun_run_after"`
}

type tagReply struct {
	Name        string `json:"name"`
	DagID       string `json:"dag_id"`
	DisplayName string `json:"dag_display_name"`
}

func replyDAG(d control.ListedDAG) DAGReply {
	reply := DAGReply{
		ID: d.ID, DisplayName: d.DisplayName, Paused: d.Paused, Stale: d.Stale, Broken: d.Broken, ParsedAt: d.ParsedAt,
		Bundle: bundleName, RelativeFile: d.RelativeFile, File: d.File, FileToken: base64.RawURLEncoding.EncodeToString([]byte(d.RelativeFile)),
		Description: nullable(d.Description), Timetable: nullable(d.Timetable), Owners: d.Owners,
		Tags:           converted(d.Tags, func(name string) tagReply { return tagReply{name, d.ID, d.DisplayName} }),
		MaxActiveTasks: d.MaxActiveTasks, MaxActiveRuns: d.MaxActiveRuns, MaxFailedInARow: d.MaxFailedInARow, HasTaskLimits: d.HasTaskLimits,
	}
	if d.Schedule.Kind == dag.Unscheduled {
		if reply.Timetable = nil; d.HasAssets {
			reply.Timetable = new("Asset")
		}
	}
	if next := d.Next; next != nil {
		reply.NextDate, reply.NextRunAfter = nullable(next.LogicalDate.UTC()), nullable(next.RunAfter.UTC())
		reply.NextStart, reply.NextEnd = nullable(next.Start.UTC()), nullable(next.End.UTC())
	}
	return reply
}

type dagsReply struct {
	DAGs  []DAGReply `json:"dags"`
	Total int        `json:"total_entries"`
}

// DAGChoice is the filters that both listing DAGs and pausing them take.
type DAGChoice struct {
	Tags         []string  `query:"tags,explode"`
	TagsMode     string    `query:"tags_match_mode" enum:"any,all"`
	Owners       []string  `query:"owners,explode"`
	IDPattern    string    `query:"dag_id_pattern"`
	ExcludeStale bool      `query:"exclude_stale" default:"true"`
	Paused       Opt[bool] `query:"paused"`
}

func (c DAGChoice) choose(page store.Query) store.DAGQuery {
	q := store.DAGQuery{Query: page, Tags: c.Tags, AllTags: c.TagsMode == "all", Owners: c.Owners, IDPattern: c.IDPattern, Paused: c.Paused.value}
	if c.ExcludeStale {
		q.Stale = new(false)
	}
	return q
}

func (a *server) getDAGs(ctx context.Context, in *struct {
	OrderedPage
	DAGChoice
	NamePattern   string    `query:"dag_display_name_pattern"`
	Broken        Opt[bool] `query:"has_import_errors"`
	HasAssets     Opt[bool] `query:"has_asset_schedule"`
	Asset         string    `query:"asset_dependency"`
	Bundle        string    `query:"bundle_name"`
	BundleVersion string    `query:"bundle_version"`
	LastState     string    `query:"last_dag_run_state" enum:"queued,running,success,failed"`
	LastStates    []string  `query:"dag_run_state,explode" enum:"queued,running,success,failed"`
	StartGTE      Moment    `query:"dag_run_start_date_gte"`
	StartGT       Moment    `query:"dag_run_start_date_gt"`
	StartLTE      Moment    `query:"dag_run_start_date_lte"`
	StartLT       Moment    `query:"dag_run_start_date_lt"`
	EndGTE        Moment    `query:"dag_run_end_date_gte"`
	EndGT         Moment    `query:"dag_run_end_date_gt"`
	EndLTE        Moment    `query:"dag_run_end_date_lte"`
	EndLT         Moment    `query:"dag_run_end_date_lt"`
},
) (dagsReply, error) {
	q := in.choose(in.query(inBundle(nil, in.Bundle, in.BundleVersion)))
	q.NamePattern, q.Broken, q.HasAssets, q.AssetPattern = in.NamePattern, in.Broken.value, in.HasAssets.value, in.Asset
	q.LastStarted, q.LastEnded = rangeOf(in.StartGTE, in.StartGT, in.StartLTE, in.StartLT), rangeOf(in.EndGTE, in.EndGT, in.EndLTE, in.EndLT)
	if q.LastStates = words[dag.RunState](in.LastStates); in.LastState != "" {
		q.LastStates = both(q.LastStates, []dag.RunState{dag.RunState(in.LastState)})
	}
	page, err := control.BrowseDAGs.Call(ctx, a.client, q)
	return dagsReply{converted(page.Items, replyDAG), page.Total}, err
}

func (a *server) findDAG(ctx context.Context, dagID string) (none control.ListedDAG, _ error) {
	page, err := control.BrowseDAGs.Call(ctx, a.client, store.DAGQuery{Query: store.Query{DagIDs: []string{dagID}, Limit: 1}})
	if err != nil {
		return none, err
	} else if len(page.Items) == 0 {
		return none, refuse(http.StatusNotFound, "there is no DAG named %q", dagID)
	}
	return page.Items[0], nil
}

// checkDAG tells an unknown DAG from one that has nothing to list.
func (a *server) checkDAG(ctx context.Context, dagID string) (err error) {
	if dagID != allDAGs {
		_, err = control.GetHeading.Call(ctx, a.client, dagID)
	}
	return err
}

func (a *server) deleteDAG(ctx context.Context, in *DAGPath) error {
	_, err := control.DeleteDAG.Call(ctx, a.client, control.Deletion{DagID: in.DagID})
	return err
}

type pauseBody struct {
	Paused bool `json:"is_paused"`
}

func (a *server) patchDAG(ctx context.Context, in *struct {
	DAGPath
	UpdateMask
	Body pauseBody
},
) (none DAGReply, _ error) {
	dags, err := a.pause(ctx, in.UpdateMask, in.Body, in.DagID)
	if len(dags) == 0 {
		return none, cmp.Or(err, a.checkDAG(ctx, in.DagID))
	}
	return replyDAG(dags[0]), nil
}

func (a *server) patchDAGs(ctx context.Context, in *struct {
	Page
	DAGChoice
	UpdateMask
	Body pauseBody
},
) (dagsReply, error) {
	page, err := a.pausePage(ctx, in.choose(store.Query{Limit: in.Limit, Offset: in.Offset}), in.UpdateMask, in.Body)
	return dagsReply{converted(page.Items, replyDAG), page.Total}, err
}

// pausePage changes one page of those that match, as Airflow does. There, a request with no pattern changes none.
func (a *server) pausePage(ctx context.Context, q store.DAGQuery, mask UpdateMask, body pauseBody) (page store.Listing[control.ListedDAG], err error) {
	if q.IDPattern == "" {
		return page, invalid("query.dag_id_pattern", "say which DAGs to change, or ~ for all")
	}
	if page, err = control.BrowseDAGs.Call(ctx, a.client, q); err == nil {
		page.Items, err = a.pause(ctx, mask, body, converted(page.Items, func(d control.ListedDAG) string { return d.ID })...)
	}
	return page, err
}

func (a *server) pause(ctx context.Context, mask UpdateMask, body pauseBody, dagIDs ...string) ([]control.ListedDAG, error) {
	if err := mask.only("is_paused"); err != nil {
		return nil, err
	}
	return control.SetAllPaused.Call(ctx, a.client, control.AllPaused{DagIDs: dagIDs, Paused: body.Paused})
}

type tagsReply struct {
	Tags  []string `json:"tags"`
	Total int      `json:"total_entries"`
}

func (a *server) getTags(ctx context.Context, in *struct {
	OrderedPage
	Pattern string `query:"tag_name_pattern"`
},
) (tagsReply, error) {
	page, err := control.BrowseTags.Call(ctx, a.client, store.TagQuery{Query: in.query(nil), Pattern: in.Pattern})
	return tagsReply{page.Items, page.Total}, err
}

type (
	statsReply struct {
		DAGs  []dagStats `json:"dags"`
		Total int        `json:"total_entries"`
	}
	dagStats struct {
		DagID       string       `json:"dag_id"`
		DisplayName string       `json:"dag_display_name"`
		Stats       []stateCount `json:"stats"`
	}
	stateCount struct {
		State dag.RunState `json:"state"`
		Count int          `json:"count"`
	}
)

func (a *server) getStats(ctx context.Context, in *struct {
	DagIDs []string `query:"dag_ids,explode"`
},
) (statsReply, error) {
	counts, err := control.CountRuns.Call(ctx, a.client, store.Query{DagIDs: in.DagIDs})
	return statsReply{converted(counts, func(c store.RunCounts) dagStats {
		return dagStats{c.DagID, cmp.Or(c.DisplayName, c.DagID), []stateCount{
			{dag.RunQueued, c.Queued}, {dag.RunRunning, c.Running}, {dag.RunSuccess, c.Success}, {dag.RunFailed, c.Failed},
		}}
	}), len(counts)}, err
}
