package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/access"
)

const shopDAGs = `
import os, time
from datetime import datetime, timedelta
from airflow.sdk import DAG, Asset, Param, TaskGroup, Variable, task
from airflow.providers.standard.operators.bash import BashOperator

with DAG("shop", dag_display_name="The shop", tags=["money", "daily"], params={"n": Param(2, type="integer")},
         dagrun_timeout=timedelta(hours=1), default_args={"owner": "ann"}):
    @task
    def items(params):
        return list(range(params["n"]))

    @task
    def each(item):
        return {"item": item, "it's": None}

    @task(retries=1, retry_delay=timedelta(0), queue="slow")
    def broken():
        raise ValueError("no stock")

    with TaskGroup("last"):
        say = BashOperator(task_id="say", bash_command="echo {{ run_id }} {{ var.value.shop_password }}")
    each.expand(item=items())
    broken() >> BashOperator(task_id="after", bash_command="true")

with DAG("shop_clock", schedule="@daily", start_date=datetime(2021, 1, 1), tags=["daily"]):
    @task
    def talk(run_id):
        print("first", flush=True)
        while not os.path.exists(os.path.dirname(__file__) + "/go-" + run_id):
            time.sleep(0.01)
        print("x" * 200_000)
        print("last")

    talk() >> BashOperator(task_id="then", bash_command="true")

other = DAG("other", schedule=Asset("orders") & Asset("s3://stock"), tags=["secret"])
`

// see sends a request that must succeed, and compares the values at some paths of the reply. A path
// such as "dags.*.dag_id" gives one for each item. The values are written as JSON, with spaces between them.
func (c client) see(request, body, paths, want string) {
	c.Helper()
	got := c.send(request, body)
	var reply any
	if err := json.Unmarshal([]byte(got.text), &reply); err != nil || got.status >= http.StatusMultipleChoices {
		c.Fatalf("%s: %d %s", request, got.status, got.text)
	}
	var values []string
	for path := range strings.FieldsSeq(paths) {
		text, _ := json.Marshal(pick(reply, path))
		values = append(values, strings.ReplaceAll(string(text), `"`, ""))
	}
	if have := strings.Join(values, " "); have != want {
		c.Errorf("%s %s\n%s:\n got %s\nwant %s", request, body, paths, have, want)
	}
}

func (c client) awaitState(path, state string) {
	c.Helper()
	c.await(path+" to be "+state, func() bool { return c.want(http.StatusOK, "GET "+path)["state"] == state })
}

func TestDAGsAndTheirRuns(t *testing.T) {
	t.Setenv("AIRFLOW_VAR_SHOP_PASSWORD", "hunter2222")
	r := newRig(t, map[string]string{"dags/shop.py": shopDAGs}, "shop", "shop_clock", "other")
	for _, part := range []func(*rig){listsDAGs, triggersRuns, listsInstances, keepsXComs, keepsToAScope, repairsRuns, followsALog, outlivesItsFile} {
		part(r)
	}
}

const (
	shop    = "/api/v2/dags/shop"
	shopRun = shop + "/dagRuns/one"
	shopTIs = shopRun + "/taskInstances"
	allTIs  = "/api/v2/dags/~/dagRuns/~/taskInstances"
)

