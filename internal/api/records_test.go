package api_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/control"
)

// glance prints the parts of a reply at some paths, which are separated by spaces.
func glance(reply map[string]any, paths string) string {
	var parts []string
	for path := range strings.FieldsSeq(paths) {
		parts = append(parts, fmt.Sprint(pick(reply, path)))
	}
	return strings.Join(parts, " ")
}

func (c client) sees(reply map[string]any, paths, want string) {
	c.Helper()
	if got := glance(reply, paths); got != want {
		c.Errorf("%s: got %s, want %s, in %v", paths, got, want, reply)
	}
}

func (c client) gets(path, paths, want string) {
	c.Helper()
	c.sees(c.want(200, "GET "+path), paths, want)
}

func (c client) comesToGet(path, paths, want string) {
	c.Helper()
	c.await(path+" to have "+want, func() bool { return glance(c.want(200, "GET "+path), paths) == want })
}

func TestRecords(t *testing.T) {
	r := newRig(t, map[string]string{"dags/hog.py": `
from airflow.sdk import DAG
from airflow.providers.standard.operators.bash import BashOperator
with DAG("hog", is_paused_upon_creation=False):
    for name in "ab":
        BashOperator(task_id=name, bash_command="sleep 600", pool="narrow", pool_slots=2)
`}, "hog")
	testVariables(r)
	testConnections(r)
	testBulkEdits(r)
	testPools(r)
	audited := r.send("GET /api/v2/eventLogs?limit=1000").text
	if strings.Contains(r.log.String()+audited, "hunter") {
		t.Errorf("a secret was logged: %s", audited)
	}
	r.gets("/api/v2/eventLogs?event=connections/edit&order_by=-when&limit=1", "event_logs.*.owner", "["+r.user+"]")
	r.gets("/api/v2/eventLogs?event=connections/edit&included_events=pools/edit", "total_entries", "0")
}

func testVariables(r *rig) {
	const all = "/api/v2/variables"
	r.sees(r.want(201, "POST "+all, `{"key": "v/db", "value": {"host": "a", "password": "hunter2"}}`), "value description", `{"host": "a", "password": "***"} <nil>`)
	r.want(201, "POST "+all, `{"key": "v/Token", "value": "hunter3", "description": "old"}`)
	r.want(409, "POST "+all, `{"key": "v/Token", "value": "again"}`)
	r.want(422, "POST "+all, `{"key": "copied_token", "value": "***"}`)
	r.gets(all+"?variable_key_pattern=V_&order_by=-key&limit=1&offset=1", "total_entries variables.*.value", "2 [***]")
	r.want(400, "GET "+all+"?order_by=_val")

	r.want(200, "PATCH "+all+"/v/Token", r.send("GET "+all+"/v/Token").text)
	r.sees(r.want(200, "PATCH "+all+"/v/Token?update_mask=description", `{"key": "v/Token", "value": "x", "description": "new"}`), "description", "new")
	r.want(200, "PATCH "+all+"/v%2Fdb", `{"key": "v/db", "value": {"host": "b", "password": "***"}}`)
	token, db := command(r, control.Variables.Get, "v/Token"), command(r, control.Variables.Get, "v/db")
	if token.Value != "hunter3" || db.Value != `{"host": "b", "password": "hunter2"}` {
		r.Errorf("stored: %v and %v", token, db)
	}
	r.want(400, "PATCH "+all+"/v/db", `{"key": "other", "value": ""}`)
	r.want(400, "PATCH "+all+"/v/db?update_mask=colour", `{"key": "v/db", "value": ""}`)
	r.want(204, "DELETE "+all+"/v/db")
	r.want(404, "DELETE "+all+"/v/db")
	r.want(404, "PATCH "+all+"/v/db", `{"key": "v/db", "value": ""}`)
}

