//go:build integration

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/alert/send/sendtest"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/store"
)

// Every run of busy is late at once. That of overdue is late only when its first leader is dead.
const failoverDAGs = watchedWork + `
from airflow.operators.python import PythonOperator

with DAG("busy", schedule=None, default_args={"retries": 100, "retry_delay": timedelta(0)}):
    head = PythonOperator(task_id="head", python_callable=work)
    head >> PythonOperator(task_id="tail", python_callable=work, sla=timedelta(microseconds=1))

with DAG("overdue", schedule=None):
    PythonOperator(task_id="stuck", python_callable=work, pool="closed", sla=timedelta(seconds=5))
`

func TestIntegrationFailover(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	hook.Answer(sendtest.Answer{Status: http.StatusServiceUnavailable}, sendtest.Answer{Status: http.StatusServiceUnavailable})
	f := newFleet(t, 2, alertRoute("webhook", urlLine(hook), "on = ['run_succeeded', 'sla_missed']", "pace = '100ms'", "remind_every = 0"))
	f.putDAG("dags/d.py", failoverDAGs)
	f.serve("busy", "overdue")
	f.standby().ok("pools", "set", "closed", "0", "")
	f.standby().ok("dags", "trigger", "overdue", "--run-id", "overdue")

	stopTriggers := f.keepTriggering("busy")
	f.suffer(mishaps)
	accepted := stopTriggers()
	f.standby().ok("pools", "set", "closed", "1", "")
	f.await("every run to finish", func() bool { return f.query(`SELECT count(*) FROM run WHERE ended_at IS NULL`) == "0" })
	f.await("every alert to be sent", func() bool {
		return f.query(`SELECT token FROM attempt WHERE ended_at IS NULL UNION ALL SELECT run_id FROM alert WHERE due_at IS NOT NULL`) == ""
	})

	runs := strings.Split(f.query(`SELECT run_id FROM run`), "\n")
	for _, run := range accepted {
		if !slices.Contains(runs, run) {
			t.Errorf("the accepted trigger %s was lost", run)
		}
	}
	f.wantEachAttemptOnce()
	for wrong, query := range map[string]string{
		"did not succeed":                 `SELECT run_id FROM run WHERE state <> 'success'`,
		"do not have one miss":            `SELECT run_id FROM run WHERE (SELECT count(*) FROM sla_miss WHERE run_id = run.run_id) <> 1`,
		"do not have one alert of a type": `SELECT run_id FROM alert GROUP BY run_id, type HAVING count(*) > 1`,
		"have the XCom of an earlier try": `SELECT run_id FROM xcom JOIN task_instance USING (dag_id, run_id, task_id) WHERE value <> try || ''`,
	} {
		if rows := f.query(query); rows != "" {
			t.Errorf("these %s:\n%s", wrong, rows)
		}
	}
	told := map[string]string{}
	for _, request := range hook.Accepted() {
		m := f.posted(request)
		for _, e := range m.Events {
			event := fmt.Sprint(e.Type, " ", e.RunID)
			if id := told[event]; id != "" && id != m.ID {
				t.Errorf("%s came under two ids", event)
			}
			told[event] = m.ID
		}
	}
	for _, run := range runs {
		if told["run_succeeded "+run] == "" || told["sla_missed "+run] == "" {
			t.Errorf("an alert of %s was lost", run)
		}
	}
	interrupted := f.query(`SELECT count(*) FROM attempt WHERE outcome <> 'success'`)
	if t.Logf("%d runs, of which %s attempts were interrupted", len(runs), interrupted); interrupted == "0" {
		t.Error("the mishaps hit nothing, so nothing was shown")
	}
}