func listsDAGs(r *rig) {
	for query, want := range map[string]string{
		"":                              "3 [other,shop,shop_clock]",
		"limit=1&offset=1":              "3 [shop]",
		"limit=0":                       "3 []",
		"order_by=-next_dagrun&limit=1": "3 [shop_clock]",
		"tags=daily&order_by=-dag_id":   "2 [shop_clock,shop]",
		"tags=daily&tags=money&tags_match_mode=all": "1 [shop]",
		"owners=ann":                       "1 [shop]",
		"dag_display_name_pattern=the%25P": "1 [shop]",
		"asset_dependency=stock":           "1 [other]",
		"has_asset_schedule=false":         "2 [shop,shop_clock]",
		"paused=False":                     "0 []",
		"dag_id_pattern=%s%k":              "1 [shop_clock]",
		"dag_id_pattern=shop;":             "0 []",
		"dag_id_pattern=&limit=1":          "3 [other]",
		"bundle_name=another":              "0 []",
	} {
		r.see("GET /api/v2/dags?"+query, "", "total_entries dags.*.dag_id", want)
	}
	r.want(400, "GET /api/v2/dags?order_by=fileloc")
	r.want(422, "GET /api/v2/dags?is_favorite=true")
	r.want(422, "GET /api/v2/dags?paused=perhaps")
	r.want(422, "GET /api/v2/dags?tags=")
	r.want(422, "GET /api/v2/dags?dag_id_pattern=%00")
	r.want(414, "GET /api/v2/dags?dag_id_pattern="+strings.Repeat("a", 51_000))
	r.want(404, "GET /api/v2/dags/shoq")
	r.see("GET "+shop+"/details", "", "dag_display_name tags.*.name owners relative_fileloc timetable_summary params.n.value dag_run_timeout latest_dag_version.version_number",
		"The shop [daily,money] [ann] shop.py null 2 PT3600S 1")
	r.see("GET /api/v2/dags/other/details", "", "timetable_summary asset_expression.all.*.asset.name", "Asset [orders,s3://stock/]")
	r.see("GET "+shop+"/tasks?order_by=-task_id", "", "tasks.*.task_id tasks.*.is_mapped", "[last.say,items,each,broken,after] [false,false,true,false,false]")
	r.see("GET "+shop+"/tasks/broken", "", "retries downstream_task_ids", "1 [after]")
	r.want(400, "GET "+shop+"/tasks?order_by=colour")
	r.see("GET /api/v2/dagTags?tag_name_pattern=y&order_by=-name", "", "tags total_entries", "[money,daily] 2")
	r.see("GET "+shop+"/dagVersions/1", "", "dag_id", "shop")
	r.want(404, "GET /api/v2/dagSources/shop?version_number=2")
	r.with("Accept", "text/html").want(406, "GET /api/v2/dagSources/shop")
	if got := r.with("Accept", "text/plain").send("GET /api/v2/dagSources/shop"); got.text != shopDAGs || r.want(200, "GET /api/v2/dagSources/shop")["content"] != shopDAGs {
		r.Errorf("the source is %s", got.text)
	}
	r.want(400, "PATCH "+shop+"?update_mask=description", `{"is_paused": false}`)
	r.want(422, "PATCH /api/v2/dags", `{"is_paused": false}`)
	r.see("GET /api/v2/dags?paused=false", "", "total_entries", "0")
	r.see("PATCH /api/v2/dags?dag_id_pattern=~&tags=money", `{"is_paused": false}`, "total_entries dags.*.is_paused", "1 [false]")
}

