// Package timetable works out when a DAG runs and which data each run covers.
//
// It gives Airflow's answers, odd ones included, because the dates of a DAG's
// runs must not move when the DAG does. It departs only where Airflow raises an
// error or stops advancing.
//
// Nothing here reads a clock. Results are in UTC and whole microseconds, and a
// [Timetable] is safe for concurrent use.
package timetable

import (
	"fmt"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Timetable is a validated schedule.
type Timetable struct {
	kind    dag.ScheduleKind
	summary string
	ticks   ticks // nil unless the schedule repeats by the clock

	// For trigger kinds only.
	reach          span
	runImmediately dag.RunImmediately

	parts []*Timetable // of a MultiCronTrigger

	events           events
	restrictToEvents bool
}

// ticks is the beat of a cron or a delta schedule. Where it has run out, the
// methods return [dawn] or [never].
type ticks interface {
	next(from instant) instant
	prev(from instant) instant
	// ceil and floor are next and prev, but stay put on a tick.
	ceil(from instant) instant
	floor(from instant) instant
	// lastComplete is where the newest interval that has ended by now began.
	lastComplete(now instant) instant
	// before is a prev that is always earlier than from.
	before(from instant) instant
	// approach skips along the ticks that begin at origin and stops shortly
	// before target, or on it. The origin is dawn if there is none.
	approach(origin, target instant) instant
}

// Bounds limits the runs of a timetable. A zero time is no limit.
type Bounds struct {
	Earliest, Latest time.Time
	// Catchup asks for the runs that are already overdue, not just the newest.
	Catchup bool
}

// Run holds the dates of one scheduled run.
type Run struct {
	LogicalDate time.Time `json:"logical_date"`
	dag.Interval
	RunAfter time.Time `json:"run_after"`
}

// New checks a schedule and returns its timetable.
//
// A cron expression for a date that never comes, such as 30 February, is valid
// and has no runs: people write one to keep a DAG manual. Nor has a custom
// timetable any here, since only Python can answer for it.
func New(s dag.Schedule) (*Timetable, error) {
	t := &Timetable{kind: s.Kind, reach: span(s.Interval)}
	if s.RunImmediately != nil {
		t.runImmediately = *s.RunImmediately
	}
	if err := t.reach.checkReach(); err != nil {
		return nil, err
	}
	switch s.Kind {
	case dag.Unscheduled, "":
		t.kind, t.summary = dag.Unscheduled, "none"
	case dag.Once, dag.Continuous:
		t.summary = "@" + string(s.Kind)
	case dag.CronInterval, dag.CronTrigger:
		c, err := newCron(s.Cron, s.Timezone)
		if err != nil {
			return nil, err
		}
		t.ticks, t.summary = c, s.Cron
	case dag.DeltaInterval, dag.DeltaTrigger:
		every := span(s.Every)
		if err := every.checkPeriod(); err != nil {
			return nil, err
		}
		t.ticks, t.summary = delta{every}, "every "+every.String()
	case dag.MultiCronTrigger:
		parts, err := newParts(s)
		if err != nil {
			return nil, err
		}
		t.parts, t.summary = parts, strings.Join(s.Crons, ", ")
	case dag.Events:
		t.events, t.restrictToEvents, t.summary = newEvents(s.Events), s.RestrictToEvents, s.Summary
	case dag.Custom:
		t.summary = s.Summary
	default:
		return nil, fmt.Errorf("unknown kind of schedule %q: use a cron expression, a timedelta, @once, @continuous or None", s.Kind)
	}
	return t, nil
}

// String summarises the schedule in a few words.
func (t *Timetable) String() string { return t.summary }

// Manual returns the data interval of a run that is triggered by hand at runAfter.
func (t *Timetable) Manual(runAfter time.Time) dag.Interval {
	at := instantOf(runAfter)
	switch t.kind {
	case dag.CronInterval, dag.DeltaInterval:
		if end := t.ticks.floor(at); end.exists() {
			if start := t.ticks.prev(end); start.exists() {
				return interval(start, end)
			}
		}
	case dag.CronTrigger, dag.DeltaTrigger, dag.MultiCronTrigger:
		return interval(t.reach.before(at), at)
	case dag.Events:
		if t.restrictToEvents && len(t.events) > 0 {
			at = max(t.events.before(at+1), t.events[0])
		}
	case dag.Unscheduled, dag.Once, dag.Continuous, dag.Custom:
	}
	return interval(at, at)
}

// Step returns the tick strictly after from, or with back the one strictly
// before it. It reports false if the schedule has none.
func (t *Timetable) Step(from time.Time, back bool) (time.Time, bool) {
	tick := t.step(instantOf(from), back)
	if !tick.exists() {
		return time.Time{}, false
	}
	return tick.time(), true
}

func (t *Timetable) step(from instant, back bool) instant {
	switch {
	case t.parts != nil:
		return t.stepParts(from, back)
	case t.kind == dag.Events && back:
		return t.events.before(from)
	case t.kind == dag.Events:
		return t.events.from(from + 1)
	case t.ticks == nil:
		return never
	case back:
		return t.ticks.before(from)
	}
	return t.ticks.next(from)
}
