package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Reason says why something waits. The zero Reason means that it does not.
// Which fields are set depends on Kind.
type Reason struct {
	Kind  ReasonKind      `json:"kind"`
	Until time.Time       `json:"until,omitzero"`
	Limit int             `json:"limit,omitzero"`
	Count int             `json:"count,omitzero"` // unfinished parents, or slots needed
	Pool  string          `json:"pool,omitzero"`
	Queue string          `json:"queue,omitzero"`
	Rule  dag.TriggerRule `json:"rule,omitzero"`
	// Run, Task and State are of the instance that is waited for.
	Run   string        `json:"run_id,omitzero"`
	Task  string        `json:"task_id,omitzero"`
	State dag.TaskState `json:"state,omitzero"`
	// Detail names the assets, the trigger or the DAG that is waited for, or says what went wrong.
	Detail string `json:"detail,omitzero"`
}

// ReasonKind is a way of waiting.
type ReasonKind string

// The ways of waiting.
const (
	NotLoaded          ReasonKind = "not_loaded"
	Paused             ReasonKind = "paused"
	Drained            ReasonKind = "draining"
	NothingScheduled   ReasonKind = "nothing_scheduled"
	NotDue             ReasonKind = "not_due"
	AssetsPending      ReasonKind = "assets"
	Consulting         ReasonKind = "asking_timetable"
	TimetableFailed    ReasonKind = "timetable_failed"
	MaxActiveRuns      ReasonKind = "max_active_runs"
	RunEnded           ReasonKind = "run_ended"
	Upstream           ReasonKind = "upstream"
	MapInput           ReasonKind = "map_input"
	PastUnknown        ReasonKind = "past_unknown"
	PastMissing        ReasonKind = "past_missing"
	DependsOnPast      ReasonKind = "depends_on_past"
	WaitForDownstream  ReasonKind = "wait_for_downstream"
	RetryDelay         ReasonKind = "retry_delay"
	Rescheduled        ReasonKind = "rescheduled"
	DeferredToTime     ReasonKind = "deferred_to_time"
	DeferredToTrigger  ReasonKind = "deferred_to_trigger"
	DeferredToDAG      ReasonKind = "deferred_to_dag"
	PreviousTry        ReasonKind = "previous_try"
	PoolMissing        ReasonKind = "pool_missing"
	PoolTooSmall       ReasonKind = "pool_too_small"
	PoolFull           ReasonKind = "pool_full"
	NoWorker           ReasonKind = "no_worker"
	QueueFull          ReasonKind = "queue_full"
	MaxActiveTasks     ReasonKind = "max_active_tasks"
	MaxActiveInstances ReasonKind = "max_active_tis_per_dag"
	MaxActivePerRun    ReasonKind = "max_active_tis_per_dagrun"
	Parallelism        ReasonKind = "parallelism"
	Starting           ReasonKind = "starting"
	// Ready is seen only between an event and the plan that follows it, and in an [Inquiry].
	Ready ReasonKind = "ready"
)

// Follows reports whether the reason is another task of the same run, whose own reason is nearer the cause.
func (r Reason) Follows() bool { return r.Kind == Upstream || r.Kind == MapInput }

