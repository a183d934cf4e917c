package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// These run a real server with durable state, and report the median of their rounds.

func BenchmarkHop(b *testing.B) {
	report(b, "ms/hop", timeRuns(b, "python_chain", 50), func(perTask float64) float64 { return perTask * 1000 })
}

func BenchmarkBashTasks(b *testing.B) {
	report(b, "tasks/s", timeRuns(b, "bash_lines", 200), func(perTask float64) float64 { return 1 / perTask })
}

func BenchmarkPythonFanOut(b *testing.B) {
	report(b, "tasks/s", timeRuns(b, "python_fan", 200), func(perTask float64) float64 { return 1 / perTask })
}

// BenchmarkLargeMapping should cost the same for a task at either size.
func BenchmarkLargeMapping(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("instances=", size), func(b *testing.B) {
			report(b, "ms/task", timeRuns(b, "mapped", size), func(perTask float64) float64 { return perTask * 1000 })
		})
	}
}

// BenchmarkLargeDeferral is the memory that 10,000 tasks deferred on timers add to the server and all its processes.
// With 32 slots they could not all get there if waiting held one.
func BenchmarkLargeDeferral(b *testing.B) {
	s := serveTimed(b, "deferred")
	var rounds []float64
	atRest := func() float64 {
		time.Sleep(3 * time.Second) // for the last shared load to expire, and the server to give back what it can
		return proportionalMemory(s.server.Process.Pid)
	}
	for b.Loop() {
		before := atRest()
		s.ok("dags", "trigger", "deferred", "--conf", `{"size": 10000}`)
		want := fmt.Sprint(10_000 * (len(rounds) + 1))
		for s.query(`SELECT count(*) FROM task_instance WHERE state = 'deferred'`) != want {
			time.Sleep(time.Second)
		}
		rounds = append(rounds, atRest()-before)
	}
	report(b, "MB-added", rounds, func(kilobytes float64) float64 { return kilobytes / 1024 })
}

func serveTimed(b *testing.B, dagID string) *site {
	s := newSite(b, "BENCH_DAG="+dagID)
	s.put("dags/timed.py", string(read(b, "../../bench/dags/timed.py")))
	s.serve(dagID)
	return s
}

var runEnded = regexp.MustCompile(`run (succeeded|failed)`)

// timeRuns returns, for each round, the seconds from one task's mark to the next.
func timeRuns(b *testing.B, dagID string, tasks int) []float64 {
	return serveTimed(b, dagID).timeRuns(b, dagID, tasks)
}

func (s *site) timeRuns(b *testing.B, dagID string, tasks int) (rounds []float64) {
	for b.Loop() {
		_ = os.Remove(s.path("marks"))
		s.ok("dags", "trigger", dagID, "--conf", fmt.Sprintf(`{"size": %d}`, tasks))
		for len(runEnded.FindAllString(s.said(), -1)) == len(rounds) {
			time.Sleep(50 * time.Millisecond)
		}
		var marks []float64
		for mark := range strings.FieldsSeq(s.marks()) {
			at, _ := strconv.ParseFloat(mark, 64)
			marks = append(marks, at)
		}
		if len(marks) != tasks || slices.Min(marks) == 0 {
			b.Fatalf("%d marks; want %d times", len(marks), tasks)
		}
		rounds = append(rounds, (slices.Max(marks)-slices.Min(marks))/float64(tasks-1))
	}
	return rounds
}

// BenchmarkEdit is the time from saving a helper until the server has loaded the DAG file again.
// Each save follows a scan closely, which is the worst moment.
func BenchmarkEdit(b *testing.B) {
	s := newSite(b)
	s.put("dags/names.py", `NAME = "v"`)
	s.putDAG("dags/d.py", "from names import NAME\n"+emptyDAG("NAME"))
	s.serve("v")
	var rounds []float64
	for b.Loop() {
		name, saved := fmt.Sprint("v", len(rounds)), time.Now()
		s.put("dags/names.py", fmt.Sprintf("NAME = %q", name))
		s.awaitListed(name, true)
		rounds = append(rounds, time.Since(saved).Seconds())
	}
	report(b, "ms/edit", rounds, func(seconds float64) float64 { return seconds * 1000 })
}

func report(b *testing.B, unit string, rounds []float64, convert func(float64) float64) {
	slices.Sort(rounds)
	b.ReportMetric(convert(rounds[len(rounds)/2]), unit)
	b.ReportMetric(0, "ns/op")
}