func triggersRuns(r *rig) {
	const trigger = "POST " + shop + "/dagRuns"
	for body, status := range map[string]int{
		`{}`:                                 422,
		`{"logical_date": "soon"}`:           422,
		`{"logical_date": null, "conf": []}`: 422,
		`{"logical_date": null, "conf": {"n": "two"}}`:                      400,
		`{"logical_date": null, "dag_run_id": "a/b"}`:                       400,
		`{"logical_date": null, "dag_run_id": "backfill__1"}`:               400,
		`{"logical_date": "2021-03-04", "data_interval_end": "2021-03-04"}`: 422,
		`{"logical_date": "2021-03-04", "run_after": "2999-01-01"}`:         400,
	} {
		r.want(status, trigger, body)
	}
	r.see(trigger, `{"dag_run_id": "one", "logical_date": "2021-03-04T09:00:00+09:00", "conf": {"n": 3}, "note": "by hand",
		"data_interval_start": "2021-03-01T00:00:00Z", "data_interval_end": "2021-03-02T00:00:00Z"}`,
		"state logical_date data_interval_start conf note triggered_by triggering_user_name dag_versions.*.version_number",
		"queued 2021-03-04T00:00:00Z 2021-03-01T00:00:00Z {n:3} by hand rest_api "+r.user+" [1]")
	r.want(409, trigger, `{"dag_run_id": "one", "logical_date": null}`)
	r.see(trigger, `{"dag_run_id": "later", "logical_date": null, "run_after": "2999-01-01T00:00:00Z"}`, "logical_date conf", "null {}")
	r.awaitState(shopRun, "failed")

	for query, want := range map[string]string{
		"":                                       "[one,later]",
		"order_by=-run_after":                    "[later,one]",
		"state=queued&state=running":             "[later]",
		"logical_date_lte=2021-03-04":            "[one]",
		"logical_date_lt=2021-03-04":             "[]",
		"run_id_pattern=LAT":                     "[later]",
		"run_type=scheduled":                     "[]",
		"dag_version=2":                          "[]",
		"updated_at_gt=2999-01-01":               "[]",
		"triggering_user_name_pattern=" + r.user: "[one,later]",
	} {
		r.see("GET /api/v2/dags/~/dagRuns?"+query, "", "dag_runs.*.dag_run_id", want)
	}
	r.want(422, "GET "+shop+"/dagRuns?state=sleeping")
	r.want(404, "GET /api/v2/dags/shoq/dagRuns")
	r.want(422, "POST "+shop+"/dagRuns/list", `{}`)
	r.see("POST /api/v2/dags/~/dagRuns/list", `{"dag_ids": ["shop"], "states": ["failed"], "order_by": null, "end_date_gt": "2021-01-01T00:00:00Z"}`, "dag_runs.*.dag_run_id", "[one]")
	r.see("GET /api/v2/dags?last_dag_run_state=queued", "", "dags.*.dag_id", "[shop]")
	r.see("GET /api/v2/dagStats?dag_ids=shop", "", "dags.*.stats.*.count", "[[1,0,0,1]]")
	r.see("GET "+shop+"/dagRuns/later/taskInstances/after/dependencies", "", "dependencies.*.name", "[not_due,upstream]")
	r.want(204, "DELETE "+shop+"/dagRuns/later")
	r.want(404, "GET "+shop+"/dagRuns/later")
	r.want(404, "GET "+shop+"/dagRuns/later/taskInstances")
}

func listsInstances(r *rig) {
	for query, want := range map[string]string{
		"limit=5":                                 "7 [after,broken,items,last.say,each]",
		"state=failed&state=upstream_failed":      "2 [after,broken]",
		"state=none":                              "0 []",
		"queue=slow&pool=default_pool":            "1 [broken]",
		"try_number=2":                            "1 [broken]",
		"task_group_id=last":                      "1 [last.say]",
		"operator=BashOperator&order_by=-task_id": "2 [last.say,after]",
		"duration_gt=3600":                        "0 []",
	} {
		r.see("GET "+shopTIs+"?"+query, "", "total_entries task_instances.*.task_id", want)
	}
	r.want(422, "GET "+shopTIs+"?executor=Celery")
	r.want(422, "GET "+shopTIs+"?state=lost")
	r.want(422, "GET "+shopTIs+"?duration_lt=inf")
	r.see("POST "+allTIs+"/list", `{"state": [null, "failed"], "dag_run_ids": ["one"], "pool": null}`, "task_instances.*.task_id", "[broken]")
	r.see("GET "+shopTIs+"/each/listMapped?order_by=-map_index", "", "task_instances.*.rendered_map_index", "[2,1,0]")
	r.want(404, "GET "+shopTIs+"/items/listMapped")
	r.want(404, "GET "+shopTIs+"/each")
	r.see("GET "+shopTIs+"/each/1", "", "map_index state priority_weight", "1 success 1")
	r.see("GET "+shopTIs+"/last.say", "", "rendered_fields.bash_command", "echo one ***")
	r.see("GET "+shopTIs+"/broken/tries", "", "task_instances.*.try_number task_instances.*.state task_instances.*.max_tries", "[1,2] [failed,failed] [1,1]")
	r.see("GET "+shopTIs+"/each/2/tries/1", "", "state", "success")
	r.want(404, "GET "+shopTIs+"/broken/tries/3")
	r.want(404, "GET "+shopTIs+"/broken/logs/3")
	if log := r.send("GET " + shopTIs + "/broken/logs/1"); !json.Valid([]byte(log.text)) || !strings.Contains(log.text, "ValueError: no stock") {
		r.Errorf("the log is %s", log.text)
	}
	r.see("GET "+shopTIs+"/after/logs/0", "", "continuation_token content.*.level", "null [absent,absent,warning]")
}