// A leader's tasks go on while the database is down for everyone, and are stopped when it is down for the leader alone.
func TestIntegrationOutageOrCutOff(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, "")
	f.putDAG("dags/d.py", twoSteps+`
with DAG("long", schedule=None):
    BashOperator(task_id="deaf", retries=1, retry_delay=timedelta(0), bash_command=
        "[ {{ ti.try_number }} = 2 ] && exit; trap '' TERM; echo deaf pid $$ >> $SITE/marks; while sleep 1; do :; done")
`)
	f.serve("d", "long")
	leader, standby := f.leader(), f.standby()
	standby.ok("dags", "trigger", "d")
	standby.ok("dags", "trigger", "long")
	f.awaitMark("first")
	f.awaitMark("deaf")

	f.postgres.Stop(t)
	f.put("go", "") // its result has to be held
	leader.awaitSaid("nothing new starts")
	if out := baram(t, standby.env, "dags", "trigger", "d"); out.status != 1 || !strings.Contains(out.stderr, "does not answer") {
		t.Errorf("a trigger that could not be kept: %+v", out)
	}
	time.Sleep(store.LeaseTerm) // in which nothing is to happen
	f.postgres.Start(t)
	leader.awaitWritable()
	standby.awaitRun("d", "success")
	f.wantTasksOf("d", "first success 1\nsecond success 1")
	f.wantTasksOf("long", "deaf running 1")
	if f.leader() != leader || strings.Contains(leader.said(), "steps down") {
		t.Fatal("an outage was taken for a cut")
	}
	if n := strings.Count(standby.said(), "waits for its database"); n != 1 {
		t.Errorf("the standby told of the outage %d times", n)
	}

	leader.wire.Cut()
	leader.awaitSaid("a standby may be about to take over")
	f.awaitGone(f.markedPIDs()...)
	f.leader(leader).awaitRun("long", "success")
	leader.wire.Mend()
	f.awaitStandbys()
	leader.awaitRun("long", "success")
	f.wantTasksOf("long", "deaf success 2")
	if strings.Contains(leader.said()+standby.said(), pgtest.Password) {
		t.Error("the database's password is in a log")
	}
}

func (f *fleet) wantTasksOf(dagID, want string) {
	f.Helper()
	if got := f.query(`SELECT concat_ws(' ', task_id, state, try) FROM task_instance WHERE dag_id = '` + dagID + `' ORDER BY 1`); got != want {
		f.Fatalf("tasks:\n%s\nwant:\n%s", got, want)
	}
}

