package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/control"
)

// v1Files are DAGs as they are written for Airflow 2, but for the last.
var v1Files = map[string]string{
	"dags/sales.py": `
import os, time
from datetime import datetime, timedelta
from airflow import DAG, Dataset
from airflow.decorators import task

with DAG("sales", schedule=None, start_date=datetime(2021, 1, 1), tags=["money"], dagrun_timeout=timedelta(days=2), params={"n": 1}):
    @task(outlets=[Dataset("s3://lake/orders")])
    def extract(dag_run=None):
        print("it's a \"line\" \\ \x1b é")
        while os.path.exists(dag_run.conf.get("hold", "")):
            time.sleep(0.01)
        print("released")
        return {"rows": [1, None, True], "by": "it's"}

    @task
    def part(n): ...

    @task(retries=1, retry_delay=0)
    def load(dag_run=None):
        assert not dag_run.conf.get("fail")

    extract() >> part.expand(n=[1, 2]) >> load()
`,
	"dags/others.py": `
import time
from datetime import datetime, timedelta
from airflow import DAG, Dataset, sdk
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator

for name, schedule in {
    "cron": "0 6 * * *", "delta": timedelta(hours=36), "report": [Dataset("s3://lake/orders"), Dataset("s3://lake/rates")],
}.items():
    with DAG(name, schedule=schedule, start_date=datetime(2121 if name != "report" else 2021, 1, 1), tags=[name]):
        EmptyOperator(task_id="only")

with DAG("late", schedule="@once", start_date=datetime(2021, 1, 1)):
    task(task_id="slow", sla=timedelta(microseconds=1))(lambda: time.sleep(0.05))()

with sdk.DAG("three", on_failure_callback=lambda _: time.sleep(0.2)):
    EmptyOperator(task_id="only")
`,
	"dags/broken.py": "import airflow  # a DAG\nraise ValueError('no good')\n",
}

// v1 makes a request below /api/v1, whose body follows its path. Each expectation is a path and the JSON there.
func (c client) v1(status int, request string, expectations ...string) map[string]any {
	c.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	reply := c.want(status, parts[0]+" /api/v1"+parts[1], parts[2])
	for _, expectation := range expectations {
		path, want, _ := strings.Cut(expectation, " ")
		if got, _ := json.Marshal(pick(reply, path)); string(got) != want {
			c.Errorf("%s: %s is %s, want %s", request, path, got, want)
		}
	}
	return reply
}

func (c client) awaitV1(path, state string) {
	c.Helper()
	c.await(path+" to be "+state, func() bool { return strings.Contains(c.send("GET /api/v1"+path).text, `"state":"`+state+`"`) })
}

func TestAirflow2API(t *testing.T) {
	t.Parallel()
	r := newRig(t, v1Files, "sales", "three")
	// Each goes on from where the one before left off.
	for _, step := range []struct {
		name string
		test func(*rig, client)
	}{
		{"logins", v1Logins}, {"DAGs", v1DAGs}, {"triggers", v1Triggers}, {"instances", v1Instances}, {"output", v1Output},
		{"datasets", v1Datasets}, {"limits", v1Limits}, {"repairs", v1Repairs}, {"records", v1Records},
	} {
		t.Run(step.name, func(t *testing.T) {
			c := r.client
			c.TB = t
			step.test(r, c)
		})
	}
}

func v1Logins(r *rig, c client) {
	stranger := c.with("Authorization", "")
	for _, path := range []string{"/health", "/api/v1/health"} {
		beat, _ := pick(stranger.want(200, "GET "+path), "scheduler.latest_scheduler_heartbeat").(string)
		if !regexp.MustCompile(`:\d\d(\.\d{6})?\+00:00$`).MatchString(beat) {
			c.Errorf("%s has the heartbeat %q", path, beat)
		}
	}
	stranger.v1(401, "GET /version", "status 401", `title "Unauthorized"`)

	const password = "a script's password"
	command(r, control.CreateUser, control.NewUser{User: access.User{Name: "script", Role: access.Viewer}, Password: password})
	basic := &http.Request{Header: http.Header{}}
	basic.SetBasicAuth("script", password)
	script := c.with("Authorization", basic.Header.Get("Authorization"))
	script.v1(200, "GET /version", `version "2.10.0"`)
	script.v1(403, "POST /dags/sales/dagRuns", "status 403")
	script.v1(404, "GET /plugins", "status 404")

	document := c.v1(200, "GET /openapi.json")
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(fmt.Sprint(document), -1) {
		if pick(document, "components.schemas."+ref[1]) == "absent" {
			c.Errorf("the document lacks %s", ref[0])
		}
	}
}

