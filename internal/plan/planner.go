// Package plan decides which runs to create and which tasks to start.
//
// A [Planner] does no I/O, reads no clock and starts no goroutine, so the same
// calls always give the same plans. Its driver repeats three steps: [Planner.Advance]
// the time, report events through the other methods, and take the [Plan].
// An event costs in proportion to the tasks that it touches.
//
// Commit a plan's changes before acting on its effects. A crash in between
// leaves a queued task that [Restore] offers again; in the other order it would
// leave a process that nothing knows about. If the commit fails, throw the
// planner away and restore another.
//
// Whatever waits has a [Reason], which comes from the check that holds it back.
package plan

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Options are the settings that hold for a planner's whole life.
type Options struct {
	// Parallelism limits the task processes alive at once, and likewise the callback processes.
	Parallelism   int
	MaxRetryDelay time.Duration
	MaxMapLength  int
	// Deadlines turns on the timers of DeadlineAlerts and, with CheckSLAs, of tasks' SLAs.
	Deadlines, CheckSLAs bool
	NewToken             func() dag.Token
	// Window, if set, replaces the schedule's own choice of runs.
	Window *Window
}

// Limits returns the options that a simulation of this planner needs.
func (p *Planner) Limits() Options {
	o := p.options
	return Options{Parallelism: o.Parallelism, MaxRetryDelay: o.MaxRetryDelay, MaxMapLength: o.MaxMapLength, CheckSLAs: o.CheckSLAs}
}

// Window confines scheduled runs to a range of logical dates, both ends
// included, and creates all of them whatever catchup says. The zero Window holds no runs.
type Window struct {
	From, To time.Time
	// DagID, if set, is the only DAG that gets runs.
	DagID string
	// HonorCatchup lets a DAG that does not catch up pass over the runs that it has missed.
	HonorCatchup bool
}

// Mode says how much a planner may start.
type Mode int

// The modes.
const (
	Active   Mode = iota
	Draining      // starts callbacks, and nothing else
	Halted        // starts nothing
	// Backfilling is the mode of a command that runs a backfill with no server. It is [Draining] for all other runs.
	Backfilling
)

// Plan is what has been decided since the previous one.
type Plan struct {
	Changes

	Starts  []Start
	Listens []Listen
	Stops   []dag.Token // of attempts and of triggers
	// Consultations are answered with [Planner.Advise], however long that takes.
	Consultations []Consultation

	// Answer these from records that include Changes, then plan again.
	PastQuestions  []PastQuestion
	DateQuestions  []DateQuestion
	WatchQuestions []WatchQuestion
	// BackfillQuestions are answered last, since a DateQuestion's answer would not know of their runs.
	BackfillQuestions []BackfillQuestion
}

// Asks reports whether the plan has questions to answer before the next.
func (p *Plan) Asks() bool {
	return len(p.PastQuestions)+len(p.DateQuestions)+len(p.WatchQuestions)+len(p.BackfillQuestions) > 0
}

// Changes are records to write, each replacing the one with its key.
type Changes struct {
	Statuses  []Status
	Runs      []dag.Run
	Instances []dag.Instance
	Attempts  []dag.Attempt
	Events    []dag.AssetEvent
	Misses    []dag.Miss
	Lookouts  []Lookout
	Vigils    []Vigil
	Backfills []dag.Backfill
	// Deleted are stand-ins that their tasks' expansion has replaced. Delete them first.
	Deleted []dag.InstanceKey

	// Notices are not records. What comes of them is to be written in the same transaction.
	Notices []dag.Notice
	// AutoPaused names those of Statuses that too many failed runs have just paused.
	AutoPaused []string
}

