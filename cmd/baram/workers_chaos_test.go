//go:build integration

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baram-project/baram/internal/alert/send/sendtest"
	"github.com/baram-project/baram/internal/pgtest"
)

// withWorkers is two servers on PostgreSQL, NATS, and workers that run every task.
func withWorkers(t testing.TB, workers int, settings string, env ...string) (*fleet, *natsServer, []*hand) {
	nats := newNATS(t)
	f := newFleet(t, 2, settings, append(env, workerKey, "BARAM_WORKERS_NATS="+nats.url())...)
	var servers []string
	for _, m := range f.members {
		m.listen = freeAddress(t)
		servers = append(servers, "http://"+m.listen)
	}
	var hands []*hand
	for i := range workers {
		hands = append(hands, f.hire(fmt.Sprint("w", i), nats, servers, "--concurrency", "2"))
	}
	return f, nats, hands
}

// Beside the short runs, each worker has a task that goes on until the end, so that whatever strikes a worker strikes a task.
const workersDAGs = watchedWork + `
from airflow.operators.python import PythonOperator

def linger(**context):
    work(**context)
    until("end")

with DAG("busy", schedule=None, default_args={"retries": 100, "retry_delay": timedelta(0)}):
    PythonOperator(task_id="head", python_callable=work) >> PythonOperator(task_id="tail", python_callable=work)

with DAG("long", schedule=None, default_args={"retries": 100, "retry_delay": timedelta(0)}):
    PythonOperator(task_id="linger", python_callable=linger)
`

func TestIntegrationWorkersAndServersSurviveMishaps(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	hook.Answer(sendtest.Answer{Status: http.StatusServiceUnavailable})
	f, nats, hands := withWorkers(t, 3, alertRoute("webhook", urlLine(hook), "on = ['run_succeeded']", "pace = '100ms'"), "BARAM_WORKERS_LEASE=6s")
	f.putDAG("dags/d.py", workersDAGs)
	f.serve("busy", "long")
	f.ok("dags", "trigger", "long", "--run-id", "long")

	// toWorker strikes the worker that has the long task, and waits for that task to be retried.
	toWorker := func(strike, mend func(*hand)) func(*fleet) {
		return func(f *fleet) {
			var holder, token string
			f.await("the long task to run", func() bool {
				holder, token, _ = strings.Cut(f.query(`SELECT concat_ws(' ', session ->> 'worker', token) FROM attempt WHERE dag_id = 'long' AND ended_at IS NULL`), " ")
				return token != "" && strings.Contains(f.marks(), f.query(`SELECT concat_ws(' ', 'linger', try, session ->> 'id') FROM attempt WHERE token = '`+token+`'`))
			})
			h := hands[slices.IndexFunc(hands, func(h *hand) bool { return strings.HasPrefix(holder, h.name+"/") })]
			strike(h)
			f.await("the long task to be retried", func() bool {
				return f.query(`SELECT count(*) FROM attempt WHERE dag_id = 'long' AND ended_at IS NULL AND token <> '`+token+`'`) == "1"
			})
			mend(h)
		}
	}
	stopTriggers := f.keepTriggering("busy")
	f.suffer(append([]mishap{
		{"a worker is killed", toWorker(func(h *hand) { h.stop(syscall.SIGKILL) }, (*hand).start)},
		{"NATS is wiped", func(*fleet) { nats.kill(); nats.start() }},
		{"a worker is cut off", toWorker((*hand).cut, (*hand).mend)},
	}, mishaps[:3]...))
	if strings.Contains(f.marks(), "overlap") {
		t.Error("two attempts of one task ran at once")
	}
	// A frozen worker can stop nothing, so its tasks may overlap their retries. They still start only once.
	f.suffer([]mishap{{"a worker is frozen", toWorker(func(h *hand) { h.signal(syscall.SIGSTOP) }, func(h *hand) { h.signal(syscall.SIGCONT) })}})
	accepted := stopTriggers()
	f.put("end", "")
	f.await("every run to finish and be told of", func() bool {
		return f.query(`SELECT run_id FROM run WHERE ended_at IS NULL UNION ALL SELECT token FROM attempt WHERE ended_at IS NULL
			UNION ALL SELECT run_id FROM alert WHERE due_at IS NOT NULL`) == ""
	})

	f.put("marks", strings.ReplaceAll(f.marks(), "overlap ", "frozen "))
	f.wantEachAttemptOnce()
	told := map[string]bool{}
	for _, request := range hook.Accepted() {
		for _, e := range f.posted(request).Events {
			told[e.RunID] = true
		}
	}
	succeeded := strings.Split(f.query(`SELECT run_id FROM run WHERE state = 'success'`), "\n")
	for _, run := range append(accepted, "long") {
		if !slices.Contains(succeeded, run) || !told[run] {
			t.Errorf("the run %s did not succeed, or its alert was lost", run)
		}
	}
	if local := f.query(`SELECT token FROM attempt WHERE session ->> 'worker' IS NULL`); local != "" {
		t.Errorf("these ran on no worker:\n%s", local)
	}
	t.Logf("%d runs; %s attempts were interrupted", len(succeeded), f.query(`SELECT count(*) FROM attempt WHERE outcome <> 'success'`))
}

func TestIntegrationWorkersTasksOutliveAChangeOfLeader(t *testing.T) {
	t.Parallel()
	f, _, _ := withWorkers(t, 1, "")
	f.putDAG("dags/held.py", heldTask)
	f.serve("held")
	f.ok("dags", "trigger", "held")
	f.awaitMark("try 1")
	frozen := f.leader()
	_ = frozen.server.Process.Signal(syscall.SIGSTOP)
	f.put("print", "")
	f.put("go", "")
	f.leader(frozen).awaitRun("held", "success")
	f.wantTasksOf("held", "hold success 1")
}

// BenchmarkRemoteHop is [BenchmarkHop] with PostgreSQL, NATS and a worker, each a process of its own on loopback.
func BenchmarkRemoteHop(b *testing.B) {
	nats := newNATS(b)
	s := newSiteOn(b, pgtest.New(b, "fsync = on").Database(b), "BENCH_DAG=python_chain", workerKey, "BARAM_WORKERS_NATS="+nats.url())
	s.put("dags/timed.py", string(read(b, "../../bench/dags/timed.py")))
	s.serve("python_chain")
	worker := &site{TB: b, dir: s.dir, env: append(slices.Clone(s.env), "BARAM_DATABASE=", "BARAM_HOME="+s.path("worker"))}
	b.Cleanup(worker.tidy)
	worker.launchAs("worker", "--dags", s.path("dags"), "--server", s.url)
	report(b, "ms/hop", s.timeRuns(b, "python_chain", 50), func(perTask float64) float64 { return perTask * 1000 })
}