func v1DAGs(_ *rig, c client) {
	c.v1(200, "GET /dags?limit=2&offset=1&order_by=-dag_id", `dags.*.dag_id ["sales","report"]`, "total_entries 6")
	c.v1(200, "GET /dags?limit=0&tags=money,cron&tags=delta&fields=dag_id", `dags [{"dag_id":"cron"},{"dag_id":"delta"},{"dag_id":"sales"}]`)
	c.v1(200, "GET /dags?tags=cron,delta,report,money", `dags.*.schedule_interval [{"__type":"CronExpression","value":"0 6 * * *"},`+
		`{"__type":"TimeDelta","days":1,"microseconds":0,"seconds":43200},{"__type":"CronExpression","value":"Dataset"},null]`)
	c.v1(400, "GET /dags?fields=colour")
	c.v1(400, "GET /dags?order_by=colour")
	c.v1(400, "GET /dags?limit=-1")
	c.v1(404, "GET /dags/none", "status 404")
	c.v1(200, "GET /dags/cron", `next_dagrun "2121-01-01T06:00:00+00:00"`, "is_active true")
	c.v1(200, "GET /dags/sales/details", "dag_run_timeout.days 2", "params.n.value 1", `start_date "2021-01-01T00:00:00+00:00"`)
	c.v1(200, "GET /dags/report/details?fields=dataset_expression", ` {"dataset_expression":{"all":["s3://lake/orders","s3://lake/rates"]}}`)
	c.v1(200, "GET /dags/sales/tasks?order_by=-task_id", `tasks.*.task_id ["part","load","extract"]`, "tasks.*.is_mapped [true,false,false]")
	c.v1(200, "GET /dags/sales/tasks/load", "retries 1", `start_date "2021-01-01T00:00:00+00:00"`, `ui_color "absent"`)

	source := fmt.Sprint("GET /api/v1/dagSources/", c.v1(200, "GET /dags/sales")["file_token"])
	if text := c.with("Accept", "*/*").send(source).text; text != v1Files["dags/sales.py"] || c.want(200, source)["content"] != text {
		c.Errorf("the source is %q", text)
	}
	c.v1(404, "GET /dagSources/not.a.token")

	c.v1(400, `PATCH /dags {"is_paused": false}`)
	c.v1(400, `PATCH /dags/sales?update_mask=tags {"is_paused": false}`)
	c.v1(400, "PATCH /dags/sales")
	c.v1(200, `PATCH /dags/sales?update_mask=is_paused {"is_paused": false}`, "is_paused false")
	c.v1(200, `PATCH /dags?dag_id_pattern=~&tags=report {"is_paused": false}`, `dags.*.dag_id ["report"]`)
	c.v1(200, `PATCH /dags?dag_id_pattern=LAT {"is_paused": false}`, "total_entries 1")
	c.v1(200, "GET /dags?paused=False", `dags.*.dag_id ["late","report","sales"]`)

	c.await("the import error", func() bool { return c.v1(200, "GET /importErrors")["total_entries"] == 1.0 })
	failure := c.v1(200, fmt.Sprint("GET /importErrors/", pick(c.v1(200, "GET /importErrors"), "import_errors.0.import_error_id")))
	if !strings.Contains(fmt.Sprint(failure["stack_trace"]), "no good") {
		c.Errorf("the import error is %v", failure)
	}
}

