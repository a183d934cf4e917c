package plan

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Trigger asks for a manual run. All but DagID is optional.
type Trigger struct {
	DagID       string          `json:"dag_id"`
	RunID       string          `json:"run_id,omitzero"`
	LogicalDate time.Time       `json:"logical_date,omitzero"`
	Conf        json.RawMessage `json:"conf,omitzero"`
	// Interval, which needs a logical date, takes the place of the timetable's.
	Interval dag.Interval `json:"data_interval,omitzero"`
	// RunAfter is by default now. A run with no logical date waits for it.
	RunAfter time.Time `json:"run_after,omitzero"`
	// See [dag.Run].
	TriggeredBy string `json:"triggered_by,omitzero"`
	User        string `json:"triggering_user_name,omitzero"`
	// Origin, if set, makes a repeat of the request return the run of the first.
	Origin string `json:"origin,omitzero"`
	// WholeSeconds drops the fraction from a date that is taken from the clock.
	WholeSeconds bool `json:"whole_seconds,omitzero"`
}

var runIDPattern = regexp.MustCompile(`^[A-Za-z0-9_.~:+-]+$`)

// Draft returns the run that t asks for, without creating it. The caller
// checks that no recorded run has its id or date, then calls [Planner.Create].
func (p *Planner) Draft(t Trigger) (dag.Run, error) {
	if _, err := p.Loaded(t.DagID); err != nil {
		return dag.Run{}, err
	}
	w := p.workflows[t.DagID]
	if t.RunID != "" && (len(t.RunID) > 250 || !runIDPattern.MatchString(t.RunID) || strings.HasPrefix(t.RunID, string(dag.ScheduledRun)+"__")) {
		return dag.Run{}, invalidf("%.250q cannot be a run id: use up to 250 letters, digits and _.~:+-, "+
			"and do not start with scheduled__", t.RunID)
	}

	r := dag.Run{Type: dag.ManualRun, LogicalDate: t.LogicalDate.UTC().Truncate(time.Microsecond), Conf: t.Conf, Origin: t.Origin}
	r.RunAfter, r.TriggeredBy, r.User = cmp.Or(t.RunAfter.UTC().Truncate(time.Microsecond), p.tick()), t.TriggeredBy, t.User
	named := r.RunAfter // which keeps its fraction, since SLAs count from it
	if t.WholeSeconds {
		named = named.Truncate(time.Second)
	}
	if w.def.Dialect == dag.Airflow2 {
		r.LogicalDate = cmp.Or(r.LogicalDate, named)
		named = r.LogicalDate
	}
	r.RunKey = dag.RunKey{DagID: t.DagID, RunID: cmp.Or(t.RunID, dag.RunID(dag.ManualRun, named))}
	switch {
	case r.LogicalDate.IsZero() && t.Interval != (dag.Interval{}):
		return dag.Run{}, invalidf("a data interval needs a logical date")
	case t.Interval.End.Before(t.Interval.Start):
		return dag.Run{}, invalidf("the data interval ends before it starts")
	case r.LogicalDate.IsZero():
		return r, nil
	case t.RunAfter.After(p.now.Add(time.Minute)) && t.RunAfter.After(r.LogicalDate): // a minute for the caller's clock
		return dag.Run{}, invalidf("a run with a logical date waits for that, not for run_after; give the later time as the logical date, or give no logical date")
	}
	if tasks := w.def.Tasks; len(tasks) > 0 && !slices.ContainsFunc(tasks, func(t *dag.Task) bool { return t.Covers(r.LogicalDate) }) {
		relation, bound := "before the start_date", tasks[0].StartDate
		if !r.LogicalDate.Before(bound) {
			relation, bound = "after the end_date", tasks[0].EndDate
		}
		return dag.Run{}, invalidf("%s is %s of DAG %q, %s, so the run would have no tasks; give another date",
			r.LogicalDate.Format(time.RFC3339), relation, t.DagID, bound.UTC().Format(time.RFC3339))
	}
	if !t.Interval.Start.IsZero() {
		r.Start, r.End = t.Interval.Start.UTC().Truncate(time.Microsecond), t.Interval.End.UTC().Truncate(time.Microsecond)
	} else if w.def.Schedule.Kind != dag.Custom {
		r.Interval = w.timetable.Manual(r.LogicalDate)
	}
	return r, nil
}

// Create queues a run from [Planner.Draft].
func (p *Planner) Create(draft dag.Run) (dag.Run, error) {
	w := p.workflows[draft.DagID]
	if rival := w.unsavedRival(draft); rival != nil {
		return dag.Run{}, &DuplicateRunError{rival.Run}
	}
	return p.createRun(w, draft).Run, nil
}

// unsavedRival finds a run with the draft's id or date that is too new to be in the records, and so is still queued.
func (w *workflow) unsavedRival(draft dag.Run) *run {
	if rival := w.runs[draft.RunID]; rival != nil {
		return rival
	}
	lanes := []*lane{&w.lane}
	if w.filling != nil {
		lanes = append(lanes, &w.filling.lane)
	}
	for _, l := range lanes {
		at, _ := slices.BinarySearchFunc(l.waiting, draft.LogicalDate, func(r *run, date time.Time) int { return r.Date().Compare(date) })
		for ; at < len(l.waiting) && l.waiting[at].Date().Equal(draft.LogicalDate); at++ {
			if !l.waiting[at].LogicalDate.IsZero() {
				return l.waiting[at]
			}
		}
	}
	return nil
}
