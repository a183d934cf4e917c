//go:build integration

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestIntegrationWorkersRunTheTasksOfTheirQueues(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "BARAM_WORKERS_LOCAL_QUEUES=here")
	c.putDAG("dags/flow.py", `
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.sensors.time_delta import TimeDeltaSensorAsync

greeting = Variable.get("greeting")

def where(name): mark(name, "on", os.environ["WORKER"])

with DAG("flow", schedule=None, on_success_callback=lambda _: where("callback")):
    @task
    def numbers():
        where("numbers")
        print(greeting, BaseHook.get_connection("store").password, [k for k in ("BARAM_WORKER_KEY", "BARAM_WORKERS_NATS") if k in os.environ])
        until("go")
        return [1, 2, 3]

    @task(queue="gpu 한글.*")
    def square(n):
        where("square")
        return {"n": n * n, "text": "<b>&"}

    @task(queue="here")
    def total(squares):
        where(f"total {sum(s['n'] for s in squares)} {squares[0]['text']}")

    TimeDeltaSensorAsync(task_id="pause", delta=timedelta(0)) >> total(square.expand(n=numbers()))
`)
	c.ok("variables", "set", "greeting", "hello")
	c.ok("connections", "add", "store", "--conn-uri", "postgres://etl:hunter2hunter2@db.example.com/x")
	c.serve("flow")
	c.ok("dags", "trigger", "flow", "--run-id", "r")
	c.awaitWhy("flow", `no worker serves the queue "default"`)

	plain := c.hire("plain")
	c.awaitLog("hello *** []", "flow", "r", "numbers") // while it runs
	if got := c.workers(); len(got) != 1 || got[0].Running < 1 || got[0].Queues[0] != "default" {
		t.Errorf("%+v", got)
	}
	c.put("go", "")
	c.awaitWhy("flow", `baram worker --queues 'gpu 한글.*'`)
	gpu := c.hire("gpu", "--queues", "gpu 한글.*,idle", "--concurrency", "1")
	c.awaitMark("callback")
	if want := "numbers on plain\n" + strings.Repeat("square on gpu\n", 3) + "total 14 <b>& on server\ncallback on server\n"; c.marks() != want {
		t.Errorf("marks:\n%s", c.marks())
	}

	if status := plain.stop(syscall.SIGTERM) + gpu.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("status %d", status)
	}
	c.awaitWorkers()
	if _, err := os.Stat(c.path("plain/logs")); err == nil {
		t.Error("the worker keeps logs")
	}
	c.awaitLog("hello ***", "flow", "r", "numbers")
}

const heldTask = `
with DAG("held", schedule=None):
    @task(retries=1, retry_delay=timedelta(0), on_retry_callback=lambda c: mark("retrying"))
    def hold(ti=None):
        mark("try", ti.try_number, "on", os.environ["WORKER"], "pid", os.getpid())
        print("before")
        until("print")
        for n in range(100_000):
            print("line", n)
        mark("printed")
        until("go")
    hold()
`

func TestIntegrationWorkersSweepWhatKilledTasksLeft(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.put("dags/.keep", "")
	c.serve()
	c.put("tmp/killed.baram-tmp/scrap", "")
	c.backdate("tmp/killed.baram-tmp", time.Hour)
	c.env = append(c.env, "TMPDIR="+c.path("tmp"))
	c.hire("w1")
	c.await("the folder to go", func() bool { return !c.exists("tmp/killed.baram-tmp") })
}

func TestIntegrationWorkersTasksOutliveTheirServer(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.putDAG("dags/held.py", heldTask)
	c.serve("held")
	c.hire("w")
	c.ok("dags", "trigger", "held", "--run-id", "r")
	c.awaitLog("before", "held", "r", "hold")

	if c.stop(syscall.SIGTERM) != 0 || strings.Contains(c.said(), "waiting for running tasks") {
		t.Error("the server did not just stop")
	}
	c.serve()
	c.stop(syscall.SIGKILL)
	c.put("print", "") // more than a worker holds for a server that is away
	c.serve()
	c.awaitMark("printed")
	c.put("go", "")
	c.awaitRun("held", "success")
	c.wantTasks("hold success 1")
	lines := strings.Split(c.awaitLog("line 99999", "held", "r", "hold"), " - line ")[1:]
	for n, line := range lines {
		if !strings.HasPrefix(line, fmt.Sprintln(n)) {
			t.Fatalf("line %d is %.40q", n, line)
		}
	}
}

