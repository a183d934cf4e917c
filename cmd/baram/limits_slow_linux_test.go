//go:build integration

package main

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/server"
)

func (s cappedSite) wantSaid(got any, want string) {
	if s.Helper(); !saysAll(fmt.Sprint(got), want) {
		s.Errorf("got %.600s\nwant %q", fmt.Sprint(got), want)
	}
}

// numbersTo begins a statement with the table n, whose column i goes from 1 to most.
func numbersTo(most int) string {
	return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, most)
}

func TestLimitsOfWhatTasksSend(t *testing.T) {
	s := newSlowSite(t)
	startSSHD(s.site, "deploy")
	s.putSparse("attachment", 4<<30)
	s.startSSHDAG(`
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.utils.email import send_email

flood = "yes $(printf %01000d 0) | head -c 17000000"
ssh("operator", flood)

@task
def hook():
    box = SSHHook.get_hook("box")
    with box.get_conn() as client:
        box.exec_ssh_client_command(client, flood, False, None, None)

@task
def mail():
    send_email("oncall@example.com", "s", "b", files=[os.environ["SITE"] + "/attachment"])

@task
def conf(**context):
    TriggerDagRunOperator(task_id="t", trigger_dag_id="d", conf={"a": "x" * (16 << 20)}).execute(context)

@task
def items():
    return ["x" * (33 << 20)]

hook(), mail(), conf(), task(task_id="each")(lambda item: None).expand(item=items())
`)
	s.wantEnd("operator", "success", "There is no XCom, since the output is over 16 MiB")
	s.wantEnd("hook", "failed", "over the limit of 16 MiB. Send it to a file")
	s.wantEnd("mail", "failed", "4096 MiB, and the limit is 40 MiB. Put them in an object store")
	s.wantEnd("conf", "failed", "over the limit of 16 MiB; put the data in a file")
	s.wantEnd("items", "failed", "the limit is 64 MiB")
	s.wantRows(`SELECT run_id FROM run UNION ALL SELECT task_id FROM xcom WHERE length(value) > 1000`, "r")
}

func TestLimitsOfALoad(t *testing.T) {
	s := newSlowSite(t, "BARAM_IMPORT_TIMEOUT=3s")
	s.putDAG("dags/endless.py", "time.sleep(3600)")
	s.putDAG("dags/never.py", `dag = DAG("never", schedule="0 0 30 2 *", start_date=datetime(2000, 1, 1))`)
	s.refuses("still loading after 3s ... gives no run", "check", s.path("dags"))
}

func TestLimitsOfShownCode(t *testing.T) {
	s := newSlowSite(t)
	s.putDAG("dags/d.py", strings.Repeat("#"+strings.Repeat("x", 1022)+"\n", 16<<10)+emptyDAG(`"d"`))
	s.serve("d")
	s.wantSaid(s.newOperator()("GET", "/api/v2/dagSources/d", ""), "larger than the 16777216 bytes that can be shown")
}

func TestLimitsOfRepairs(t *testing.T) {
	s := newSlowSite(t)
	s.putDAG("dags/d.py", limitsPrelude+"for name in 'long', 'wide':\n    with DAG(name, schedule=None): tasks([0])")
	s.serve("long", "wide")
	for _, id := range []string{"long", "wide"} {
		s.ok("dags", "trigger", id, "--run-id", "r", "--logical-date", "2020-01-01")
		s.awaitRun(id, "success")
	}
	const (
		ofRun      = `dag_id, run_type, state, run_after, version, queued_at, started_at, ended_at, ending, cause, origin`
		ofInstance = `dag_id, task_id, state, operator, try, tries_before, token, error, wait, label`
		instances  = `INSERT INTO task_instance (run_id, map_index, ` + ofInstance + `) SELECT %s, ` + ofInstance + ` FROM n, task_instance WHERE dag_id = '%s'`
	)
	s.exec(numbersTo(10_000) + `INSERT INTO run (run_id, logical_date, ` + ofRun + `) SELECT 'r' || i, logical_date + i, ` + ofRun + ` FROM n, run WHERE dag_id = 'long'`)
	s.exec(numbersTo(10_000) + fmt.Sprintf(instances, `'r' || i, -1`, "long"))
	s.exec(numbersTo(200_000) + fmt.Sprintf(instances, `'r', i`, "wide"))

	const want = "at most 10000 runs, with 200000 task instances ... use a backfill"
	s.refuses(want, "tasks", "clear", "long", "--yes")
	s.refuses(want, "tasks", "clear", "wide", "--yes")
	s.refuses(want, "tasks", "mark", "long", "t0", "r", "failed", "--future", "--yes")
	s.wantRows(`SELECT DISTINCT state FROM task_instance`, "success")
}