func v1Triggers(_ *rig, c client) {
	const trigger = "POST /dags/sales/dagRuns "
	asCurl := c.with("Content-Type", "application/x-www-form-urlencoded")
	asCurl.v1(200, trigger+`{"execution_date": "2021-03-04T09:00:00+09:00", "note": "first", "conf": null}`, `note "first"`, "conf {}",
		`dag_run_id "manual__2021-03-04T00:00:00+00:00"`, `execution_date "2021-03-04T00:00:00+00:00"`, `state "queued"`, "external_trigger true")
	c.v1(200, trigger+`{"dag_run_id": "bad", "logical_date": "2021-03-05T00:00:00.5Z", "conf": {"fail": true}}`, `logical_date "2021-03-05T00:00:00.500000+00:00"`)
	c.v1(409, trigger+`{"dag_run_id": "bad"}`, `title "Conflict"`)
	c.v1(409, trigger+`{"logical_date": "2021-03-04T00:00:00Z"}`)
	for _, body := range []string{
		`{"dag_run_id": "../up"}`, `{"dag_run_id": "scheduled__x"}`, `{"execution_date": "soon"}`, `{"state": "success"}`, `{"conf": [1]}`, `{`,
		`{"execution_date": "2022-01-01T00:00:00Z", "logical_date": "2022-01-02T00:00:00Z"}`, `{"data_interval_start": "2022-01-01T00:00:00Z"}`,
	} {
		c.v1(400, trigger+body, "status 400")
	}
	c.v1(404, "POST /dags/none/dagRuns")

	// With no body, and of a DAG that Airflow 3's routes would give no date.
	run := c.v1(200, "POST /dags/three/dagRuns")
	if run["logical_date"] == nil {
		c.Errorf("the run is %v", run)
	}
	path := fmt.Sprint("/dags/three/dagRuns/", run["dag_run_id"])
	c.v1(204, "DELETE "+path)
	c.v1(404, "GET "+path)

	// Its callback outlasts it.
	c.v1(200, `POST /dags/three/dagRuns {"dag_run_id": "ended"}`)
	c.v1(200, `PATCH /dags/three/dagRuns/ended {"state": "failed"}`)
	c.v1(204, "DELETE /dags/three/dagRuns/ended")

	c.awaitV1("/dags/sales/dagRuns/bad", "failed")
	c.awaitV1(v1Good, "success")
	c.v1(200, "GET /dags/sales/dagRuns?order_by=-execution_date&limit=1&fields=dag_run_id", `dag_runs [{"dag_run_id":"bad"}]`, "total_entries 2")
	c.v1(200, "GET /dags/sales/dagRuns?execution_date_lte=2021-03-04T09:00:00+09:00", `dag_runs.*.state ["success"]`)
	c.v1(200, "GET /dags/~/dagRuns?state=failed,queued&execution_date_gte=2021-03-05", `dag_runs.*.dag_run_id ["bad"]`)
	c.v1(400, "GET /dags/~/dagRuns?state=faild")
	c.v1(200, "GET /dagStats?dag_ids=sales,none", "dags.0.stats.*.count [0,0,1,1]")
	c.v1(200, `POST /dags/~/dagRuns/list {"dag_ids": ["sales"], "page_offset": 1, "order_by": "-execution_date"}`, `dag_runs.*.note ["first"]`)
	c.v1(200, `POST /dags/~/dagRuns/list {"dag_ids": [], "states": ["failed"], "end_date_gte": "2021-01-01T00:00:00Z"}`, "total_entries 1")
}

const (
	v1Good = "/dags/sales/dagRuns/manual__2021-03-04T00%3A00%3A00%2B00%3A00"
	v1Bad  = "/dags/sales/dagRuns/bad"
)

func v1Instances(_ *rig, c client) {
	const all, batch = "GET " + v1Bad + "/taskInstances", "POST /dags/~/dagRuns/~/taskInstances/list "
	c.v1(200, all, `task_instances.*.task_id ["extract","load","part","part"]`)
	c.v1(200, "GET /dags/~/dagRuns/~/taskInstances?state=failed&pool=default_pool&duration_gte=0", `task_instances.*.task_id ["load"]`)
	c.v1(400, all+"?executor=Celery")
	c.v1(400, all+"?duration_gte=NaN")
	c.v1(200, batch+`{"dag_ids": ["sales"], "task_ids": ["load"], "state": ["success", null]}`, `task_instances.*.execution_date ["2021-03-04T00:00:00+00:00"]`)
	c.v1(200, batch+`{"dag_run_ids": ["bad"], "page_limit": 1}`, "total_entries 4", `task_instances.*.task_id ["extract"]`)
	c.v1(200, all+"/load", `state "failed"`, "try_number 2", "max_tries 1", "sla_miss null")
	c.v1(200, batch+`{"pool": ["", "a,default_pool"]}`, "total_entries 0")
	c.v1(200, all+"?pool=a,default_pool", "total_entries 4")
	c.v1(404, all+"/part")
	c.v1(200, all+"/part/1", "map_index 1")
	c.v1(200, all+"/part/listMapped?order_by=-map_index", "task_instances.*.map_index [1,0]")
	c.v1(404, all+"/load/listMapped")
	c.v1(200, all+"/load/tries?order_by=-try_number", "task_instances.*.try_number [2,1]")
	c.v1(200, all+"/load/tries/1", `state "failed"`)
	c.v1(404, all+"/load/tries/3")
	c.v1(200, all+"/part/1/tries", "total_entries 1")
	c.v1(200, all+"/part/1/tries/1", "map_index 1")
	c.v1(200, all+"/load/links")

	c.awaitV1("/dags/late/dagRuns", "success")
	c.v1(200, "GET /dags/late/dagRuns/~/taskInstances", `task_instances.*.sla_miss.execution_date ["2021-01-01T00:00:00+00:00"]`)
}

