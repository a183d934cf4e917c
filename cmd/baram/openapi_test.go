//go:build integration

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// The documents, within an installed Airflow.
const (
	apiDocument   = "api_fastapi/core_api/openapi/v2-rest-api-generated.yaml"
	loginDocument = "api_fastapi/auth/managers/simple/openapi/v2-simple-auth-manager-generated.yaml"
)

func airflowFile(t *testing.T, name string) string {
	found, _ := filepath.Glob(filepath.Join(airflowPython(t), "../../lib/python*/site-packages/airflow", name))
	if len(found) == 0 {
		t.Fatalf("the installed Airflow has no %s", name)
	}
	return found[0]
}

const contractDAGs = `
from airflow.sdk import DAG, Asset, AssetAlias, BaseOperatorLink, Param, TaskGroup
orders, rates, daily = Asset("orders", "s3://shop/orders", extra={"rows": 1}), Asset("rates"), AssetAlias("daily")

class Dashboard(BaseOperatorLink):
    name = "Dashboard"
    def get_link(self, operator, *, ti_key):
        return "https://example.com"

with DAG("sales", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 9), tags=["shop"], doc_md="Sales.",
         dagrun_timeout=timedelta(hours=1), params={"who": Param("nobody", type="string", description="Whom to greet.")}):
    @task(outlets=[orders, daily], retries=1, execution_timeout=timedelta(minutes=5))
    def greet(params=None, outlet_events=None):
        print("hello,", params["who"])
        outlet_events[daily].add(orders)
        return [1, 2]

    @task
    def double(n):
        return 2 * n

    with TaskGroup("each", prefix_group_id=False):
        double.expand(n=(greeting := greet()))
    greeting.operator.operator_extra_links = (Dashboard(),)

for name, schedule in {"report": [orders], "audit": orders & rates}.items():
    with DAG(name, schedule=schedule) as globals()[name]:
        BashOperator(task_id="read", bash_command="true", inlets=[orders])

with DAG("dormant", schedule="@daily", start_date=datetime(2021, 3, 1), is_paused_upon_creation=True):
    BashOperator(task_id="never", bash_command="true")
`

func serveContract(t *testing.T) (s *site, password string) {
	s = newSite(t)
	s.putDAG("dags/shop.py", contractDAGs)
	s.putDAG("dags/broken.py", "1 / 0")
	s.serve("sales", "report", "audit", "dormant")
	return s, strings.TrimSpace(string(check(os.ReadFile(s.path("home/admin-password")))))
}

func TestIntegrationClientGeneratedFromAirflowsDocument(t *testing.T) {
	module := t.TempDir()
	if err := os.CopyFS(module, os.DirFS("testdata/client")); err != nil {
		t.Fatal(err)
	}
	goCommand := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = module
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	generate := func(name, document, operations string) {
		goCommand("tool", "oapi-codegen", "-generate", "types,client", "-package", name, "-include-operation-ids", operations,
			"-o", name+"/client.go", airflowFile(t, document))
	}
	generate("auth", loginDocument, "create_token")
	generate("api", apiDocument, "trigger_dag_run,get_dag_run,get_log")

	s, password := serveContract(t)
	out := goCommand("run", ".", s.url, "admin", password, "sales", "greet")
	if !strings.Contains(out, "state: success\n") || !strings.Contains(out, "log: hello, generated code\n") {
		t.Errorf("the client printed:\n%s", out)
	}
}

// contract makes requests, and holds them and their replies to Airflow's document.
type contract struct {
	*site
	token    string
	document map[string]any
	schemas  *jsonschema.Compiler
	// names has the value of each parameter in a path.
	names map[string]string
	// succeeded has the routes that have answered with success.
	succeeded map[string]bool
}

