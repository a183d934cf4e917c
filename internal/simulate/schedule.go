package simulate

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/timetable"
)

// Dates returns the logical dates of the first scheduled runs of the scenario's DagID from its From, under its settings.
// There are none if the DAG's runs do not follow the clock.
func Dates(scenario Scenario, count int) (dates []time.Time, _ error) {
	scenario.To, scenario.Budget.Runs = time.Date(lastYear, 1, 1, 0, 0, 0, 0, time.UTC), count
	s, err := pose(scenario)
	if err != nil {
		return nil, err
	}
	runs, err := s.scheduled(s.dags[s.DagID])
	for _, run := range runs[:min(len(runs), count)] {
		dates = append(dates, run.LogicalDate)
	}
	return dates, err
}

// listRuns works out the scheduled runs ahead, so that a range with too many is refused at once.
func (s *simulation) listRuns() error {
	if !s.Manual.IsZero() {
		s.From, s.To = time.Time{}, time.Time{}
		return nil
	}
	if s.From.IsZero() || s.To.Before(s.From) {
		return refusef(ErrBadScenario, "the range ends before it begins")
	}
	var runs, instances int
	for _, d := range s.DAGs {
		if s.DagID != "" && d.ID != s.DagID {
			continue
		}
		listed, err := s.scheduled(d)
		if err != nil {
			return err
		}
		s.timetables[d.ID], runs, instances = listed, runs+len(listed), instances+len(listed)*len(d.Tasks)
		switch {
		case runs > s.Budget.Runs:
			return refusef(ErrTooLarge, "the range has more than %d runs; shorten it", s.Budget.Runs)
		case instances > s.Budget.Instances:
			return refusef(ErrTooLarge, "the range has more than %d task instances; shorten it", s.Budget.Instances)
		}
	}
	return nil
}

// checkMaps refuses a run that would pass the limit in one step of the planner, before the next look at it.
func (s *simulation) checkMaps() error {
	for _, d := range s.DAGs {
		lengths, instances := map[string]int{}, 0
		var longest func(id string) int
		longest = func(id string) int {
			t := d.Task(id)
			if _, known := lengths[id]; known {
				return lengths[id]
			}
			if lengths[id] = max(1, s.script.usualLength[t]); t.Expand == nil {
				for _, cue := range s.script.lengths[t] {
					lengths[id] = max(lengths[id], cue.Value)
				}
				return lengths[id]
			}
			for source := range t.Expand.Sources {
				longest(source)
			}
			if lengths[id] = t.Expand.Given(lengths); lengths[id] > s.Limits.MaxMapLength {
				lengths[id] = 1 // it fails instead
			}
			instances += lengths[id]
			return lengths[id]
		}
		for _, t := range d.Tasks {
			longest(t.ID)
		}
		if instances > s.Budget.Instances {
			return refusef(ErrTooLarge, "one run of %s has more than %d task instances; shorten the maps", d.ID, s.Budget.Instances)
		}
	}
	return nil
}

// scheduled lists a DAG's runs in the range, and stops just past the limit.
func (s *simulation) scheduled(d *dag.DAG) (runs []plan.AdvisedRun, err error) {
	bounds := timetable.Bounds{Earliest: d.Earliest(), Latest: d.Latest(), Catchup: true}
	if bounds.Latest.IsZero() || bounds.Latest.After(s.To) {
		bounds.Latest = s.To
	}
	if d.Schedule.Kind == dag.Custom {
		if s.Ask == nil {
			return nil, refusef(ErrBadScenario, "DAG %q has a timetable that only Python can answer for", d.ID)
		}
		if s.From.After(bounds.Earliest) {
			bounds.Earliest = s.From
		}
		advice := s.Ask(plan.Consultation{DagID: d.ID, Earliest: bounds.Earliest, Latest: bounds.Latest, Catchup: true, Count: s.Budget.Runs + 1, Now: s.From})
		if advice.Error != nil {
			return nil, advice.Error
		}
		return within(advice.Runs, s.To), nil
	}
	table, err := timetable.New(d.Schedule)
	if err != nil || d.Schedule.Kind == dag.Continuous {
		return nil, err
	}
	bounds.Latest = d.Latest()
	run, ok := table.First(s.From, bounds, s.From)
	for ; ok && !run.LogicalDate.After(s.To) && len(runs) <= s.Budget.Runs; run, ok = table.Next(run.Interval, bounds, s.From) {
		runs = append(runs, plan.AdvisedRun{Run: run})
	}
	return runs, nil
}

// within keeps the runs up to a date, and stops where a timetable fails to move on.
func within(runs []plan.AdvisedRun, to time.Time) []plan.AdvisedRun {
	for i, run := range runs {
		if run.LogicalDate.After(to) || i > 0 && !run.LogicalDate.After(runs[i-1].LogicalDate) {
			return runs[:i]
		}
	}
	return runs
}

// advise answers for a custom timetable from the runs that it has listed.
func (s *simulation) advise(q plan.Consultation) plan.Advice {
	if !q.Manual.IsZero() && s.Ask != nil {
		return s.Ask(q)
	}
	runs := s.timetables[q.DagID]
	for len(runs) > 0 && !q.Last.Start.IsZero() && !runs[0].Start.After(q.Last.Start) {
		runs = runs[1:]
	}
	if s.timetables[q.DagID] = runs; len(runs) > 0 {
		return plan.Advice{Runs: runs[:1]}
	}
	// With no run to give, it would be asked again every minute, for ever.
	beyond := s.To.Add(time.Second)
	return plan.Advice{Runs: []plan.AdvisedRun{{Run: timetable.Run{LogicalDate: beyond, Interval: dag.Interval{Start: beyond, End: beyond}}}}}
}