func (r Reason) String() string {
	state := cmp.Or(string(r.State), "not started")
	switch r.Kind {
	case NotLoaded:
		return "the DAG is not loaded"
	case Paused:
		return "the DAG is paused"
	case Drained:
		return cmp.Or(r.Detail, "the server is draining")
	case NothingScheduled:
		return "the schedule has no further run"
	case NotDue:
		return "not due until " + r.Until.Format(time.RFC3339)
	case AssetsPending:
		return "not yet updated: " + r.Detail
	case Consulting:
		return "asking the DAG's timetable"
	case TimetableFailed:
		return "the DAG's timetable failed: " + r.Detail
	case MapInput:
		return fmt.Sprintf("maps over the result of %s, which has not finished", r.Task)
	case Rescheduled:
		return "pokes again at " + r.Until.Format(time.RFC3339)
	case DeferredToTime:
		return "deferred until " + r.Until.Format(time.RFC3339)
	case DeferredToTrigger:
		return "deferred to the trigger " + r.Detail
	case DeferredToDAG:
		return "deferred until DAG " + r.Detail + " gets there"
	case RunEnded:
		return "the run has ended"
	case Upstream:
		return fmt.Sprintf("trigger rule %s is undecided, with %d upstream unfinished", r.Rule, r.Count)
	case PastUnknown:
		return "looking up the previous run"
	case PastMissing:
		return fmt.Sprintf("depends_on_past, and run %s has no task %s", r.Run, r.Task)
	case DependsOnPast, WaitForDownstream:
		return fmt.Sprintf("%s, and in run %s task %s is %s", r.Kind, r.Run, r.Task, state)
	case RetryDelay:
		return "retries at " + r.Until.Format(time.RFC3339)
	case PreviousTry:
		return "the previous try or its callback is still running"
	case PoolMissing:
		return fmt.Sprintf("pool %q does not exist; create it with: baram pools set NAME SLOTS", r.Pool)
	case PoolTooSmall:
		return fmt.Sprintf("needs pool_slots=%d, but pool %q has %d in all", r.Count, r.Pool, r.Limit)
	case PoolFull:
		return fmt.Sprintf("pool %q is full", r.Pool)
	case MaxActiveRuns, MaxActiveTasks, MaxActiveInstances, MaxActivePerRun, Parallelism:
		return fmt.Sprintf("%s=%d is taken", r.Kind, r.Limit)
	case Starting:
		return cmp.Or(r.Detail, "a worker is loading the DAG file")
	case NoWorker:
		return fmt.Sprintf("no worker serves the queue %q", r.Queue) + strings.TrimSuffix(": "+r.Detail, ": ")
	case QueueFull:
		return fmt.Sprintf("the workers of the queue %q are busy", r.Queue)
	case Ready:
		return "nothing holds it back"
	}
	return string(r.Kind)
}

// Why returns what an instance of an unfinished run waits for.
func (p *Planner) Why(key dag.InstanceKey) Reason {
	in := p.find(key)
	switch {
	case in == nil || in.State.Finished() || in.State == dag.Running:
		return Reason{}
	case in.State == dag.Queued:
		return p.whyStarting(in)
	case in.run.State == dag.RunQueued:
		return p.whyNotStarted(in.run)
	}
	switch state, reason := p.judge(in); {
	case reason.Kind != "":
		return reason
	case state != dag.Scheduled:
		return Reason{Kind: Ready}
	}
	if short := firstShort(p.claims(in)); short != nil {
		return p.whyShort(in, *short)
	}
	if !p.HasRoom() {
		return Reason{Kind: Parallelism, Limit: p.options.Parallelism}
	}
	return Reason{Kind: Ready}
}

// whyNotStarted is [Planner.whyRunWaits], but tells a run that has a slot coming from one that has none.
func (p *Planner) whyNotStarted(r *run) Reason {
	if p.whyQueued(r).Kind == "" && slices.Index(r.lane.waiting, r) < r.maxActiveRuns()-r.lane.running {
		return Reason{Kind: Ready}
	}
	return p.whyRunWaits(r)
}

// WhyRun returns what an unfinished run waits for when none of its tasks is
// under way. If that is one task's reason, it returns the task's id too.
func (p *Planner) WhyRun(key dag.RunKey) (taskID string, reason Reason) {
	w := p.workflows[key.DagID]
	if w == nil || w.runs[key.RunID] == nil {
		return "", Reason{}
	}
	r := w.runs[key.RunID]
	if r.State == dag.RunQueued {
		return "", p.whyRunWaits(r)
	}
	for in := range r.instances {
		if in.Token != "" {
			return "", Reason{}
		}
	}
	if reason := p.heldRun(r); reason.Kind != "" {
		return "", reason
	}
	for in := range r.instances {
		if reason := p.Why(in.InstanceKey); reason.Kind != "" && !reason.Follows() {
			return in.TaskID, reason
		}
	}
	return "", Reason{}
}

// WhyDAG returns what a DAG's next scheduled run waits for.
func (p *Planner) WhyDAG(dagID string) Reason {
	w := p.workflows[dagID]
	if w == nil {
		return Reason{Kind: NotLoaded}
	}
	if reason := p.whyNoRun(w); reason.Kind != NothingScheduled || w.def.Assets == nil {
		return reason
	}
	return p.whyNoAssetRun(w)
}