func v1Output(r *rig, c client) {
	const xcoms = "GET " + v1Bad + "/taskInstances/extract/xcomEntries"
	c.v1(200, xcoms+"/return_value", `value "{'rows': [1, None, True], 'by': \"it's\"}"`)
	c.v1(200, xcoms+"/return_value?stringify=false", "value.rows [1,null,true]")
	c.v1(404, xcoms+"/other")
	c.v1(200, "GET /dags/~/dagRuns/~/taskInstances/extract/xcomEntries?xcom_key=return_value&limit=1", "total_entries 2", `xcom_entries.*.value ["absent"]`)

	c.must(os.RemoveAll(filepath.Join(r.home, "logs", "dag_id=late")))
	const gone = "GET /dags/late/dagRuns/scheduled__2021-01-01T00:00:00+00:00/taskInstances/slow/logs/1"
	c.await("word that the log is gone", func() bool { return strings.Contains(fmt.Sprint(c.v1(200, gone)), "no log") })
	c.v1(200, gone+"?token=0", `content "[('', '')]"`)

	hold := filepath.Join(r.home, "hold")
	c.must(os.WriteFile(hold, nil, 0o600))
	c.v1(200, fmt.Sprintf(`POST /dags/sales/dagRuns {"dag_run_id": "held", "conf": {"hold": %q}}`, hold))
	const held = "/dags/sales/dagRuns/held"
	const log = "GET " + held + "/taskInstances/extract/logs/1"
	c.awaitV1(held+"/taskInstances/extract", "running")
	var first map[string]any
	c.await("the first line", func() bool {
		first = c.v1(200, log)
		return strings.Contains(fmt.Sprint(first["content"]), `it\'s a "line" \\ \x1b é\n`)
	})
	if unmet := c.v1(200, "GET "+held+"/taskInstances/load/dependencies"); pick(unmet, "dependencies.0.reason") == "absent" {
		c.Errorf("load waits for %v", unmet)
	}
	c.must(os.Remove(hold))
	c.awaitV1(held, "success")

	rest := c.v1(200, fmt.Sprint(log, "?token=", first["continuation_token"]))
	if text := fmt.Sprint(rest["content"]); !strings.Contains(text, "released") || strings.Contains(text, "line") {
		c.Errorf("after the token comes %s", text)
	}
	whole := c.with("Accept", "*/*").send("GET /api/v1" + held + "/taskInstances/extract/logs/1?full_content=true").text
	if !strings.Contains(whole, "it's a \"line\" \\ \x1b é\n") || !strings.Contains(whole, "released\n") {
		c.Errorf("as text, the log is %q", whole)
	}
	c.v1(200, fmt.Sprint(log, "?token=", len(whole)), `content "[('', '')]"`, fmt.Sprintf(`continuation_token "%d"`, len(whole)))
	c.v1(400, log+"?token=x")
	c.v1(404, "GET "+held+"/taskInstances/extract/logs/2")
	c.v1(204, "DELETE "+held)
}