func TestIntegrationWorkersRunBuiltInOperatorsThroughARestart(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	box := startSSHD(c.site, "deploy")
	c.startSSHDAG(`
ssh("t", "echo $$ > t.pid; while [ ! -e go ]; do sleep 0.1; done; echo done", do_xcom_push=True)`)
	c.hire("w")
	box.awaitPID("t")
	c.stop(syscall.SIGKILL)
	write(t, box.path("go"), "")
	c.serve()
	c.wantEnd("t", "success", "done")
	c.wantStdout("t", "done\n")
	c.wantTasks("t success 1")
	c.await("the job to be forgotten", func() bool { return c.query(`SELECT token FROM job`) == "" })
}

func TestIntegrationWorkersStopWhatIsClearedAndGiveUpWhatIsLeft(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "BARAM_SHUTDOWN_GRACE=0")
	c.putDAG("dags/held.py", heldTask)
	c.serve("held")
	first := c.hire("first")
	c.ok("dags", "trigger", "held")
	c.awaitMark("try 1 on first")
	c.ok("tasks", "clear", "held", "--yes")
	c.awaitMark("try 2 on first")
	if alive(c.markedPIDs()[0]) {
		t.Error("the cleared try is alive beside the next")
	}

	c.hire("second")
	first.stop(syscall.SIGTERM)
	c.awaitMark("try 2 on second")
	c.awaitWorkers("second ready")
}

func TestIntegrationWorkersThatAreLostHaveTheirTasksRetried(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*hand){"killed": func(h *hand) { h.stop(syscall.SIGKILL) }, "cut off": (*hand).cut} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCrew(t, "BARAM_WORKERS_LEASE=8s")
			c.putDAG("dags/held.py", "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])\n"+heldTask)
			c.serve("held")
			first := c.hire("first")
			c.ok("dags", "trigger", "held", "--run-id", "r")
			c.awaitLog("before", "held", "r", "hold")
			lose(first)
			c.hire("second")
			c.awaitMark("retrying")
			if alive(c.markedPIDs()[0]) {
				t.Error("the first try is alive, and has been given up")
			}
			c.awaitMark("try 2 on second")
			c.awaitLog("the worker first was lost", "held", "r", "hold", "--try", "1")

			if first.mend(); first.server != nil {
				c.awaitWorkers("first ready", "second ready")
				c.wantTasks("hold running 2")
			}
		})
	}
}

// The task has an hour's grace after a clear, and waits in a call. Its child heeds no SIGTERM.
func TestIntegrationWorkersThatAreCutOffKillWhatIsSlowToStop(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "BARAM_WORKERS_LEASE=6s", "BARAM_KILL_GRACE=1h")
	c.putDAG("dags/slow.py", `
import signal, subprocess
from airflow.models import Variable

with DAG("slow", schedule=None):
    @task
    def stop(ti=None):
        if ti.try_number > 1:
            return mark("next try")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen(["sleep", "600"])
        signal.signal(signal.SIGTERM, lambda *_: mark("told"))
        mark("pid", os.getpid(), "pid", child.pid)
        until("cut")
        Variable.get("any")
    stop()
`)
	c.serve("slow")
	first := c.hire("first")
	c.ok("dags", "trigger", "slow")
	c.awaitMark("pid")
	c.ok("tasks", "clear", "slow", "--yes")
	c.awaitMark("told")
	first.cut()
	c.put("cut", "")
	c.hire("second")
	c.awaitMark("next try")
	if pids := c.markedPIDs(); alive(pids[0]) || alive(pids[1]) {
		t.Error("the first try is alive beside the next")
	}
}

