package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Lookout is what is remembered of a DAG that has deadlines.
type Lookout struct {
	DagID string `json:"-"`
	// Since is when the DAG was last loaded, unpaused or rescheduled with deadlines, and zero while it is not so.
	Since time.Time `json:"since,omitzero"`
	// Told is the kinds of goal whose backlog has had its one notice.
	Told []Goal `json:"told,omitzero"`
	// Judged is up to when the deadlines of runs that did not exist have been dealt with.
	Judged time.Time `json:"judged,omitzero"`
	// Spans are how long each task took in the latest runs, oldest first.
	Spans map[string][]dag.Duration `json:"spans,omitzero"`
}

// Goal is what has a deadline: a task or, with no task, the run under one of its DAG's DeadlineAlerts.
type Goal struct {
	TaskID string `json:"task_id,omitzero"`
	Alert  int    `json:"alert,omitzero"`
}

// kind is the same for all goals that share a notice and a callback, as the SLAs of tasks do.
func (g Goal) kind() Goal {
	if g.TaskID != "" {
		return Goal{TaskID: "*"}
	}
	return g
}

type deadline struct {
	Goal
	at time.Time
}

// due is the moment that a run's SLAs count from.
func due(r *dag.Run) time.Time {
	if r.LogicalDate.After(r.RunAfter) {
		return r.LogicalDate // it was triggered ahead of its time
	}
	return r.RunAfter
}

// distinctSLAs lists the SLAs that count, shortest first.
func (p *Planner) distinctSLAs(def *dag.DAG) (slas []time.Duration) {
	for _, t := range def.Tasks {
		if t.SLA > 0 && p.options.CheckSLAs {
			slas = append(slas, time.Duration(t.SLA))
		}
	}
	slices.Sort(slas)
	return slices.Compact(slas)
}

func (p *Planner) hasDeadlines(w *workflow) bool {
	return p.options.Deadlines && len(w.slas)+len(w.def.Deadlines) > 0
}

// deadlines lists a run's, earliest first. One that does not exist has only its tasks' SLAs.
func (w *workflow) deadlines(r *dag.Run) (all []deadline) {
	for _, t := range w.def.Tasks {
		if t.SLA > 0 && len(w.slas) > 0 && t.Covers(r.LogicalDate) {
			all = append(all, deadline{Goal{TaskID: t.ID}, due(r).Add(time.Duration(t.SLA))})
		}
	}
	for i, alert := range w.def.Deadlines {
		from := alert.At
		switch alert.Reference {
		case dag.FromLogicalDate:
			from = r.LogicalDate
		case dag.FromQueuedAt:
			from = r.QueuedAt
		case dag.FixedTime:
		}
		if r.State != "" && !from.IsZero() {
			all = append(all, deadline{Goal{Alert: i}, from.Add(time.Duration(alert.Interval))})
		}
	}
	slices.SortStableFunc(all, func(a, b deadline) int { return a.at.Compare(b.at) })
	return all
}

// Deadline is when a goal is due in a run.
type Deadline struct {
	Goal
	At time.Time `json:"at"`
}

// Deadlines lists those that a definition sets a run, earliest first, whether or not they were watched.
func (p *Planner) Deadlines(def *dag.DAG, r dag.Run) (all []Deadline) {
	if r.Type == dag.BackfillRun {
		return nil
	}
	w := workflow{def: Definition{DAG: def}, slas: p.distinctSLAs(def)}
	for _, d := range w.deadlines(&r) {
		all = append(all, Deadline{d.Goal, d.at})
	}
	return all
}

// judgesDeadlines reports whether a miss would be noticed now. A file that has
// stopped loading excuses none, but after a restart its SLAs may have changed.
func (p *Planner) judgesDeadlines(w *workflow) bool {
	return p.mode != Halted && !w.Paused && (w.confirmed || w.Withdrawn)
}

// checkLookout notes when a DAG's deadlines begin to count.
func (p *Planner) checkLookout(w *workflow) {
	if !p.hasDeadlines(w) || w.Paused || w.Withdrawn {
		p.endLookout(w)
	} else if w.lookout.Since.IsZero() {
		p.restartLookout(w, p.now)
	}
}

// endLookout makes a backlog of the deadlines that pass before the next [Planner.checkLookout].
func (p *Planner) endLookout(w *workflow) {
	if !w.lookout.Since.IsZero() {
		p.restartLookout(w, time.Time{})
	}
}

func (p *Planner) restartLookout(w *workflow, since time.Time) {
	w.lookout = Lookout{DagID: w.DagID, Since: since, Judged: since, Spans: w.lookout.Spans}
	p.changedLookouts.add(w)
}

// miss records deadlines of one run, with a notice and a callback for each kind of goal among them.
func (p *Planner) miss(w *workflow, r dag.Run, missed []deadline, blocking func([]deadline) []dag.Blocker) {
	for len(missed) > 0 {
		kind := missed[0].kind()
		var together, rest []deadline
		for _, d := range missed {
			if d.kind() == kind {
				together = append(together, d)
			} else {
				rest = append(rest, d)
			}
		}
		missed = rest

		late := &dag.Lateness{Run: r}
		for _, d := range together {
			late.Misses = append(late.Misses, dag.Miss{
				RunKey: r.RunKey, TaskID: d.TaskID, Alert: d.Alert, LogicalDate: r.LogicalDate, Deadline: d.at, NoticedAt: p.now,
				Backlog: w.lookout.isBacklog(&r, d),
			})
		}
		p.next.Misses = append(p.next.Misses, late.Misses...)
		if late.Misses[len(late.Misses)-1].Backlog {
			if slices.Contains(w.lookout.Told, kind) {
				continue
			}
			w.lookout.Told = append(slices.Clip(w.lookout.Told), kind)
			p.changedLookouts.add(w)
		}
		late.Blocking = blocking(together)
		p.tellLate(w, late)
	}
}

// isBacklog is false for a run that was asked for later, whatever date its deadline counts from.
func (l *Lookout) isBacklog(r *dag.Run, d deadline) bool {
	wanted := r.QueuedAt
	if r.Type == dag.ScheduledRun {
		wanted = r.RunAfter
	}
	return !d.at.After(l.Since) && !wanted.After(l.Since)
}

func (p *Planner) tellLate(w *workflow, late *dag.Lateness) {
	p.next.Notices = append(p.next.Notices, dag.Notice{Kind: dag.Late, At: p.now, DAG: w.def.DAG, Run: late.Run, Late: late})
	callback := dag.Attempt{Key: dag.InstanceKey{RunKey: late.Run.RunKey, MapIndex: dag.Unmapped}, Callback: dag.SLACallback, Late: late}
	if late.Misses[0].TaskID == "" {
		callback.Callback = dag.DeadlineCallback
	}
	p.oweCallback(w.def.Callbacks, callback)
}

// mostBlocking puts first the instances that a person would look at first, and keeps to the limit.
func mostBlocking(blockers []dag.Blocker) []dag.Blocker {
	rank := func(b dag.Blocker) int {
		switch {
		case b.State == dag.Running:
			return 0
		case b.State != dag.NoState && !b.State.Finished():
			return 1
		case b.State == dag.Failed:
			return 2
		}
		return 3
	}
	slices.SortStableFunc(blockers, func(a, b dag.Blocker) int { return cmp.Compare(rank(a), rank(b)) })
	return blockers[:min(len(blockers), dag.MaxBlocking)]
}