func v1Datasets(_ *rig, c client) {
	orders := url.PathEscape("s3://lake/orders")
	c.v1(200, "GET /datasets?order_by=-uri", `datasets.*.uri ["s3://lake/rates","s3://lake/orders"]`)
	c.v1(200, "GET /datasets?dag_ids=sales,cron", `datasets.*.uri ["s3://lake/orders"]`)
	c.v1(200, "GET /datasets?dag_ids=cron&dag_ids=sales", "total_entries 1")
	c.v1(200, "GET /datasets?uri_pattern=rat", "total_entries 1")
	dataset := c.v1(200, "GET /datasets/"+orders, `producing_tasks.*.task_id ["extract"]`, `consuming_dags.*.dag_id ["report"]`)
	c.v1(200, fmt.Sprint("GET /datasets/events?source_run_id=bad&dataset_id=", dataset["id"]), `dataset_events.*.source_task_id ["extract"]`)
	c.v1(200, "GET /datasets/queuedEvent/"+orders, `queued_events.*.dag_id ["report"]`)
	c.v1(200, "GET /dags/report/datasets/queuedEvent/"+orders, `uri "s3://lake/orders"`)

	c.v1(404, `POST /datasets/events {"dataset_uri": "s3://lake/none"}`)
	c.v1(200, `POST /datasets/events {"dataset_uri": "s3://lake/rates", "extra": {"day": 4}}`, `extra {"day":4,"from_rest_api":true}`, "source_dag_id null")
	c.awaitV1("/dags/report/dagRuns", "success")
	run := pick(c.v1(200, "GET /dags/report/dagRuns", `dag_runs.*.run_type ["dataset_triggered"]`), "dag_runs.0.dag_run_id")
	c.v1(200, fmt.Sprint("GET /dags/report/dagRuns/", run, "/upstreamDatasetEvents"), `dataset_events.0.created_dagruns.*.dag_id ["report"]`)
	c.v1(404, "GET /dags/report/datasets/queuedEvent")

	c.v1(200, `POST /datasets/events {"dataset_uri": "s3://lake/orders"}`)
	c.v1(204, "DELETE /dags/report/datasets/queuedEvent/"+orders)
	c.v1(404, "DELETE /datasets/queuedEvent/"+orders)
}

func v1Limits(r *rig, c client) {
	token := c.v1(200, "GET /dags/sales")["file_token"]
	limited := r.as(access.Operator, "late")
	limited.TB = c.TB
	limited.v1(200, "GET /dags", `dags.*.dag_id ["late"]`, "total_entries 1")
	limited.v1(200, `PATCH /dags?dag_id_pattern=~ {"is_paused": true}`, "total_entries 1")
	c.v1(200, "GET /dags/sales", "is_paused false")
	for request, total := range map[string]string{
		"GET /dags/~/dagRuns": "1", "POST /dags/~/dagRuns/list": "1", `POST /dags/~/dagRuns/list {"dag_ids": ["sales"]}`: "0",
		"GET /dags/~/dagRuns/~/taskInstances": "1", "POST /dags/~/dagRuns/~/taskInstances/list": "1",
		"GET /dags/~/dagRuns/~/taskInstances/~/xcomEntries": "0", "GET /datasets": "0", "GET /datasets/events": "0", "GET /importErrors": "0",
	} {
		limited.v1(200, request, "total_entries "+total)
	}
	limited.v1(403, fmt.Sprint("GET /dagSources/", token))
	limited.v1(404, "GET /datasets/"+url.PathEscape("s3://lake/orders"))
}