func keepsXComs(r *rig) {
	const xcoms = shopTIs + "/each/xcomEntries"
	r.see("GET "+xcoms+"?xcom_key=return_value", "", "xcom_entries.*.map_index xcom_entries.*.value", "[0,1,2] [absent,absent,absent]")
	r.see("GET "+xcoms+"/return_value?map_index=1", "", "value.item logical_date", "1 2021-03-04T00:00:00Z")
	r.see("GET "+xcoms+"/return_value?map_index=1&stringify=true", "", "value", `{'item': 1, \it's\: None}`)
	r.want(404, "GET "+xcoms+"/return_value")
	const big = `12345678901234567890123`
	if got := r.send("POST "+xcoms, `{"key": "a/b", "value": `+big+`, "map_index": 0}`); got.status != 201 || !strings.Contains(got.text, big) {
		r.Errorf("created %v", got)
	}
	r.want(409, "POST "+xcoms, `{"key": "a/b", "value": 1, "map_index": 0}`)
	r.want(404, "POST "+xcoms, `{"key": "k", "value": 1, "map_index": 9}`)
	r.want(404, "PATCH "+xcoms+"/k", `{"value": 1, "map_index": 0}`)
	r.want(409, "PATCH "+shopTIs+"/items/xcomEntries/return_value", `{"value": []}`)
	r.see("PATCH "+xcoms+"/a/b", `{"value": null, "map_index": 0}`, "value", "null")
	r.see("GET "+allTIs+"/~/xcomEntries?xcom_key_pattern=a/&run_id_pattern=on", "", "xcom_entries.*.key", "[a/b]")
}

func keepsToAScope(r *rig) {
	c := r.as(access.Operator, "*_clock")
	for _, request := range []string{"GET /api/v2/dags/~/dagRuns", "GET " + allTIs, "GET " + allTIs + "/~/xcomEntries", "GET /api/v2/dagStats?dag_ids=shop"} {
		c.see(request, "", "total_entries", "0")
	}
	c.see("POST "+allTIs+"/list", `{"dag_ids": ["shop"]}`, "total_entries", "0")
	c.see("POST /api/v2/dags/~/dagRuns/list", `{}`, "total_entries", "0")
	c.see("GET /api/v2/dags/~/dagVersions", "", "dag_versions.*.dag_id", "[shop_clock]")
	c.see("GET /api/v2/dagTags", "", "tags", "[daily]")
	c.see("PATCH /api/v2/dags?dag_id_pattern=~", `{"is_paused": true}`, "total_entries dags.*.dag_id", "1 [shop_clock]")
	c.want(404, "GET /api/v2/dags/~/dagRuns/one/taskInstances")
	c.want(403, "GET /api/v2/dagSources/shop_clock")
	r.see("GET "+shop, "", "is_paused", "false")
}