// Planner holds the DAGs and their unfinished runs.
type Planner struct {
	options Options
	mode    Mode
	now     time.Time

	lastTick time.Time
	diskFull bool

	workflows  map[string]*workflow
	pools      map[string]*pool
	queues     map[string]*taskQueue
	rooms      *Rooms // nil while every task runs here
	attempts   map[dag.Token]*attempt
	consumers  map[string]*workflow // the DAGs that are scheduled on assets
	listening  map[dag.Token]*instance
	watching   map[subject][]*instance
	consulting int

	ready       *queue[*instance] // scheduled, and not known to be behind a gate
	arrivals    int
	tasksAlive  int
	callbacks   []*attempt // not yet offered to a worker, oldest first
	calling     int        // callbacks on offer or running
	runTimers   *queue[timer]
	clockTimers *queue[timer]

	// What an event may have changed the answer for.
	workflowsToCheck set[*workflow]
	runsToCheck      set[*run]
	instancesToCheck set[*instance]
	vigilsToCheck    set[*vigil]
	watchesToAsk     set[*instance]

	changedWorkflows set[*workflow]
	changedRuns      set[*run]
	changedInstances set[*instance]
	changedLookouts  set[*workflow]
	changedVigils    set[*vigil]
	changedSubjects  set[subject]
	changedAttempts  set[*attempt]
	next             Plan
}

// Advance moves the planner's time on. Time never goes back for it.
func (p *Planner) Advance(now time.Time) {
	if now = now.UTC().Truncate(time.Microsecond); now.After(p.now) {
		p.now = now
	}
}

// tick returns the time, made later than any that it has returned before.
func (p *Planner) tick() time.Time {
	if !p.now.After(p.lastTick) {
		p.now = p.lastTick.Add(time.Microsecond)
	}
	p.lastTick = p.now
	return p.now
}

// Mode returns the current mode.
func (p *Planner) Mode() Mode { return p.mode }

// SetMode drains, halts or resumes the planner.
func (p *Planner) SetMode(mode Mode) {
	p.mode = mode
	for _, w := range p.sortedWorkflows() {
		if mode != Active || p.diskFull {
			p.recallQueued(w)
		}
		p.recheck(w)
	}
}

// SetDiskFull holds back new runs and tasks as draining does, and leaves the mode to the operator.
func (p *Planner) SetDiskFull(full bool) {
	if full != p.diskFull {
		p.diskFull = full
		p.SetMode(p.mode)
	}
}

// Plan works out all that follows from the events so far.
func (p *Planner) Plan() Plan {
	p.fireTimers()
	p.settle()
	p.dispatch()
	for v := range p.vigilsToCheck.drain {
		p.checkVigil(v)
	}
	p.offerCallbacks()

	plan := p.next
	p.next = Plan{}
	for w := range p.changedWorkflows.drain {
		plan.Statuses = append(plan.Statuses, w.Status)
	}
	for r := range p.changedRuns.drain {
		plan.Runs = append(plan.Runs, r.Run)
		p.noticeChange(r, "")
	}
	plan.Instances = slices.Grow(plan.Instances, len(p.changedInstances.order))
	for in := range p.changedInstances.drain {
		if in.at(in.MapIndex) == in {
			plan.Instances = append(plan.Instances, in.Instance)
			p.noticeChange(in.run, in.TaskID)
		}
	}
	for w := range p.changedLookouts.drain {
		plan.Lookouts = append(plan.Lookouts, w.lookout)
	}
	plan.Vigils = p.vigilChanges()
	plan.WatchQuestions = p.watchQuestions()
	plan.Attempts = slices.Grow(plan.Attempts, len(p.changedAttempts.order))
	for a := range p.changedAttempts.drain {
		plan.Attempts = append(plan.Attempts, a.record())
	}
	return plan
}

// settle checks until nothing is left to check. Instances go before runs,
// since a run is stuck only if none of its instances has a check to come.
func (p *Planner) settle() {
	for {
		for in := range p.instancesToCheck.drain {
			p.checkInstance(in)
		}
		if r, ok := p.runsToCheck.take(); ok {
			p.checkRun(r)
		} else if w, ok := p.workflowsToCheck.take(); ok {
			p.checkWorkflow(w)
		} else {
			return
		}
	}
}

// Alive counts the attempts and callbacks that have been offered and have not exited.
func (p *Planner) Alive() int { return p.tasksAlive + p.calling }

// HasRoom reports whether the parallelism allows another task.
func (p *Planner) HasRoom() bool { return p.tasksAlive < p.options.Parallelism }

// Idle reports whether nothing more will happen, other than on a schedule or at someone's request.
func (p *Planner) Idle() bool {
	return p.Alive()+p.runTimers.Len()+len(p.listening)+p.consulting == 0
}