const simulatedDAGs = limitsPrelude + `
from airflow.timetables.base import Timetable

with DAG("wide", schedule="@daily", start_date=datetime(2000, 1, 1), catchup=False, is_paused_upon_creation=True):
    tasks(range(400))

with DAG("one", schedule=None):
    BashOperator(task_id="t", bash_command="true", retries=10**7, retry_delay=timedelta(seconds=1))

class Slow(Timetable):
    def next_dagrun_info(self, **_):
        until("never")

with DAG("slow", schedule=Slow(), start_date=datetime(2000, 1, 1), is_paused_upon_creation=True):
    tasks([0])
`

func TestLimitsOfSimulations(t *testing.T) {
	s := newSlowSite(t)
	s.putDAG("dags/d.py", simulatedDAGs)
	simulate := func(want string, args ...string) {
		s.Helper()
		s.refuses(want, append([]string{"simulate", s.path("dags/d.py")}, args...)...)
	}
	simulate("500000 task instances", "--dag", "wide", "--from", "2000-01-01", "--to", "2010-01-01")
	simulate("1000000 tries ... lower retries", "--dag", "one", "--date", "2000-01-01", "--fail", "t")
	simulate("ten years", "--dag", "one", "--date", "2000-01-01", "--duration", "t=4000d")

	s.serve("wide", "slow")
	client, done, err := server.Connect(t.Context(), check(config.Load(config.Flags{Home: s.path("home"), Database: s.database})), server.Need{})
	s.must(err)
	s.must(done())
	for want, whatIf := range map[string]control.WhatIf{
		"from 1 to 60 ... baram simulate": {DagID: "wide", Runs: 61},
		"20 changes ... baram simulate":   {DagID: "wide", Runs: 1, Failures: make([]control.Mishap[int], 21)},
		"20000 task instances":            {DagID: "wide", Runs: 60},
		"within 10s ... fewer runs":       {DagID: "slow", Runs: 1},
	} {
		whatIf.From = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		_, err := control.TryWhatIf.Call(t.Context(), client, whatIf)
		s.wantSaid(err, want)
	}
	_, err = client(t.Context(), "pools/set", make([]byte, 128<<20+1))
	s.wantSaid(err, "limit of 128 MiB ... less at a time")
}