func newContract(t *testing.T) *contract {
	s, password := serveContract(t)
	c := &contract{site: s, schemas: jsonschema.NewCompiler(), succeeded: map[string]bool{}}
	var document any
	if err := yaml.Unmarshal(check(os.ReadFile(airflowFile(t, apiDocument))), &document); err != nil {
		t.Fatal(err)
	}
	c.document = parsed(check(json.Marshal(document))).(map[string]any)
	c.schemas.AssertFormat()
	if err := c.schemas.AddResource("airflow.json", c.document); err != nil {
		t.Fatal(err)
	}
	_, login := c.send("POST", "/auth/token", fmt.Sprintf(`{"username": "admin", "password": %q}`, password))
	c.token = fmt.Sprint(within(parsed(login), "access_token"))
	return c
}

func parsed(text []byte) any { return check(jsonschema.UnmarshalJSON(bytes.NewReader(text))) }

// within follows keys into JSON, taking the first item of each list on the way.
func within(value any, keys ...string) any {
	for _, key := range keys {
		if items, _ := value.([]any); len(items) > 0 {
			value = items[0]
		}
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

var parameter = regexp.MustCompile(`\{\w+\}`)

func (c *contract) send(method, path, body string) (status int, reply []byte) {
	return c.request("Bearer "+c.token, method, path, body)
}

func (c *contract) fill(template string) string {
	return parameter.ReplaceAllStringFunc(template, func(name string) string { return url.PathEscape(c.names[strings.Trim(name, "{}")]) })
}

// call takes a route as the document spells it, less /api/v2 and with any query.
func (c *contract) call(want int, route, body string) any {
	c.Helper()
	method, target, _ := strings.Cut(strings.Replace(route, " ", " /api/v2", 1), " ")
	path, _, _ := strings.Cut(target, "?")
	operation := []string{"paths", path, strings.ToLower(method)}
	if body = c.fill(body); body != "" && want != http.StatusUnprocessableEntity {
		c.validate("the request of "+route, []byte(body), append(operation, "requestBody"))
	}
	status, reply := c.send(method, c.fill(target), body)
	if status != want {
		c.Errorf("%s: status %d, want %d: %s", route, status, want, reply)
		return nil
	}
	c.succeeded[method+" "+path] = c.succeeded[method+" "+path] || status < 300
	if route == "DELETE"+dagRoute && len(reply) == 0 {
		return nil // Airflow answers 204 too, though its document says 200
	}
	return c.validate(route, reply, append(operation, "responses", strconv.Itoa(status)))
}

func (c *contract) validate(what string, text []byte, place []string) any {
	c.Helper()
	switch {
	case within(c.document, place...) == nil:
		c.Errorf("%s: Airflow's document has no %q", what, place)
		return nil
	case len(text) == 0 && within(c.document, append(place, "content")...) == nil:
		return nil
	}
	steps := []string{"airflow.json#"}
	for _, key := range append(place, "content", "application/json", "schema") {
		steps = append(steps, url.PathEscape(strings.ReplaceAll(key, "/", "~1")))
	}
	pointer := strings.Join(steps, "/")
	value := parsed(text)
	if err := check(c.schemas.Compile(pointer)).Validate(value); err != nil {
		c.Errorf("%s: %v\n%s", what, err, text)
	}
	return value
}

// registered lists the routes under /api/v2 that the server's own document has.
func (c *contract) registered() (routes []string) {
	_, document := c.send("GET", "/openapi.json", "")
	for path, operations := range within(parsed(document), "paths").(map[string]any) {
		for method := range operations.(map[string]any) {
			if strings.HasPrefix(path, "/api/v2/") {
				routes = append(routes, strings.ToUpper(method)+" "+path)
			}
		}
	}
	return slices.Sorted(slices.Values(routes))
}

// naming runs do with some other values for the parameters.
func (c *contract) naming(others map[string]string, do func()) {
	usual := maps.Clone(c.names)
	maps.Copy(c.names, others)
	do()
	c.names = usual
}

func (c *contract) comesTo(route, want string, keys ...string) {
	c.await(route+" to give "+want, func() bool { return c.Failed() || fmt.Sprint(within(c.call(200, route, ""), keys...)) == want })
}

const (
	dagRoute      = " /dags/{dag_id}"
	runRoute      = dagRoute + "/dagRuns/{dag_run_id}"
	instanceRoute = runRoute + "/taskInstances/{task_id}"
)

func TestIntegrationRepliesFitAirflowsDocument(t *testing.T) {
	c := newContract(t)
	c.names = map[string]string{
		"dag_id": "sales", "dag_run_id": "first", "task_id": "greet", "map_index": "1", "try_number": "1", "task_try_number": "1",
		"xcom_key": "return_value", "version_number": "1", "variable_key": "region", "connection_id": "db", "pool_name": "narrow",
	}
	c.create()
	routes := c.registered()
	for _, route := range routes {
		if strings.HasPrefix(route, "GET ") {
			c.read(strings.Replace(route, "/api/v2", "", 1))
		}
	}
	c.refusals()
	c.change()
	for _, route := range routes {
		if !c.succeeded[route] {
			t.Errorf("%s is registered, and this test has not seen it succeed", route)
		}
	}
	t.Logf("%d routes", len(routes))
}

// create leaves something for every list.
func (c *contract) create() {
	learn := func(name string, reply any, keys ...string) { c.names[name] = fmt.Sprint(within(reply, keys...)) }
	c.call(201, "POST /variables", `{"key": "region", "value": "eu", "description": "Where."}`)
	c.call(201, "POST /connections", `{"connection_id": "db", "conn_type": "postgres", "port": 5432, "password": "hunter2", "extra": "{}"}`)
	c.call(201, "POST /pools", `{"name": "narrow", "slots": 1}`)
	c.call(200, "POST"+dagRoute+"/dagRuns", `{"dag_run_id": "first", "logical_date": "2021-03-04T00:00:00Z", "conf": {"who": "you"}, "note": "A test."}`)
	c.comesTo("GET"+runRoute, "success", "state")
	c.naming(map[string]string{"dag_id": "report"}, func() { c.comesTo("GET"+dagRoute+"/dagRuns", "success", "dag_runs", "state") })
	learn("report_run_id", c.call(200, "GET /assets/events?source_dag_id=sales", ""), "asset_events", "created_dagruns", "run_id")
	c.comesTo("GET /importErrors", "1", "total_entries")

	const days = `{"dag_id": "dormant", "from_date": "2021-03-01T00:00:00Z", "to_date": "2021-03-02T00:00:00Z"}`
	c.call(200, "POST /backfills/dry_run", days)
	learn("backfill_id", c.call(200, "POST /backfills", days), "id")
	learn("asset_id", c.call(200, "GET /assets?name_pattern=orders", ""), "assets", "id")
	learn("asset_alias_id", c.call(200, "GET /assets/aliases", ""), "asset_aliases", "id")
	learn("import_error_id", c.call(200, "GET /importErrors", ""), "import_errors", "import_error_id")
	learn("event_log_id", c.call(200, "GET /eventLogs", ""), "event_logs", "event_log_id")
}

// read fails on an empty list, which would say nothing of its items.
func (c *contract) read(route string) {
	others := map[string]string{}
	switch {
	case strings.Contains(route, "{map_index}"), strings.HasSuffix(route, "/listMapped"):
		others["task_id"] = "double"
	case strings.HasSuffix(route, "/queuedEvents"):
		others["dag_id"] = "audit"
	case strings.HasSuffix(route, "/upstreamAssetEvents"):
		others["dag_id"], others["dag_run_id"] = "report", c.names["report_run_id"]
	case route == "GET /backfills":
		route += "?dag_id=dormant"
	}
	c.naming(others, func() {
		if fmt.Sprint(within(c.call(200, route, ""), "total_entries")) == "0" {
			c.Errorf("%s lists nothing", route)
		}
	})
}

func (c *contract) refusals() {
	c.naming(map[string]string{"dag_id": "absent"}, func() { c.call(404, "GET"+dagRoute, "") })
	c.call(409, "POST /pools", `{"name": "narrow", "slots": 1}`)
	c.call(400, "PATCH /variables/{variable_key}", `{"key": "other", "value": ""}`)
	c.call(422, "POST /pools", `{"slots": "many"}`)
	c.call(422, "GET /pools?limit=-1", "")
	token := c.token
	c.token = "wrong"
	c.call(401, "GET /pools", "")
	c.token = token
}

func (c *contract) change() {
	for name, entity := range map[string]string{
		"variables": `{"key": "b", "value": 1}`, "connections": `{"connection_id": "b", "conn_type": "http"}`, "pools": `{"name": "b", "slots": 1}`,
	} {
		c.call(200, "PATCH /"+name, `{"actions": [{"action": "create", "entities": [`+entity+`]}, {"action": "delete", "entities": ["absent"]}]}`)
	}
	for route, body := range map[string]string{
		" /variables/{variable_key}":    `{"key": "region", "value": "us"}`,
		" /connections/{connection_id}": `{"connection_id": "db", "conn_type": "mysql"}`,
		" /pools/{pool_name}":           `{"pool": "narrow", "slots": 2, "include_deferred": true}`,
	} {
		c.call(200, "PATCH"+route, body)
		c.call(204, "DELETE"+route, "")
	}
	for _, action := range []string{"pause", "unpause", "cancel"} {
		c.call(200, "PUT /backfills/{backfill_id}/"+action, "")
	}
	c.naming(map[string]string{"dag_id": "audit"}, func() {
		for _, owner := range []string{" /assets/{asset_id}", dagRoute + "/assets", dagRoute + "/assets/{asset_id}"} {
			c.call(200, "POST /assets/events", `{"asset_id": {asset_id}, "extra": {"by": "a test"}}`)
			c.call(204, "DELETE"+owner+"/queuedEvents", "")
		}
	})

	c.naming(map[string]string{"dag_id": "~", "dag_run_id": "~"}, func() {
		c.call(200, "POST"+dagRoute+"/dagRuns/list", `{"dag_ids": ["sales"]}`)
		c.call(200, "POST"+runRoute+"/taskInstances/list", `{"dag_ids": ["sales"]}`)
	})
	c.call(201, "POST"+instanceRoute+"/xcomEntries", `{"key": "extra", "value": {"a": 1}}`)
	c.naming(map[string]string{"xcom_key": "extra"}, func() { c.call(200, "PATCH"+instanceRoute+"/xcomEntries/{xcom_key}", `{"value": 2}`) })

	// While the DAG is paused, what is cleared does not run again.
	c.call(200, "PATCH"+dagRoute, `{"is_paused": true}`)
	c.call(200, "PATCH /dags?dag_id_pattern=report", `{"is_paused": true}`)
	for route, taskID := range map[string]string{instanceRoute: "greet", instanceRoute + "/{map_index}": "double"} {
		c.naming(map[string]string{"task_id": taskID}, func() {
			c.call(200, "PATCH"+route+"/dry_run", `{"new_state": "failed"}`)
			c.call(200, "PATCH"+route, `{"new_state": "failed", "note": "A test."}`)
		})
	}
	for _, dryRun := range []string{"true", "false"} {
		c.call(200, "POST"+dagRoute+"/clearTaskInstances", `{"dry_run": `+dryRun+`, "only_failed": false}`)
		c.call(200, "POST"+runRoute+"/clear", `{"dry_run": `+dryRun+`}`)
	}
	c.call(200, "PATCH"+runRoute, `{"state": "failed", "note": "Enough."}`)
	c.comesTo("GET"+runRoute, "failed", "state")
	c.call(204, "DELETE"+runRoute, "")
	c.call(200, "POST /assets/{asset_id}/materialize", "")
	c.naming(map[string]string{"dag_id": "audit"}, func() { c.call(204, "DELETE"+dagRoute, "") })
}
