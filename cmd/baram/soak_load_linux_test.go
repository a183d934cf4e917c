//go:build integration

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/alert/message"
)

const soakSettings = `
[[alerts]]
kind = "webhook"
url = %q
on = ["run_succeeded", "run_failed", "sla_missed", "import_error"]
remind_every = 0

[logs]
max_age = "%[2]s"

[history]
max_age = "%[2]s"
`

// Each attempt and callback leaves a mark that no other may.
const soakDAGs = `
import asyncio, subprocess
from airflow.models import BaseOperator
from airflow.sensors.base import PokeReturnValue
from airflow.triggers.base import BaseTrigger, TriggerEvent
from airflow.triggers.temporal import TimeDeltaTrigger

def began(kind, ti):
    mark(kind, ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.try_number, "pid", os.getpid())

class Nap(BaseTrigger):
    def serialize(self):
        return f"{type(self).__module__}.Nap", {}

    async def run(self):
        await asyncio.sleep(0.5)
        yield TriggerEvent("rested")

class Defer(BaseOperator):
    def execute(self, context):
        began("deferred", context["ti"])
        self.defer(trigger=Nap() if self.task_id == "nap" else TimeDeltaTrigger(timedelta(seconds=0.5)), method_name="finish")

    def finish(self, context, event):
        began("resumed", context["ti"])

def callback(context):
    began("callback", context["ti"])

def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
    mark("miss", slas[0].execution_date, slas[0].task_id)

def bash(task_id, then, **more):
    return BashOperator(task_id=task_id, **more, bash_command=
        "echo bash {{ dag.dag_id }} {{ run_id }} {{ task.task_id }} {{ ti.try_number }} pid $$ >> $SITE/marks; seq 200; " + then)

patient = {"retries": 1000, "retry_delay": timedelta(seconds=0.2)}

with DAG("mixed", schedule=None, default_args=patient):
    @task(on_success_callback=callback)
    def python(ti=None):
        began("python", ti)
        subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp)
        time.sleep(0.5)
        return [1, 2, 3]

    @task
    def mapped(n, ti=None):
        began("mapped", ti)
        return "x" * 1000 * n

    @task(on_retry_callback=callback)
    def retried(ti=None):
        began("retried", ti)
        assert ti.try_number > 1

    @task.sensor(mode="reschedule", poke_interval=1)
    def rescheduled(ti=None):
        if time.time() < ti.start_date.timestamp() + 0.9:
            return PokeReturnValue(False)
        began("rescheduled", ti)
        return PokeReturnValue(True)

    others = [retried(), rescheduled(), Defer(task_id="nap"), Defer(task_id="timer")]
    bash("head", "touch scrap; sleep 0.3") >> others
    [*others, mapped.expand(n=python())] >> bash("tail", "true")

with DAG("doomed", schedule=None, on_failure_callback=lambda context: mark("callback", "doomed", context["run_id"])):
    bash("fail", "exit 1", on_failure_callback=callback)

over = os.path.exists(os.environ["SITE"] + "/no-more-dates")
with DAG("late", schedule=None if over else timedelta(seconds=5), start_date=datetime(2021, 1, 1), catchup=False,
         default_args=patient, sla_miss_callback=missed):
    bash("slow", "sleep 2", sla=timedelta(seconds=1))
`

// soakEditedDAG has a new shape with each number.
const soakEditedDAG = `
with DAG("edited", schedule=None, default_args={"retries": 1000, "retry_delay": timedelta(0)}):
    BashOperator(task_id="first", bash_command="true") >> BashOperator(task_id="step%d", bash_command="true")
`

// webhook notes the ends of runs, and returns its URL.
func (s *soak) webhook() string {
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var posted message.Message
		if json.NewDecoder(request.Body).Decode(&posted) != nil {
			return // its sender was killed
		}
		s.tally.Lock()
		defer s.tally.Unlock()
		for _, event := range posted.Events {
			s.counts["alerts: "+string(event.Type)]++
			if event.Type == message.RunFailed && event.DagID != "doomed" {
				s.Errorf("%s of %s failed though it had retries: %+v", event.RunID, event.DagID, event.Tasks)
			}
			if event.Type == message.RunFailed || event.Type == message.RunSucceeded {
				s.ended[event.RunID] = true
				delete(s.unfinished, event.RunID)
			}
		}
	}))
	s.Cleanup(hook.Close)
	return hook.URL
}

