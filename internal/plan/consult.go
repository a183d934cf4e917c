package plan

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

// consultAgain is when a custom timetable that failed, or had no run to give, is asked once more.
const consultAgain = time.Minute

// Consultation is a question for a custom timetable, which takes a Python
// process to answer. Only the DAG or the run that asked waits meanwhile.
type Consultation struct {
	DagID string `json:"dag_id"`
	File  string `json:"-"`

	// For the next Count runs.
	Last     dag.Interval `json:"last,omitzero"`
	Earliest time.Time    `json:"earliest,omitzero"`
	Latest   time.Time    `json:"latest,omitzero"`
	Catchup  bool         `json:"catchup"`
	Count    int          `json:"count,omitzero"`
	Now      time.Time    `json:"now,omitzero"` // if not the clock's

	// For the data interval of a manual run.
	RunID  string    `json:"-"`
	Manual time.Time `json:"manual,omitzero"`
}

// Advice answers a [Consultation].
type Advice struct {
	Runs     []AdvisedRun
	Interval dag.Interval
	Error    *dag.Problem
}

// AdvisedRun is a run of a custom timetable, which may also name it.
type AdvisedRun struct {
	timetable.Run
	RunID string `json:"run_id"`
}

// counsel is where a DAG stands with its custom timetable. It asks one thing at a time.
type counsel struct {
	asked   *Consultation
	current bool   // upcoming is its answer to the present question
	missed  bool   // upcoming became due while it could not be created
	runID   string // for upcoming, if the timetable named it
	failure string
	retryAt time.Time
}

// consult asks what a DAG with a custom timetable needs to know next. It returns when to look again.
func (p *Planner) consult(w *workflow) time.Time {
	c := &w.counsel
	if c.asked != nil || p.mode == Halted || p.held(w).Kind == NotLoaded {
		return time.Time{}
	}
	if len(w.waiting) > 0 && w.waiting[0].lacksInterval() {
		c.asked = &Consultation{DagID: w.DagID, File: w.def.File, RunID: w.waiting[0].RunID, Manual: w.waiting[0].LogicalDate}
	} else if c.retryAt.After(p.now) {
		return c.retryAt
	} else if question, ok := p.nextRunQuestion(w); ok && !c.current {
		c.asked = &question
	} else {
		return time.Time{}
	}
	p.consulting++
	p.next.Consultations = append(p.next.Consultations, *c.asked)
	return time.Time{}
}

func (r *run) lacksInterval() bool {
	return r.workflow.def.Schedule.Kind == dag.Custom && !r.LogicalDate.IsZero() && r.Start.IsZero()
}

func (p *Planner) nextRunQuestion(w *workflow) (_ Consultation, wanted bool) {
	q := Consultation{
		DagID: w.DagID, File: w.def.File, Count: 1,
		Last: w.Position, Earliest: w.def.Earliest(), Latest: w.def.Latest(), Catchup: w.def.Catchup,
	}
	if window := p.options.Window; window != nil {
		if q.Catchup = true; window.From.After(q.Earliest) {
			q.Earliest = window.From
		}
	}
	return q, p.options.Window.admits(w)
}

// Advise takes a custom timetable's answer.
func (p *Planner) Advise(q Consultation, advice Advice) {
	w := p.workflows[q.DagID]
	c := &w.counsel
	if c.asked == nil || *c.asked != q {
		return
	}
	c.asked, c.failure, c.retryAt = nil, "", time.Time{}
	p.consulting--
	p.workflowsToCheck.add(w)

	present, _ := p.nextRunQuestion(w)
	switch r := w.runs[q.RunID]; {
	case r != nil && (advice.Error != nil || advice.Interval.Start.IsZero()):
		if p.held(w).Kind != NotLoaded {
			p.finishRun(r, dag.EndedWithoutInterval) // Airflow would have refused the trigger
		}
		return
	case advice.Error != nil:
		c.failure = advice.Error.Error()
	case r != nil:
		r.Interval = advice.Interval
		p.changedRuns.add(r)
		return
	case q != present:
		return
	case len(advice.Runs) == 0:
	case advice.Runs[0].Start.Equal(q.Last.Start) && advice.Runs[0].End.Equal(q.Last.End):
		c.failure = "it gave the previous run's interval again"
	default:
		c.current, c.runID, w.upcoming = true, advice.Runs[0].RunID, p.options.Window.keep(advice.Runs[0].Run)
		return
	}
	c.retryAt = p.now.Add(consultAgain)
}

// whyNoAdvice returns why a custom timetable's answer is lacking.
func (c *counsel) whyNoAdvice() Reason {
	if c.failure != "" {
		return Reason{Kind: TimetableFailed, Detail: c.failure}
	}
	return Reason{Kind: Consulting}
}
