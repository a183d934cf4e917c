package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

// BenchmarkLargeImport imports runs of 20 tasks from SQLite, with no server, so that one process has all of the memory.
func BenchmarkLargeImport(b *testing.B) {
	const tasks = 20
	for _, instances := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("instances=", instances), func(b *testing.B) {
			a := oldAirflowInSQLite(b)
			a.fill(instances/tasks, tasks)
			for b.Loop() {
				s := newSite(b)
				cmd := exec.Command(binary, "import", "airflow", "--db", a.url)
				cmd.Env = s.env
				out, err := cmd.CombinedOutput()
				if err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				wantIn(b, string(out), fmt.Sprintf("big %d %d %[1]d", instances/tasks, instances))
				peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
				if runtime.GOOS == "darwin" { // which counts in bytes
					peak /= 1024
				}
				b.ReportMetric(peak, "peak-MiB")
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/import")
			b.ReportMetric(0, "ns/op")
		})
	}
}