func v1Repairs(_ *rig, c client) {
	const clearTasks, mark, load = "POST /dags/sales/clearTaskInstances ", "POST /dags/sales/updateTaskInstancesState ", v1Bad + "/taskInstances/load"
	// Each is a dry run unless it says otherwise.
	c.v1(200, clearTasks, `task_instances [{"dag_id":"sales","dag_run_id":"bad","execution_date":"2021-03-05T00:00:00.500000+00:00","task_id":"load"}]`)
	c.v1(200, clearTasks+`{"only_failed": false, "task_ids": ["part"], "include_downstream": true, "end_date": "2021-03-04T00:00:00Z", "include_subdags": true}`,
		`task_instances.*.task_id ["load","part","part"]`)
	c.v1(400, clearTasks+`{"dag_run_id": "bad", "start_date": "2021-03-04T00:00:00Z"}`)
	c.v1(200, "POST "+v1Bad+"/clear", `task_instances.*.task_id ["extract","load","part","part"]`)
	c.v1(200, mark+`{"task_id": "load", "execution_date": "2021-03-04T00:00:00Z", "new_state": "skipped", "include_future": true}`, "task_instances.1.dag_run_id \"bad\"")
	c.v1(400, mark+`{"task_id": "load", "new_state": "success"}`)
	c.v1(200, "PATCH "+load+` {"new_state": "success"}`, `task_id "load"`)
	c.v1(400, "PATCH "+load+` {"new_state": "running"}`)
	c.v1(200, "GET "+load, `state "failed"`, "try_number 2")

	c.v1(200, clearTasks+`{"dry_run": false, "dag_run_id": "bad", "reset_dag_runs": true}`, `task_instances.*.task_id ["load"]`)
	c.awaitV1(v1Bad, "failed")
	c.v1(200, "GET "+load, "try_number 4")
	c.v1(200, mark+`{"dry_run": false, "task_id": "load", "dag_run_id": "bad", "new_state": "success"}`, `task_instances.*.task_id ["load"]`)
	c.v1(200, "GET "+load, `state "success"`)
	c.v1(200, "PATCH "+v1Bad+`/taskInstances/part/1 {"dry_run": false, "new_state": "skipped"}`)
	c.v1(200, "GET "+v1Bad+"/taskInstances/part/listMapped", `task_instances.*.state ["success","skipped"]`)
	c.v1(200, "PATCH "+v1Bad+` {"state": "failed"}`, `state "failed"`)
	c.v1(400, "PATCH "+v1Bad+` {"state": "running"}`)

	c.v1(200, "PATCH "+v1Bad+`/setNote {"note": "seen"}`, `note "seen"`)
	c.v1(400, "PATCH "+v1Bad+"/setNote")
	c.v1(200, "PATCH "+v1Bad+`/setNote {"note": null}`, "note null")
	c.v1(200, "PATCH "+load+`/setNote {"note": "by hand"}`, `note "by hand"`)
	c.v1(200, "PATCH "+v1Bad+`/taskInstances/part/0/setNote {"note": "zero"}`, `note "zero"`, "map_index 0")

	c.v1(200, "POST "+v1Good+`/clear {"dry_run": false}`, `note "first"`)
	c.awaitV1(v1Good, "success")
	c.v1(200, "GET "+v1Good+"/taskInstances/extract", "try_number 2")
	c.v1(204, "DELETE /dags/late")
	c.v1(200, "GET /dags/late/dagRuns", "total_entries 0")
}

func v1Records(r *rig, c client) {
	c.v1(200, `POST /variables {"key": "a/b", "value": "1", "description": "kept"}`)
	c.v1(200, `POST /variables {"key": "a/b", "value": "2", "description": "kept"}`, `value "2"`)
	c.v1(200, `PATCH /variables/a%2Fb?update_mask=value {"key": "a/b", "value": "3", "description": "not"}`, ` {"description":"kept","key":"a/b","value":"3"}`)
	c.v1(400, `PATCH /variables/a/b {"key": "c", "value": "4"}`)
	c.v1(200, `POST /variables {"key": "api_key", "value": "hunter2"}`, `value "***"`)
	c.v1(200, "GET /variables?order_by=-key", `variables.*.value ["***","3"]`)
	c.v1(204, "DELETE /variables/a/b")
	c.v1(404, "GET /variables/a/b")

	const connection = `POST /connections {"connection_id": "db", "conn_type": "postgres", "password": "hunter2", "extra": "{\"token\": \"hunter3\"}"}`
	for _, reply := range []any{
		c.v1(200, connection, `password "absent"`),
		c.v1(409, connection),
		c.v1(200, `PATCH /connections/db?update_mask=host,port {"host": "h", "port": 1, "login": "not"}`, `host "h"`, "port 1", "login null"),
		c.v1(200, "GET /connections/db", `conn_type "postgres"`),
		c.v1(200, "GET /connections", "total_entries 1"),
	} {
		if strings.Contains(fmt.Sprint(reply), "hunter") {
			c.Errorf("a secret is in %v", reply)
		}
	}
	if kept := command(r, control.Connections.Get, "db"); kept.Password != "hunter2" {
		c.Errorf("the password has become %q", kept.Password)
	}
	c.v1(204, "DELETE /connections/db")

	c.v1(200, `POST /pools {"name": "etl", "slots": 2}`, "open_slots 2")
	c.v1(409, `POST /pools {"name": "etl", "slots": 2}`)
	c.v1(200, `PATCH /pools/etl {"name": "etl", "slots": 999}`, "slots 999")
	c.v1(200, `PATCH /pools/default_pool?update_mask=slots {"slots": 7}`, "slots 7")
	c.v1(200, "GET /pools?order_by=-slots", `pools.*.name ["etl","default_pool"]`)
	c.v1(400, "DELETE /pools/default_pool")
	c.v1(204, "DELETE /pools/etl")
	c.v1(404, "GET /pools/etl")
}
