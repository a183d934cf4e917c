package main

import (
	"fmt"
	"os"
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

// timeRuns returns, for each round, the seconds from one task's mark to the next.
func timeRuns(b *testing.B, dagID string, tasks int) (rounds []float64) {
	s := newSite(b, "BENCH_DAG="+dagID)
	s.put("dags/timed.py", string(read(b, "../../bench/dags/timed.py")))
	s.serve(dagID)
	for b.Loop() {
		_ = os.Remove(s.path("marks"))
		s.ok("dags", "trigger", dagID)
		s.await("the run", func() bool { return strings.Count(s.said(), "run succeeded") > len(rounds) })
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
