//go:build integration

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the moments at which the server is killed")
	kills = flag.Int("kills", 40, "how often to kill the server")
)

// Every try marks its start, and leaves a process, in a group of its own, that would outlive it by ten minutes.
const crashDAGs = `
import subprocess

def work(ti=None, run_id=None, **_):
    mark("start", ti.dag_id, run_id, ti.task_id, ti.try_number)
    subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp)
    time.sleep(0.02)
    return ti.try_number

def build(dag, retries):
    from airflow.operators.python import PythonOperator
    options = dict(dag=dag, retries=retries, retry_delay=timedelta(0))
    head, tail = (PythonOperator(task_id=name, python_callable=work, **options) for name in ("head", "tail"))
    head >> [
        BashOperator(task_id=f"bash{i}", **options, bash_command=
            "echo start {{ dag.dag_id }} {{ run_id }} {{ task.task_id }} {{ ti.try_number }} >> $SITE/marks; sleep 0.03")
        for i in range(3)
    ] >> tail
    return dag

patient = build(DAG("patient", schedule=None), retries=1000)
fragile = build(DAG("fragile", schedule=None), retries=0)
hourly = build(DAG("hourly", schedule="@hourly", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 3, 23),
                   max_active_runs=2), retries=1000)
`

func TestIntegrationKilledAtRandomMoments(t *testing.T) {
	t.Logf("replay the moments with -seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	s := newSite(t, "BARAM_PARALLELISM=8")
	s.putDAG("dags/d.py", crashDAGs)
	s.serve("patient", "fragile", "hourly")

	// Triggers keep coming: to a server, to one that is starting or dying, and to none.
	var accepted []string
	stopTriggers := make(chan struct{})
	var triggering sync.WaitGroup
	triggering.Go(func() {
		for n := 0; ; n++ {
			select {
			case <-stopTriggers:
				return
			case <-time.After(150 * time.Millisecond):
			}
			id, run := []string{"patient", "fragile"}[n%2], fmt.Sprint("trigger", n)
			if baram(t, s.env, "dags", "trigger", id, "--run-id", run).status == 0 {
				accepted = append(accepted, run)
			}
		}
	})
	for range *kills {
		// Anywhere from the first instruction to well into the work.
		time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
		s.stop(syscall.SIGKILL)
		if random.IntN(4) == 0 {
			s.await("every process to end with no server to help", func() bool { return len(s.processes()) == 0 })
		}
		s.launch()
	}
	close(stopTriggers)
	triggering.Wait()

	s.await("every run to finish", func() bool {
		return s.query(`SELECT sum(ended_at IS NULL) || ' ' || sum(dag_id = 'hourly') FROM run`) == "0 72"
	})
	s.stop(syscall.SIGTERM)
	if left := s.processes(); len(left) > 0 {
		t.Errorf("processes were left behind: %v", left)
	}

	runs := strings.Split(s.query(`SELECT run_id FROM run`), "\n")
	for _, run := range accepted {
		if !slices.Contains(runs, run) {
			t.Errorf("the accepted trigger %s was lost", run)
		}
	}
	recorded := strings.Split(s.query(`SELECT concat_ws(' ', 'start', dag_id, run_id, task_id, try) FROM attempt`), "\n")
	started := map[string]bool{}
	for mark := range strings.SplitSeq(strings.TrimSpace(s.marks()), "\n") {
		if started[mark] || !slices.Contains(recorded, mark) {
			t.Errorf("%s: happened twice, or before it was recorded", mark)
		}
		started[mark] = true
	}
	for success := range strings.SplitSeq(s.query(
		`SELECT concat_ws(' ', 'start', dag_id, run_id, task_id, try) FROM task_instance WHERE state = 'success'`), "\n") {
		if !started[success] {
			t.Errorf("%s: succeeded without running", success)
		}
	}
	for wrong, query := range map[string]string{
		"failed though they had retries":  `SELECT run_id FROM run WHERE dag_id <> 'fragile' AND state <> 'success'`,
		"were retried without retries":    `SELECT run_id FROM task_instance WHERE dag_id = 'fragile' AND try > 1`,
		"failed for another cause":        `SELECT error FROM attempt WHERE outcome <> 'success' AND error NOT LIKE '%server died%'`,
		"never ended":                     `SELECT token FROM attempt WHERE ended_at IS NULL`,
		"have the XCom of an earlier try": `SELECT run_id FROM xcom JOIN task_instance USING (dag_id, run_id, task_id) WHERE task_id IN ('head', 'tail') AND value <> try || ''`,
	} {
		if rows := s.query(query); rows != "" {
			t.Errorf("these %s:\n%s", wrong, rows)
		}
	}

	interrupted := s.query(`SELECT count(*) FROM attempt WHERE error LIKE '%server died%'`)
	t.Logf("%d kills interrupted %s of %d attempts; %d triggers were accepted", *kills, interrupted, len(recorded), len(accepted))
	if interrupted == "0" || len(accepted) == 0 {
		t.Error("the kills hit nothing, so nothing was shown")
	}
}

// processes lists what is alive of this site's Python and all that it started, found by their environment.
func (s *site) processes() (names []string) {
	all, err := filepath.Glob("/proc/[0-9]*")
	if err != nil || len(all) == 0 {
		s.Skip("this test needs /proc")
	}
	for _, process := range all {
		environ, _ := os.ReadFile(process + "/environ")
		command, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(string(environ), "SITE="+s.dir+"\x00") && !strings.HasPrefix(string(command), binary) {
			names = append(names, process+" "+strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return names
}
