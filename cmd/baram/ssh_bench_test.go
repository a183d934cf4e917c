//go:build integration

package main

import (
	"fmt"
	"strconv"
	"testing"
	"time"
)

// BenchmarkWaitingSSH is the memory that each of 200 waiting SSH commands adds to the server and all its processes.
func BenchmarkWaitingSSH(b *testing.B) {
	const tasks = 200
	var rounds []float64
	for b.Loop() {
		limit := strconv.Itoa(tasks)
		s := newSite(b, "BARAM_PARALLELISM="+limit, "BARAM_SHUTDOWN_GRACE=100ms",
			"AIRFLOW__CORE__MAX_ACTIVE_TASKS_PER_DAG="+limit, "AIRFLOW__CORE__DEFAULT_POOL_TASK_SLOT_COUNT="+limit)
		d := startSSHD(s, "deploy")
		s.putDAG("dags/d.py", sshPrelude+fmt.Sprintf(`
with DAG("d", schedule=None):
    for n in range(%d):
        ssh(f"t{n}", f"echo waiting; echo $$ > t{n}.pid; exec sleep 3600")
`, tasks))
		s.serve("d")
		before := proportionalMemory(s.server.Process.Pid)
		s.ok("dags", "trigger", "d")
		for n := range tasks {
			d.awaitPID(fmt.Sprint("t", n))
		}
		time.Sleep(2 * time.Second) // for the last shared load to expire
		rounds = append(rounds, (proportionalMemory(s.server.Process.Pid)-before)/tasks)
		s.wantRows(`SELECT count(*) FROM task_instance WHERE state = 'running'`, limit)
	}
	report(b, "kB/task", rounds, func(kilobytes float64) float64 { return kilobytes })
}
