//go:build integration

package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/pgtest"
)

const footprintDAG = `
with DAG("warehouse_load_%04d", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=False, is_paused_upon_creation=True):
    @task
    def step(n):
        print("rows loaded:", n)
        return n + 1

    n = 0
    for i in range(10):
        n = step.override(task_id=f"transform_step_{i}")(n)
`

// BenchmarkFootprint is what a DAG and a task cost a leader and its PostgreSQL, when a worker runs the tasks.
func BenchmarkFootprint(b *testing.B) {
	const dags, runs, tasks = 2000, 300, 3000
	for b.Loop() {
		c := &crew{nats: newNATS(b)}
		c.site = newSiteOn(b, pgtest.New(b).Database(b), workerKey, "BARAM_WORKERS_NATS="+c.nats.url(), "BARAM_RELOAD_INTERVAL=1h")
		c.listen = freeAddress(b)
		c.putDAG("dags/first.py", emptyDAG(`"first"`))
		c.serve("first")
		leader := c.server.Process.Pid

		memory, cpu := residentMemory(leader), cpuOfTree(leader)
		for n := range dags {
			c.putDAG(fmt.Sprintf("dags/d%d.py", n), fmt.Sprintf(footprintDAG, n))
		}
		for c.number(`SELECT count(*) FROM dag`) <= dags {
			time.Sleep(time.Second)
		}
		b.ReportMetric((cpuOfTree(leader)-cpu)*1000/dags, "load-cpu-ms/file")
		const rest = 10 * time.Second
		cpu, _ = cpuOf(leader)
		time.Sleep(rest)
		rested, _ := cpuOf(leader)
		b.ReportMetric((rested-cpu)/rest.Seconds()*100, "idle-cpu-%")
		b.ReportMetric((residentMemory(leader)-memory)/dags, "memory-B/dag")

		const size, written = `SELECT pg_database_size(current_database())`, `SELECT pg_current_wal_lsn() - '0/0'`
		c.exec(`VACUUM FULL`)
		stored, wal := c.number(size), c.number(written)
		c.hire("worker")
		c.ok("dags", "unpause", `^warehouse_load_0[0-2]\d\d$`, "--treat-dag-id-as-regex", "--yes")
		for strings.Count(c.said(), "run succeeded") < runs {
			time.Sleep(100 * time.Millisecond)
		}
		cpu, _ = cpuOf(leader)
		b.ReportMetric((cpu-rested)*1000/tasks, "leader-cpu-ms/task")
		b.ReportMetric((c.number(written)-wal)/tasks, "wal-B/task")
		b.ReportMetric((c.number(size)-stored)/tasks, "database-B/task")
		c.exec(`VACUUM FULL`)
		b.ReportMetric((c.number(size)-stored)/tasks, "packed-B/task")
		b.ReportMetric(sizeOnDisk(c.path("home/logs"))/tasks, "log-B/task")
	}
	b.ReportMetric(0, "ns/op")
}

func (s *site) number(query string) float64 {
	s.Helper()
	n, err := strconv.ParseFloat(s.query(query), 64)
	if err != nil {
		s.Fatal(err)
	}
	return n
}

// residentMemory is in bytes, and leaves out the pages of the binary.
func residentMemory(pid int) float64 { return statusOf(pid, "RssAnon") * 1024 }
