package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const twoSteps = `
with DAG("d", schedule=None):
    @task
    def first(ti=None):
        mark("first", ti.try_number, "pid", os.getpid())
        print("hello from try", ti.try_number)
        until("go")

    @task
    def second():
        mark("second")

    first() >> second()
`

func TestServeSchedulesAndRemembers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=True")
	s.putDAG("dags/daily.py", `
with DAG("daily", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 3), max_active_runs=1):
    BashOperator(task_id="show", bash_command="echo day {{ ds }} | tee -a $SITE/marks")
`)
	s.serve("daily")
	s.awaitSaid("baram dags unpause daily")
	if out := s.ok("dags", "trigger", "daily", "-l", "2021-03-02"); !strings.Contains(out.stderr, "daily is paused") {
		t.Errorf("trigger said: %+v", out)
	}
	s.awaitRun("daily", "the DAG is paused")
	s.ok("dags", "unpause", "daily")
	s.awaitMark("day 2021-03-03")
	s.awaitRun("daily", "success")

	log := s.taskLog("show")
	if !strings.Contains(log, "day 2021-03-01") {
		t.Errorf("log:\n%s", log)
	}
	response, err := http.Get(s.url + "/api/v2/monitor/health")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if health, _ := io.ReadAll(response.Body); strings.Count(string(health), `"status":"healthy"`) != 3 {
		t.Errorf("health: %s", health)
	}
	if second := baram(t, s.env, "serve", "--listen", "127.0.0.1:0"); second.status != 1 || !strings.Contains(second.stderr, "another server") {
		t.Errorf("a second server: %+v", second)
	}

	// A trigger with no server is kept for the next, and no scheduled run is repeated.
	if status := s.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("status %d", status)
	}
	s.ok("dags", "trigger", "daily", "-l", "2021-03-02T12:00")
	s.serve()
	s.await("the fourth run", func() bool { return s.query(`SELECT count(*) FROM run WHERE state = 'success'`) == "4" })
	if want := "day 2021-03-02\nday 2021-03-01\nday 2021-03-03\nday 2021-03-02\n"; s.marks() != want {
		t.Errorf("want marks:\n%s", want)
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", twoSteps)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("first")
	if out := baram(t, s.env, "drain", "--timeout", "200ms"); out.status != 1 || !strings.Contains(out.stderr, "still running") {
		t.Fatalf("drain with a task running: %+v", out)
	}
	s.put("go", "")
	s.ok("drain")
	s.wantTasks("first success 1\nsecond  0")
	s.awaitRun("d", "draining")
	s.ok("drain", "--cancel")
	s.awaitRun("d", "success")
}

func TestStopLetsTasksFinish(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_SHUTDOWN_GRACE=10m")
	s.putDAG("dags/d.py", twoSteps)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("first")
	_ = s.server.Process.Signal(syscall.SIGTERM)
	s.awaitSaid("waiting for running tasks")
	if out := baram(t, s.env, "drain", "--cancel"); out.status != 1 {
		t.Errorf("a stopping server was told to go on: %+v", out)
	}
	s.put("go", "")
	if status := s.stop(0); status != 0 {
		t.Errorf("status %d", status)
	}
	s.wantTasks("first success 1\nsecond  0")
}

func TestPlannedStopUsesNoRetry(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_SHUTDOWN_GRACE=50ms", "BARAM_KILL_GRACE=300ms")
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None, default_args={"on_failure_callback": lambda context: mark("failure callback")}):
    @task
    def polite():
        mark("polite pid", os.getpid())
        until("go")

    polite()
    BashOperator(task_id="deaf", bash_command="trap '' TERM; echo deaf pid $$ >> $SITE/marks; until [ -e $SITE/go ]; do sleep 0.01; done")
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("polite")
	s.awaitMark("deaf")
	s.stop(syscall.SIGHUP)
	s.awaitGone(s.markedPIDs()...)
	s.wantTasks("deaf scheduled 0\npolite scheduled 0")

	s.put("go", "")
	s.serve()
	s.awaitRun("d", "success")
	s.wantTasks("deaf success 1\npolite success 1")
	if strings.Contains(s.marks(), "failure callback") {
		t.Error("a planned stop was reported as a failure")
	}
}

