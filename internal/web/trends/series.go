package trends

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

// recent is how many of the latest successes are compared with those before them.
const recent = 5

// series is the times of a task or, with no id, of whole runs.
type series struct {
	taskID, name string
	// points has one for each run, which has no state where the task did not run.
	points []point

	// These are of the successes, since a failure may end at any moment.
	median, p90 time.Duration
	// change is the recent median's from that before, as a fraction, and zero with too few to tell.
	change float64

	latest, longest   time.Duration
	failures, retries int
}

type point struct {
	took  time.Duration
	state dag.TaskState
}

// seriesOf measures from the start or, for landing times, from when each run was due. It leaves out tasks that never ran.
func seriesOf(t control.Trends, isLanding bool) (whole *series, tasks []*series) {
	measure := func(run dag.Run, start, end time.Time, failed bool) point {
		if isLanding {
			start = run.RunAfter
		}
		p := point{max(0, end.Sub(start)), dag.Success}
		if start.IsZero() { // marked before it began
			p.took = 0
		}
		if failed {
			p.state = dag.Failed
		}
		return p
	}
	whole = &series{name: "Whole run"}
	columns := map[string]int{}
	for i, run := range t.Runs {
		whole.points, columns[run.RunID] = append(whole.points, measure(run, run.StartedAt, run.EndedAt, run.State == dag.RunFailed)), i
	}
	byID := map[string]*series{}
	for _, times := range t.Times {
		s, column := byID[times.TaskID], columns[times.RunID]
		if s == nil {
			s = &series{taskID: times.TaskID, points: make([]point, len(t.Runs))}
			byID[times.TaskID] = s
		}
		s.points[column] = measure(t.Runs[column], times.StartedAt, times.EndedAt, times.Failures > 0)
		s.retries, whole.retries = s.retries+times.Retries, whole.retries+times.Retries
	}
	for _, task := range t.DAG.Tasks {
		if s := byID[task.ID]; s != nil {
			s.name, tasks = kit.TaskName(task), append(tasks, s)
			s.summarise()
		}
	}
	whole.summarise()
	return whole, tasks
}

func (s *series) summarise() {
	var successes []time.Duration
	for _, p := range s.points {
		switch p.state {
		case dag.Success:
			successes = append(successes, p.took)
		case dag.Failed:
			s.failures++
		default:
			continue
		}
		s.latest, s.longest = p.took, max(s.longest, p.took)
	}
	s.median, s.p90 = percentile(successes, 50), percentile(successes, 90)
	if split := len(successes) - recent; split >= recent {
		before := max(percentile(successes[:split], 50), time.Millisecond)
		s.change = float64(percentile(successes[split:], 50)-before) / float64(before)
	}
}

// percentile is by nearest rank, so it is a time that was really taken.
func percentile(times []time.Duration, percent int) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1]
}

// scale leaves room above the longest bar for a failure's mark.
func (s *series) scale() kit.Scale { return kit.Scale(max(s.longest+s.longest/8, time.Millisecond)) }

// y is a time's place on the axis, which runs upwards.
func (s *series) y(d time.Duration) string { return s.scale().Percent(time.Duration(s.scale()) - d) }

// x is the place of a fraction of the way through the runs' columns.
func (s *series) x(column float64) string {
	return fmt.Sprintf("%.3f%%", 100*column/float64(len(s.points)))
}

// spark is the path of the bars in one state, each a unit apart and at most 100 high.
func (s *series) spark(state dag.TaskState) string {
	var path strings.Builder
	for i, p := range s.points {
		if p.state == state {
			fmt.Fprintf(&path, "M%d.5 100v-%.0f", i, max(6, 100*float64(p.took)/float64(max(s.longest, 1))))
		}
	}
	return path.String()
}