func TestLimitsOfRecords(t *testing.T) {
	s := newSlowSite(t)
	s.putDAG("dags/d.py", limitsPrelude+"with DAG('d', schedule=[Dataset('a'), Dataset('b')]): tasks([0])")
	s.serve("d")
	ask := s.newOperator()

	s.exec(numbersTo(1000) + `INSERT INTO silence (dags, events, route, reason, ends_at) SELECT '*', '[]', '', '', 9000000000000000 FROM n`)
	s.refuses("1000 silences ... unsilence", "alerts", "silence", "--for", "1h")

	var file bytes.Buffer
	form := multipart.NewWriter(&file)
	entries := check(form.CreateFormFile("file", "variables.yaml"))
	for n := range 1001 {
		_, _ = fmt.Fprintf(entries, "k%d: v\n", n)
	}
	s.must(form.Close())
	upload := check(http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/admin/variables/import", &file))
	upload.Header = s.visitorFor("operator").with("Content-Type", form.FormDataContentType()).header
	reply, err := http.DefaultTransport.RoundTrip(upload)
	s.must(err)
	var page bytes.Buffer
	check(page.ReadFrom(reply.Body))
	s.must(reply.Body.Close())
	s.wantSaid(&page, "most 1000 variables can be changed at once")
	s.wantRows(`SELECT count(*) FROM secret`, "0")

	const tokens = `INSERT INTO token (id, digest, username, kind, label, created_at) SELECT '%[1]s' || i, '%[1]s' || i, 'operator', '%[1]s', '', i FROM n`
	s.exec(numbersTo(98) + fmt.Sprintf(tokens, "token"))
	s.refuses("100 tokens ... revoke one", "tokens", "create", "-u", "operator")
	s.exec(numbersTo(1000) + fmt.Sprintf(tokens, "login"))
	s.wantSaid(ask("POST", "/auth/token", `{"username": "operator", "password": "the right password"}`), "201")
	s.wantRows(`SELECT count(*) || ' from ' || min(created_at) FROM token WHERE kind = 'login'`, "1000 from 2")

	// The log is cut by id, so one row can stand for all those between.
	s.exec(`UPDATE audit_entry SET id = 500000 WHERE id = (SELECT max(id) FROM audit_entry)`)
	s.ok("pools", "set", "p", "1", "")
	s.wantRows(`SELECT min(id) || ' to ' || max(id) FROM audit_entry`, "2 to 500001")

	announce := func(name, extra string) string {
		id := s.query(`SELECT id FROM asset WHERE name = '` + name + `'`)
		return ask("POST", "/api/v2/assets/events", `{"asset_id": `+id+`, "extra": {"k": "`+extra+`"}}`)
	}
	s.wantSaid(announce("a", strings.Repeat("x", 64<<10)), "at most 65536 bytes")
	for range 1001 {
		announce("a", "")
	}
	announce("b", "")
	s.awaitRun("d", "success")
	search := s.newVisitor("reader", "viewer").ask("GET /dags/d/runs/" + s.runs("d")[0].ID + "/tasks/t0?q=" + strings.Repeat("x", 501))
	s.wantSaid(search.text, "at most 500 bytes")
	for path, want := range map[string]int{
		"/api/v2/assets/events?limit=1000000":                                  1000,
		"/api/v2/dags/d/dagRuns/" + s.runs("d")[0].ID + "/upstreamAssetEvents": 1000 + 1,
	} {
		if got := strings.Count(ask("GET", path, ""), `"asset_id"`); got != want {
			t.Errorf("%s has %d events, want %d", path, got, want)
		}
	}
}

func TestLimitsOfAnImportFromAirflow(t *testing.T) {
	s, a := newSlowSite(t), oldAirflowInSQLite(t)
	a.fill(3, 1)
	a.exec(numbersTo(200_000) + `INSERT INTO task_instance (task_id, dag_id, run_id, map_index, state)
		SELECT 'mapped', dag_id, run_id, i, 'success' FROM n, dag_run WHERE id = 101`)
	a.exec(`UPDATE xcom SET value = CAST(json_quote(hex(zeroblob(16 << 20))) AS BLOB) WHERE dag_run_id = 102`)
	// This is the pickle of {"a": [[[...]]]}.
	a.exec(`UPDATE dag_run SET conf = X'80057d8c0161` + strings.Repeat("5d", 1000) + strings.Repeat("61", 999) + `732e' WHERE id = 103`)
	said, status := s.run("import", "airflow", "--db", a.url)
	s.wantSaid(said, "more than 200000 task instances ... more than 32 MiB ... nested over 100 deep")
	if status != 0 {
		t.Errorf("the import ended with status %d", status)
	}
	s.wantRows(`SELECT count(*) FROM run UNION ALL SELECT count(*) FROM task_instance UNION ALL SELECT count(*) FROM xcom`, "2\n2\n1")
}