func repairsRuns(r *rig) {
	const clearTasks, names = "POST " + shop + "/clearTaskInstances", "task_instances.*.task_id task_instances.*.map_index"
	r.see("PATCH "+shop, `{"is_paused": true}`, "is_paused", "true")
	r.see(clearTasks, `{}`, names, "[after,broken] [-1,-1]")
	r.see("POST "+shopRun+"/clear", `{}`, "total_entries", "7")
	r.see(clearTasks, `{"only_failed": false, "task_ids": [["each", 2], "items", ["each", 0]]}`, names, "[each,each,items] [0,2,-1]")
	for _, body := range []string{`{"task_ids": []}`, `{"task_ids": [["each"]]}`, `{"dag_run_id": "one", "end_date": "2021-01-01"}`, `{"dry_run": false, "reset_dag_runs": false}`} {
		r.want(422, clearTasks, body)
	}
	r.want(422, clearTasks, `{"end_date": "0001-01-01T00:00:00Z"}`)
	r.want(404, clearTasks, `{"dag_run_id": "two"}`)

	r.see("PATCH "+shopTIs+"/broken/dry_run", `{"new_state": "success", "include_downstream": true}`, "task_instances.*.state", "[upstream_failed,failed]")
	r.see("PATCH "+shopTIs+"/each?update_mask=note", `{"new_state": "failed", "note": "n"}`, "task_instances.*.state task_instances.*.note", "[success,success,success] [n,n,n]")
	r.see("PATCH "+shopTIs+"/each/1", `{"new_state": "skipped", "note": null}`, "task_instances.*.state task_instances.*.note", "[skipped] [null]")
	r.want(409, "PATCH "+shopTIs+"/each/1", `{"new_state": "skipped"}`)
	r.want(422, "PATCH "+shopTIs+"/each/1", `{"new_state": "running"}`)
	r.want(422, "PATCH "+shopRun, fmt.Sprintf(`{"state": "success", "note": %q}`, strings.Repeat("n", 1001)))

	r.see("PATCH "+shopRun, `{"state": "queued"}`, "state end_date note", "queued null by hand")
	r.see(clearTasks, `{"dry_run": false, "dag_run_id": "one", "include_past": true}`, "task_instances.*.state", "[null,null]")
	r.see("GET "+shopTIs+"/broken/tries", "", "task_instances.*.try_number task_instances.*.state", "[1,2,2] [failed,failed,null]")
	r.see("PATCH "+shopRun, `{"state": "success", "note": null}`, "state note", "success null")
	r.see("GET "+allTIs+"?state=success", "", "total_entries", "7")
	r.see("POST "+shopRun+"/clear", `{"dry_run": false}`, "state", "queued")
}

func followsALog(r *rig) {
	const run = "/api/v2/dags/shop_clock/dagRuns/talk"
	r.want(200, "PATCH /api/v2/dags/shop_clock", `{"is_paused": false}`)
	r.want(200, "POST /api/v2/dags/shop_clock/dagRuns", `{"dag_run_id": "talk", "logical_date": null}`)
	r.awaitState(run+"/taskInstances/talk", "running")
	r.want(409, "DELETE "+run)
	r.want(409, "DELETE /api/v2/dags/shop_clock")
	r.see("GET "+run+"/taskInstances/then/dependencies", "", "dependencies.*.name", "[upstream]")
	r.want(400, "GET "+run+"/taskInstances/talk/logs/1?token=-1")

	var followed, token string
	read := func() (more bool) {
		reply := r.want(200, "GET "+run+"/taskInstances/talk/logs/1?token="+token)
		for _, event := range pick(reply, "content.*.event").([]any) {
			followed += event.(string)
		}
		token, more = reply["continuation_token"].(string)
		return more
	}
	r.await("the first line", func() bool { return !read() || strings.Contains(followed, "first") })
	r.must(os.WriteFile(filepath.Join(r.home, "dags", "go-talk"), nil, 0o600))
	r.await("the log's end", func() bool { return !read() })

	whole, lines := "", r.with("Accept", "application/x-ndjson").send("GET "+run+"/taskInstances/talk/logs/1")
	for line := range strings.Lines(lines.text) {
		var entry struct{ Event string }
		r.must(json.Unmarshal([]byte(line), &entry))
		whole += entry.Event
	}
	if followed != whole || !strings.Contains(whole, "first"+strings.Repeat("x", 200_000)+"last") || lines.header.Get("Airflow-Continuation-Token") != "" {
		r.Errorf("followed %.500q, and the whole is %.500q", followed, whole)
	}
}

func outlivesItsFile(r *rig) {
	file := filepath.Join(r.home, "dags", "shop.py")
	r.must(os.WriteFile(file, []byte(shopDAGs+"\n1 / 0\n"), 0o600))
	r.await("the import error", func() bool { return r.want(200, "GET "+shop)["has_import_errors"] == true })
	r.want(400, "POST "+shop+"/dagRuns", `{"logical_date": null}`)
	r.must(os.Remove(file))
	r.await("the DAG to be stale", func() bool { return r.want(200, "GET "+shop)["is_stale"] == true })
	r.want(404, "POST "+shop+"/dagRuns", `{"logical_date": null}`)
	r.see("GET /api/v2/dags", "", "total_entries", "0")
	r.see("GET /api/v2/dags?exclude_stale=false&tags=money", "", "dags.*.max_active_runs", "[16]")
	r.want(204, "DELETE "+shop)
	r.want(404, "GET "+shop)
}