func testConnections(r *rig) {
	const one = "/api/v2/connections/db"
	shown := r.want(201, "POST /api/v2/connections",
		`{"connection_id": "db", "conn_type": "postgres", "host": "a", "port": 1, "password": "hunter2", "extra": "{\"ssl\": true, \"api_key\": \"hunter3\"}"}`)
	r.sees(shown, "password extra login", `*** {"ssl": true, "api_key": "***"} <nil>`)
	shown["host"], shown["port"], shown["extra"] = "b", nil, `{"ssl": false, "api_key": "***"}`
	edited, _ := json.Marshal(shown)
	r.want(200, "PATCH "+one, string(edited))
	r.want(200, "PATCH "+one, `{"connection_id": "db", "conn_type": "mysql"}`)
	if c := command(r, control.Connections.Get, "db"); fmt.Sprintln(c.Type, c.Host, c.Port, c.Password, c.Extra) != `mysql b <nil> hunter2 {"ssl": false, "api_key": "hunter3"}`+"\n" {
		r.Errorf("stored: %+v", c)
	}
	for _, bad := range []string{`"extra": "hunter4"`, `"port": 70000`, `"port": "hunter4"`, `"extra": "{\"token\": \"***\"}"`} {
		if got := r.send("PATCH "+one, `{"connection_id": "db", "conn_type": "mysql", `+bad+`}`); got.status != 422 || strings.Contains(got.text, "hunter") {
			r.Errorf("%s: %d %s", bad, got.status, got.text)
		}
	}
	r.sees(r.want(200, "PATCH "+one, `{"connection_id": "db", "conn_type": "mysql", "password": null}`), "password", "<nil>")
	r.as(access.Viewer).want(403, "GET "+one)
}

func testBulkEdits(r *rig) {
	const bulk = "PATCH /api/v2/variables"
	got := r.want(200, bulk, `{"actions": [
		{"action": "create", "entities": [{"key": "b1", "value": "1", "description": "kept"}, {"key": "b2", "value": 2}]},
		{"action": "create", "entities": [{"key": "b1", "value": "x"}, {"key": "never", "value": "x"}]},
		{"action": "create", "entities": [{"key": "b1", "value": "x"}, {"key": "b3", "value": "3"}], "action_on_existence": "skip"},
		{"action": "create", "entities": [{"key": "b3", "value": "three"}], "action_on_existence": "overwrite"},
		{"action": "update", "entities": [{"key": "b1", "value": "one"}, {"key": "never", "value": "x"}], "action_on_non_existence": "skip"},
		{"action": "delete", "entities": ["b1", "never"]},
		{"action": "delete", "entities": ["b2"]}]}`)
	r.sees(got, "create.success create.errors.*.status_code update.success delete.success delete.errors.*.status_code", "[b1 b2 b3 b3] [409] [b1] [b2] [404]")
	got = r.want(422, bulk, `{"actions": [{"action": "delete", "entities": ["b1"]}, {"action": "create", "entities": [{"key": "never"}]}]}`)
	r.sees(got, "detail.0.loc", "[body actions 1 entities 0 value]")
	r.gets("/api/v2/variables?variable_key_pattern=never", "total_entries", "0")
	r.gets("/api/v2/variables/b1", "value description", "one kept")
	r.gets("/api/v2/variables/b3", "value", "three")
}

func testPools(r *rig) {
	const one, slots = "/api/v2/pools/narrow", "slots running_slots scheduled_slots occupied_slots open_slots"
	r.want(201, "POST /api/v2/pools", `{"name": "narrow", "slots": 3, "description": "kept"}`)
	r.want(409, "POST /api/v2/pools", `{"name": "default_pool", "slots": 3}`)
	r.want(200, "POST /api/v2/dags/hog/dagRuns", `{"logical_date": null}`)
	r.comesToGet(one, slots, "3 2 2 2 1")
	r.sees(r.want(200, "PATCH "+one, `{"slots": null, "include_deferred": true}`), "slots description include_deferred", "3 kept true")
	r.want(200, "PATCH "+one+"?update_mask=slots", `{"slots": -1, "description": "lost"}`)
	r.comesToGet(one, slots+" description", "-1 4 0 4 -1 kept")
	r.gets("/api/v2/pools?order_by=-name", "pools.*.name", "[narrow default_pool]")
	r.want(400, "DELETE /api/v2/pools/default_pool")
	r.want(204, "DELETE "+one)
	r.want(404, "GET "+one)
}
