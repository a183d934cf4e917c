package trends

import (
	"strconv"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

func TestATaskThatHasSlowedDown(t *testing.T) {
	trends := control.Trends{DAG: &dag.DAG{Tasks: []*dag.Task{{ID: "load"}, {ID: "never_ran"}}}}
	const failing = 5
	for i, minutes := range []time.Duration{10, 9, 11, 10, 10, 99, 15, 14, 15, 16, 20} {
		due := time.Date(2024, 5, 1+i, 0, 0, 0, 0, time.UTC)
		times := store.TaskTime{RunID: strconv.Itoa(i), TaskID: "load", StartedAt: due.Add(time.Hour), EndedAt: due.Add(time.Hour + minutes*time.Minute)}
		if i == failing {
			times.Failures, times.Retries = 1, 2
		}
		trends.Runs = append(trends.Runs, dag.Run{RunKey: dag.RunKey{RunID: times.RunID}, RunAfter: due, StartedAt: due, EndedAt: times.EndedAt})
		trends.Times = append(trends.Times, times)
	}
	whole, tasks := seriesOf(trends, false)
	if len(tasks) != 1 || whole.latest != 80*time.Minute || whole.retries != 2 {
		t.Fatalf("got %+v and %d tasks", whole, len(tasks))
	}
	if s := tasks[0]; s.median != 11*time.Minute || s.p90 != 16*time.Minute || s.change != 0.5 || s.longest != 99*time.Minute || s.failures != 1 {
		t.Errorf("got %+v", s)
	}
	if _, tasks := seriesOf(trends, true); tasks[0].median != 71*time.Minute {
		t.Errorf("it usually lands after %s", tasks[0].median)
	}
}