func TestIntegrationStandbyAnswers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, "[access]\ntrusted_proxies = ['127.0.0.1']\n")
	f.putDAG("dags/d.py", twoSteps)
	f.serve("d")
	leader, standby := f.leader(), f.standby()

	// Commands, also from a machine with no server.
	standby.ok("users", "create", "-u", "oncall", "-r", "Admin", "-p", "a password")
	f.ok("variables", "set", "region", "north")
	if out := standby.ok("variables", "get", "region"); strings.TrimSpace(out.stdout) != "north" {
		t.Errorf("the Variable: %+v", out)
	}
	if out := standby.ok("drain"); !strings.Contains(out.stdout, "standby") {
		t.Errorf("drain: %+v", out)
	}

	// The API, with its logins and streams, and the pages.
	if status, _, _ := standby.ask("", "GET /api/v2/dags", ""); status != http.StatusUnauthorized {
		t.Errorf("with no login: %d", status)
	}
	var login struct {
		Token string `json:"access_token"`
	}
	_, _, body := standby.ask("", "POST /auth/token", `{"username": "oncall", "password": "a password"}`)
	decode(t, []byte(body), &login)
	stream := standby.send(login.Token, "GET /api/baram/events", "")
	defer func() { _ = stream.Body.Close() }()
	if status, role, body := standby.ask(login.Token, "POST /api/v2/dags/d/dagRuns", `{"dag_run_id": "passed_on", "logical_date": null}`); status != 200 || role != "standby" {
		t.Fatalf("a trigger: %d from a %s: %s", status, role, body)
	}
	for events := bufio.NewScanner(stream.Body); !strings.Contains(events.Text(), "passed_on"); {
		if !events.Scan() {
			t.Fatal("the stream ended:", events.Err())
		}
	}
	if got := f.query(`SELECT username || ' ' || address FROM audit_entry WHERE target = 'passed_on'`); got != "oncall 192.0.2.7" {
		t.Errorf("the audit log has %q", got)
	}
	if status, _, body := standby.ask("", "GET /login", ""); status != 200 || !strings.Contains(body, "<form") {
		t.Errorf("the login page: %d %s", status, body)
	}
	if _, role, body := leader.ask(login.Token, "GET /metrics", ""); role != "leader" || !strings.Contains(body, "baram_standbys 1") {
		t.Errorf("the metrics of a %s:\n%s", role, body)
	}
	f.awaitMark("first") // so the drain was not the leader's
	f.put("go", "")
	standby.awaitRun("d", "success")
	if out := standby.ok("tasks", "logs", "d", "passed_on", "first", "--follow"); strings.Count(out.stdout, "hello from try 1") != 1 {
		t.Errorf("a log in the leader's home: %+v", out)
	}

	stranger := append(slices.Clone(f.env), "BARAM_FERNET_KEY=BG7FPkwa6CUl60JbhZw9kCPjdVMc0IniT6qe5zuRHdc=")
	for want, args := range map[string][]string{"another Fernet key": {"serve", "--listen", "127.0.0.1:0"}, "its BARAM_FERNET_KEY": {"dags", "list"}} {
		if out := baram(t, stranger, args...); out.status != 1 || !strings.Contains(out.stderr, want) {
			t.Errorf("%s with another key: %+v", args[0], out)
		}
	}

	// A health check does not wait for a leader, and a change waits for the next.
	leader.freeze()
	if status, _, body := standby.ask("", "GET /api/v2/monitor/health", ""); status != 200 || !strings.Contains(body, "unhealthy") {
		t.Errorf("health with a frozen leader: %d %s", status, body)
	}
	if status, role, body := standby.ask(login.Token, "POST /api/v2/variables", `{"key": "held", "value": "over"}`); status != 201 || role != "leader" {
		t.Errorf("a change during the failover: %d from a %s: %s", status, role, body)
	}
	leader.thaw()
	f.awaitStandbys()
	if status, role, body := leader.ask(login.Token, "GET /api/v2/variables/held", ""); status != 200 || role != "standby" {
		t.Errorf("through the old leader: %d from a %s: %s", status, role, body)
	}
}

// send makes a request as a proxy would pass it on.
func (m *member) send(token, route, body string) *http.Response {
	m.Helper()
	method, path, _ := strings.Cut(route, " ")
	m.mu.Lock()
	request, _ := http.NewRequestWithContext(m.Context(), method, m.url+path, strings.NewReader(body))
	m.mu.Unlock()
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Forwarded-For": {"192.0.2.7"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		m.Fatal(err)
	}
	return reply
}

func (m *member) ask(token, route, body string) (status int, role, answer string) {
	m.Helper()
	reply := m.send(token, route, body)
	defer func() { _ = reply.Body.Close() }()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, reply.Header.Get("Baram-Role"), string(text)
}

// BenchmarkFailover is the time from the signal to the leader until a task starts on the standby, with work waiting.
func BenchmarkFailover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			f := newFleet(b, 2, "")
			f.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    task(lambda run_id=None: mark("ran", run_id, "."), task_id="t")()
`)
			var rounds []float64
			for b.Loop() {
				f.serve("d")
				leader, run := f.leader(), fmt.Sprint("round", len(rounds))
				leader.ok("drain")
				leader.ok("dags", "trigger", "d", "--run-id", run)
				began := time.Now()
				leader.stop(signal)
				f.awaitMark(run + " .")
				rounds = append(rounds, time.Since(began).Seconds())
				f.leader().awaitRun("d", "success")
			}
			report(b, "s/failover", rounds, func(seconds float64) float64 { return seconds })
		})
	}
}
