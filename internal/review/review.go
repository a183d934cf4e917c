// Package review says what a DAG that loads will do, and warns where that is unlikely to be what was meant.
package review

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/timetable"
)

const runsShown = 6

// Report is what there is to say about one DAG.
type Report struct {
	Schedule string
	// NextRuns are the first runs of the DAG, were it new at the given time.
	NextRuns []timetable.Run
	Warnings []*dag.Problem
	// Error is the failure of a custom timetable.
	Error *dag.Problem
}

// DAG reviews a DAG that has passed the loader. ask puts a question to a custom timetable.
func DAG(d *dag.DAG, pools []dag.Pool, now time.Time, ask func(plan.Consultation) plan.Advice) Report {
	report := Report{NextRuns: []timetable.Run{}}
	table, err := timetable.New(d.Schedule)
	if err != nil {
		report.Warnings = append(report.Warnings, dag.Problemf(d.Source, "%v", err))
		return report
	}
	report.Schedule = plan.DescribeSchedule(d, table)
	bounds := timetable.Bounds{Earliest: d.Earliest(), Latest: d.Latest(), Catchup: d.Catchup}
	for last := (dag.Interval{}); len(report.NextRuns) < runsShown; {
		run, ok := table.Next(last, bounds, now)
		if !ok {
			break
		}
		report.NextRuns, last = append(report.NextRuns, run), run.Interval
	}
	if d.Schedule.Kind == dag.Custom {
		advice := ask(plan.Consultation{
			DagID: d.ID, Earliest: bounds.Earliest, Latest: bounds.Latest, Catchup: d.Catchup, Count: runsShown, Now: now,
		})
		for _, run := range advice.Runs {
			report.NextRuns = append(report.NextRuns, run.Run)
		}
		report.Error = advice.Error
	}
	if len(report.NextRuns) == 0 && d.Schedule.Kind != dag.Unscheduled && report.Error == nil {
		report.Warnings = append(report.Warnings, dag.Problemf(d.Source,
			"DAG %q has a schedule that gives no run; check it, and the DAG's start_date and end_date", d.ID))
	}
	report.Warnings = append(report.Warnings, poolWarnings(d, pools)...)
	return report
}

// poolWarnings has one warning for each pool in which a task would wait for ever.
func poolWarnings(d *dag.DAG, pools []dag.Pool) (warnings []*dag.Problem) {
	warned := map[string]bool{}
	for _, t := range d.Tasks {
		if t.Empty || warned[t.Pool] {
			continue
		}
		var problem *dag.Problem
		switch i := slices.IndexFunc(pools, func(pool dag.Pool) bool { return pool.Name == t.Pool }); {
		case i < 0:
			problem = dag.Problemf(d.Place(t), "task %q would wait for pool %q, which does not exist; create it with: baram pools set NAME SLOTS",
				t.ID, t.Pool)
		case pools[i].Slots != dag.UnlimitedSlots && t.PoolSlots > pools[i].Slots:
			problem = dag.Problemf(d.Place(t), "task %q needs pool_slots=%d, but pool %q has %d in all; lower one or raise the other",
				t.ID, t.PoolSlots, t.Pool, pools[i].Slots)
		default:
			continue
		}
		warned[t.Pool], warnings = true, append(warnings, problem)
	}
	return warnings
}