// ask returns no status if there is no server, and what has come by the time ctx ends.
func (s *soak) ask(ctx context.Context, method, path, body string) (status int, text string) {
	request := check(http.NewRequestWithContext(ctx, method, "http://"+s.listen+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if strings.HasPrefix(path, "/api/") || path == "/metrics" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	} else {
		request.Header.Set("Cookie", "baram_login="+s.token)
	}
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer func() { _ = reply.Body.Close() }()
	read, _ := io.ReadAll(reply.Body)
	if reply.StatusCode == http.StatusInternalServerError {
		s.Errorf("%s %s: %s: %.300s", method, path, reply.Status, read)
	}
	return reply.StatusCode, string(read)
}

// soakRun names the nth trigger.
func soakRun(n int) (dagID, runID string) {
	dagID = []string{"mixed", "doomed", "mixed", "edited", "mixed"}[n%5]
	return dagID, fmt.Sprint(dagID, n)
}

// trigger holds back when the machine cannot keep up, since a backlog would look like a leak.
func (s *soak) trigger(ctx context.Context, n int) {
	s.tally.Lock()
	behind := len(s.unfinished) > 20
	s.counts["latest"] = n
	s.tally.Unlock()
	if behind {
		return
	}
	dagID, runID := soakRun(n)
	status, _ := s.ask(ctx, http.MethodPost, "/api/v2/dags/"+dagID+"/dagRuns", fmt.Sprintf(`{"dag_run_id": %q, "logical_date": null}`, runID))
	if status != http.StatusOK {
		return
	}
	s.tally.Lock()
	defer s.tally.Unlock()
	s.counts["triggers"]++
	if !s.ended[runID] {
		s.unfinished[runID] = true
	}
}

// recent puts a recent run of "mixed" into a path.
func (s *soak) recent(path string) string {
	s.tally.Lock()
	defer s.tally.Unlock()
	_, runID := soakRun(max(0, s.counts["latest"]-1) / 5 * 5)
	return strings.Replace(path, "RUN", runID, 1)
}

func (s *soak) browse(ctx context.Context, n int) {
	paths := []string{
		"/", "/dags/mixed", "/dags/edited/graph", "/dags/mixed/gantt", "/dags/edited/code", "/dags/mixed/runs/RUN/tasks/python",
		"/browse/runs", "/browse/alerts", "/browse/sla-misses", "/api/v2/dags", "/api/v2/dags/~/dagRuns/~/taskInstances",
		"/api/v2/dags/mixed/dagRuns/RUN/taskInstances/head/logs/1", "/api/baram/dags/mixed/why",
	}
	if status, _ := s.ask(ctx, http.MethodGet, s.recent(paths[n%len(paths)]), ""); status == http.StatusOK {
		s.count("pages and lists")
	}
}

// follow opens a live stream, and walks away from it.
func (s *soak) follow(ctx context.Context, n int) {
	ctx, cancel := context.WithTimeout(ctx, 450*time.Millisecond)
	defer cancel()
	paths := []string{"/events", "/api/baram/events", "/dags/mixed/runs/RUN/tasks/python/log/stream"}
	if status, _ := s.ask(ctx, http.MethodGet, s.recent(paths[n%len(paths)]), ""); status == http.StatusOK {
		s.count("streams")
	}
}

// edit breaks the file every fifth time.
func (s *soak) edit(_ context.Context, n int) {
	text := fmt.Sprintf(soakEditedDAG, n)
	if n%5 == 4 {
		text += "raise ValueError('a typo')\n"
	}
	s.putDAG("dags/edited.py", text)
	s.count("edits")
}
