package plan

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// lane holds the unfinished runs that share one max_active_runs. A DAG has one,
// and its open backfill another, so that neither holds the other up.
type lane struct {
	waiting  []*run // queued runs, in the order that they start
	running  int
	backfill *backfill // nil for the DAG's own lane
}

func (w *workflow) laneOf(record dag.Run) *lane {
	if b := w.filling; b != nil && b.ID == record.BackfillID {
		return &b.lane
	}
	return &w.lane
}

func (l *lane) size() int { return l.running + len(l.waiting) }

func (l *lane) join(r *run) {
	if r.lane = l; r.State == dag.RunRunning {
		l.running++
	} else {
		l.await(r)
	}
}

func (l *lane) await(r *run) {
	at, _ := slices.BinarySearchFunc(l.waiting, r, compareRuns)
	l.waiting = slices.Insert(l.waiting, at, r)
}

func (l *lane) leave(r *run) {
	if r.State == dag.RunRunning {
		l.running--
	} else {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *run) bool { return other == r })
	}
}

// maxActiveRuns is the limit of a run's lane.
func (r *run) maxActiveRuns() int {
	if b := r.lane.backfill; b != nil {
		return b.MaxActiveRuns
	}
	return r.workflow.def.MaxActiveRuns
}

// heldRun is [Planner.held] for one run, whose backfill may take no notice of a pause.
func (p *Planner) heldRun(r *run) Reason { return p.heldIn(r.workflow, r.lane) }

func (p *Planner) heldIn(w *workflow, l *lane) Reason {
	reason, b := p.held(w), l.backfill
	switch {
	case b == nil, reason.Kind == NotLoaded, reason.Kind == Paused && !b.EvenIfPaused:
		return reason
	case p.diskFull:
		return Reason{Kind: Drained, Detail: "the database's disk is full"}
	case p.mode != Active && p.mode != Backfilling:
		return Reason{Kind: Drained}
	}
	return Reason{}
}

func (p *Planner) startWaiting(l *lane) {
	before := l.running
	for len(l.waiting) > 0 && p.whyQueued(l.waiting[0]).Kind == "" {
		p.startRun(l.waiting[0])
	}
	if l.running > before && len(l.waiting) > 0 {
		p.askForWay(l.waiting[0]) // the lane may not have been full when it came
	}
}

// nextDue is when the first of a lane's queued runs may start, if only its date keeps it from that.
func (p *Planner) nextDue(l *lane) time.Time {
	if len(l.waiting) == 0 {
		return time.Time{}
	}
	return p.whyQueued(l.waiting[0]).Until
}