// In a chain the task has often been claimed by then.
func TestALoadThatFailsOnceUsesNoRetry(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", `
outage = os.environ["SITE"] + "/outage"
if os.path.exists(outage):
    os.remove(outage)
    mark("load failed")
    raise ConnectionError("away")

with DAG("d", schedule=None, default_args={"on_failure_callback": lambda context: mark("failure callback")}):
    task(lambda: open(outage, "w").close(), task_id="first")() >> task(lambda: mark("ran"), task_id="second")()
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitRun("d", "success")
	s.wantTasks("first success 1\nsecond success 1")
	if got := s.marks(); got != "load failed\nran\n" {
		t.Errorf("marks: %q", got)
	}
}

// When the fork servers die with the server, only the recorded sessions lead to the tasks.
func TestRecoveryKillsOrphans(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    @task(retries=1, retry_delay=timedelta(0), on_retry_callback=lambda context: mark("retry callback"))
    def orphan(ti=None):
        if ti.try_number == 1:
            import subprocess
            mark("task pid", os.getpid(), "child pid", subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp).pid, "parent pid", os.getppid())
            until("never")

    orphan()
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("parent")
	pids := s.markedPIDs()
	_ = s.server.Process.Signal(syscall.SIGSTOP)
	_ = syscall.Kill(pids[2], syscall.SIGSTOP)
	s.stop(syscall.SIGKILL)
	_ = syscall.Kill(pids[2], syscall.SIGKILL)
	if !alive(pids[0]) || !alive(pids[1]) {
		t.Fatal("the task did not outlive its parents, so there is nothing to test")
	}

	s.serve()
	if alive(pids[0]) || alive(pids[1]) {
		t.Error("the new server is up, and the old task is too")
	}
	s.awaitRun("d", "success")
	s.wantTasks("orphan success 2")
	if strings.Count(s.marks(), "retry callback") != 1 {
		t.Error("want one retry callback")
	}
}

func TestInterpreterIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    @task(retries=1, retry_delay=timedelta(0))
    def patricide(ti=None):
        if ti.try_number == 1:
            mark("pid", os.getpid())
            os.kill(os.getppid(), 9)
            until("never")

    patricide()
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitRun("d", "success")
	s.wantTasks("patricide success 2")
	s.awaitGone(s.markedPIDs()...)
}

// While the database takes no writes, a result is held, not lost, and nothing runs twice.
func TestDatabaseOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", twoSteps)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("first")
	allow := s.refuseWrites("task_instance", "disk is full")
	s.put("go", "")
	s.awaitSaid("disk is full")
	if out := baram(t, s.env, "dags", "trigger", "d", "-r", "refused"); out.status != 1 || !strings.Contains(out.stderr, "disk is full") {
		t.Errorf("a trigger that could not be kept: %+v", out)
	}
	allow()
	s.awaitSaid("run succeeded")
	s.wantTasks("first success 1\nsecond success 1")
	if strings.Count(s.marks(), "\n") != 2 {
		t.Error("want each task once")
	}
}

func TestTriggersAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    BashOperator(task_id="t", bash_command="echo {{ run_id }} >> $SITE/marks")
`)
	s.serve("d")
	const triggers = 20
	var commands []*exec.Cmd
	for range triggers {
		cmd := exec.Command(binary, "dags", "trigger", "d")
		cmd.Env, cmd.Stderr = s.env, os.Stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, cmd)
	}
	for _, cmd := range commands {
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}
	s.await("every run", func() bool {
		return s.query(`SELECT count(*) FROM run WHERE state = 'success'`) == fmt.Sprint(triggers)
	})
}

func TestLongHomePath(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = append(s.env, "BARAM_HOME="+s.path(strings.Repeat("long home? #", 12)))
	s.putDAG("dags/d.py", twoSteps)
	s.put("go", "")
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitRun("d", "success")
}

func TestPlannedStopTriggersNoSecondRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_SHUTDOWN_GRACE=50ms")
	s.putDAG("dags/d.py", twoSteps+`
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
with DAG("parent", schedule=None):
    TriggerDagRunOperator(task_id="trigger", trigger_dag_id="d", wait_for_completion=True, poke_interval=0.05)
`)
	s.serve("parent")
	s.ok("dags", "trigger", "parent")
	s.awaitMark("first")
	s.stop(syscall.SIGTERM)
	s.put("go", "")
	s.serve()
	s.awaitRun("parent", "success")
	if runs := s.runs("d"); len(runs) != 1 {
		t.Errorf("runs: %v", runs)
	}
}