func TestIntegrationWorkersWaitForTheirFiles(t *testing.T) {
	t.Parallel()
	const file = `
import names
with DAG("lag", schedule=None):
    for name in names.ALL:
        task(task_id=name)(lambda name=name: mark(name, %q))()
`
	c := newCrew(t)
	c.putDAG("dags/lag.py", fmt.Sprintf(file, "fresh"))
	c.put("dags/names.py", `ALL = ["added"]`)
	c.put("copy/names.py", `ALL = ["dropped"]`)
	c.serve("lag")
	c.hire("w", "--dags", c.path("copy"))
	c.ok("dags", "trigger", "lag")
	c.awaitWhy("lag", "the worker w cannot read "+c.path("copy/lag.py"))
	c.putDAG("copy/lag.py", fmt.Sprintf(file, "stale"))
	c.awaitWhy("lag", "has another version of")
	if got := c.workers(); !strings.Contains(got[0].Note, "has another version of") {
		t.Errorf("%+v", got)
	}
	c.putDAG("copy/lag.py", fmt.Sprintf(file, "fresh"))
	c.awaitWhy("lag", `did not define task "added"`)
	c.put("copy/names.py", `ALL = ["added"]`)
	c.awaitRun("lag", "success")
	if c.wantTasks("added success 1"); c.marks() != "added fresh\n" {
		t.Error(c.marks())
	}
}

func TestIntegrationWorkersGetOffersAgainWhenNATSIsWiped(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.putDAG("dags/two.py", `
with DAG("two", schedule=None):
    for queue in "a", "b":
        task(task_id=queue, queue=queue)(lambda: (mark("start"), until("go")))()
`)
	c.serve("two")
	c.hire("w", "--queues", "a,b", "--concurrency", "1")
	c.awaitWorkers("w ready")
	c.ok("dags", "trigger", "two")
	c.awaitMark("start")
	c.awaitWhy("two", "has been offered to the workers of the queue")
	c.nats.kill()
	c.awaitWhy("two", "NATS does not answer")
	c.awaitWorkers("w troubled")
	c.nats.start()
	c.put("go", "")
	c.awaitRun("two", "success")
	c.wantTasks("a success 1\nb success 1")
	if said := c.said(); c.marks() != "start\nstart\n" || strings.Contains(said, "nats-password") {
		t.Error(c.marks(), said)
	}
}

func TestIntegrationWorkersUseTLSAndNeedTheKey(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	cert, key := folder+"/cert.pem", folder+"/key.pem"
	certText, keyText, _ := selfSigned(t)
	write(t, cert, certText)
	write(t, key, keyText)
	nats := newNATS(t, "--tls", "--tlscert", cert, "--tlskey", key)
	s := newSiteOn(t, "", workerKey, "BARAM_WORKERS_NATS="+nats.url(), "BARAM_WORKERS_CA="+cert, "BARAM_ACCESS_TLS_CERT="+cert, "BARAM_ACCESS_TLS_KEY="+key)
	s.putDAG("dags/one.py", `with DAG("one", schedule=None): BashOperator(task_id="t", bash_command="true")`)
	s.serve("one")
	s.hire("w", nats, []string{s.url})
	s.ok("dags", "trigger", "one")
	s.awaitRun("one", "success")

	for setting, want := range map[string]string{
		"BARAM_WORKER_KEY=another key, and long enough": "this server has another BARAM_WORKER_KEY",
		"BARAM_WORKER_KEY=short":                        "openssl rand",
		"BARAM_WORKERS_NATS=":                           "Set nats under [workers]",
		"BARAM_WORKERS_NATS=user:secret@host":           "must be a URL such as nats://",
		"BARAM_WORKERS_CA=" + key:                       "holds no certificate",
	} {
		got := baram(t, append(s.env, "BARAM_HOME="+t.TempDir(), setting), "worker", "--server", s.url)
		if got.status == 0 || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "secret@") {
			t.Errorf("%s: %+v", setting, got)
		}
	}
}
