package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

// waiting follows the reason that the planner gives for an instance. Its switch
// has no default, so that both the linter and a test object to a reason that it lacks.
func (e *explainer) waiting(v *view, in dag.Instance, reason plan.Reason) *Step {
	s := e.about(v, in, Kind(reason.Kind))
	s.step.Until = reason.Until
	switch reason.Kind {
	case plan.NotLoaded, plan.Paused, plan.Drained:
		s.say("waits, since")
		s.because(e.held(v.DagID, reason))
	case plan.NotDue, plan.Consulting, plan.MaxActiveRuns:
		s.say("waits for its run to start")
		s.because(e.queued(v).after("the run is "))
	case plan.NothingScheduled, plan.AssetsPending, plan.TimetableFailed:
		s.say("waits, since %s", reason) // these hold back only runs that are still to be made
	case plan.RunEnded:
		s.neverStarted()
	case plan.Upstream:
		s.upstream(reason)
	case plan.MapInput:
		s.say("maps over the result of %s, which has not finished", reason.Task)
		s.because(s.unfinished(v.task(reason.Task))...)
		s.step.follows = !slices.ContainsFunc(s.step.Because, isAbsent)
	case plan.PastUnknown:
		s.say("has depends_on_past, and the previous run is being looked up")
	case plan.PastMissing, plan.DependsOnPast, plan.WaitForDownstream:
		s.past(reason)
	case plan.RetryDelay:
		s.say("retries at %s; try %d of %d failed%s", Clock(reason.Until), in.Try, in.TriesBefore+s.def.Retries+1, detail(in.Error))
	case plan.Rescheduled:
		s.say("pokes again at %s", Clock(reason.Until))
		s.followSensor()
	case plan.DeferredToTime:
		s.say("is deferred until %s%s", Clock(reason.Until), s.giveUp())
	case plan.DeferredToTrigger:
		s.say("is deferred until its trigger %s fires%s", reason.Detail, s.giveUp())
	case plan.DeferredToDAG:
		s.say("is deferred%s", s.giveUp())
		s.follow(*in.Wait.Watch, allowedStates(*in.Wait.Watch))
	case plan.PreviousTry:
		s.say("waits for the process of its previous try, or its callback, to end")
	case plan.PoolMissing, plan.PoolTooSmall, plan.PoolFull:
		s.pool(reason)
	case plan.MaxActiveTasks, plan.MaxActiveInstances, plan.MaxActivePerRun, plan.Parallelism:
		s.limit(reason)
	case plan.NoWorker:
		s.say("waits, since %s", reason)
		if s.step.Stuck = true; reason.Detail == "" {
			s.step.fixes = []Fix{{Action: Work, Queue: reason.Queue}}
		}
	case plan.QueueFull:
		s.say("needs a worker of the queue %s, which has %s, taken by", reason.Queue, count(reason.Limit, "slot"))
		s.heldBy(reason)
	case plan.Starting:
		s.say("is starting: %s", reason)
		s.followBetweenPokes()
	case plan.Ready:
		s.say("is ready: nothing holds it back")
		s.followBetweenPokes()
	}
	if s.step.Text == "" {
		s.say("waits: %s", reason)
	}
	return s.step
}

// because gives the causes, all of which must pass.
func (s subject) because(causes ...*Step) { s.step.Because, s.step.Stuck = causes, anyStuck(causes) }

// unfinished explains those of a relative's instances that have not finished.
func (s subject) unfinished(other *dag.Task) (steps []*Step) {
	for _, step := range s.relatives(other) {
		state, exists := s.run.stateOf(step)
		if !exists {
			step = step.worded(step.Text)
			step.fixes = editing(s.step.About, s.run.def.Place(s.def), fmt.Sprintf("Give %s the same dates as %s", s.TaskID, other.ID))
		}
		if !state.Finished() {
			steps = append(steps, step)
		}
	}
	return steps
}

func (s subject) upstream(reason plan.Reason) {
	var parents []*Step
	for _, parent := range slices.Concat(s.def.Parents, s.def.Setups) {
		parents = append(parents, s.unfinished(parent)...)
	}
	causes, indirect := through(parents, func(p *Step) bool { return p.Kind == Kind(plan.Upstream) })
	s.say("waits for %s, by its trigger rule %s", List(taskIDs(parents)), reason.Rule)
	if indirect {
		s.step.Text += "; further up,"
	}
	s.step.Because, s.step.Stuck, s.step.follows = causes, anyStuck(parents), len(parents) > 0 && !slices.ContainsFunc(parents, isAbsent)
	if reason.Rule == dag.OneSuccess || reason.Rule == dag.OneFailed || reason.Rule == dag.OneDone {
		s.step.Stuck = allStuck(parents)
	}
}

func (s subject) past(reason plan.Reason) {
	option := "depends_on_past"
	if s.def.WaitForDownstream {
		option = "wait_for_downstream"
	}
	before := s.view(dag.RunKey{DagID: s.DagID, RunID: reason.Run})
	if before == nil {
		s.say("has %s, and waits for the run %s, which has been deleted", option, reason.Run)
		return
	}
	causes := s.unpassed(before, reason.Task)
	if reason.Kind == plan.WaitForDownstream {
		// The planner names the first child that is in the way. A fix must deal with them all.
		causes = nil
		for _, child := range s.def.Children {
			if before.byTask[child.ID] != nil {
				for _, step := range s.unpassed(before, child.ID) {
					causes = append(causes, step.after("its child "))
				}
			}
		}
	}
	s.because(stuckFirst(causes)...)
	s.step.blocking = before.name()
	if reason.Kind == plan.PastMissing {
		s.step.Stuck = true
		s.step.fixes = editing(s.step.About, s.run.def.Place(s.def), "Set ignore_first_depends_on_past=True on "+s.TaskID)
		if !s.def.IgnoreFirstPast {
			option += " without ignore_first_depends_on_past"
		} else {
			s.step.fixes = s.clearing(before, "To give that run the task, run it again")
		}
	}
	if len(causes) == 1 && causes[0].blocking != "" && causes[0].About.TaskID == s.TaskID {
		earlier := causes[0]
		s.step.Because, s.step.fixes, s.step.behind, s.step.blocking = earlier.Because, earlier.fixes, earlier.behind+1, earlier.blocking
		s.say("has %s and waits behind %s; in the %s", option, count(s.step.behind, "earlier run"), s.step.blocking)
		return
	}
	s.say("has %s, and in the %s", option, before.name())
}

// unpassed explains those of a task's instances that would hold back a later run.
func (e *explainer) unpassed(v *view, taskID string) []*Step {
	return slices.DeleteFunc(slices.Clone(e.task(v, taskID)), func(step *Step) bool {
		state, _ := v.stateOf(step)
		return state == dag.Success || state == dag.Skipped
	})
}

func (s subject) pool(reason plan.Reason) {
	fix := Fix{Action: SetPool, Pool: reason.Pool, Slots: reason.Count, IncludeDeferred: s.inquiry.CountsDeferred(reason.Pool)}
	s.step.Stuck = true
	switch needs := fmt.Sprintf("needs %s of the pool %s", count(reason.Count, "slot"), reason.Pool); reason.Kind {
	case plan.PoolMissing:
		s.say("%s, which does not exist", needs)
		fix.Advice = "To create it"
	case plan.PoolTooSmall:
		s.say("%s, which has %d in all", needs, reason.Limit)
		fix.Advice = "To make it large enough"
	default:
		s.say("%s, which has %d, taken by", needs, reason.Limit)
		s.heldBy(reason)
		fix.Advice, fix.Slots, fix.optional = "To make room now", reason.Limit+reason.Count, !s.step.Stuck
	}
	s.step.fixes = []Fix{fix}
}

func (s subject) limit(reason plan.Reason) {
	if reason.Limit <= 0 {
		s.say("can never start, since %s=%d", reason.Kind, reason.Limit)
		s.step.Stuck = true
	} else {
		s.say("waits, since %s=%d is taken by", reason.Kind, reason.Limit)
		s.heldBy(reason)
	}
	at := s.run.def.Place(s.def)
	switch {
	case !s.step.Stuck:
		return
	case reason.Kind == plan.MaxActiveTasks:
		at = s.run.def.Source
	case reason.Kind == plan.Parallelism:
		at = dag.Source{File: "baram.toml"}
	}
	s.step.fixes = editing(s.step.About, at, fmt.Sprintf("Raise %s", reason.Kind))
}

// heldBy ends a text about a limit, and follows those that have the room. Any one of them may give it up.
func (s subject) heldBy(reason plan.Reason) {
	var holders []*Step
	keys, known := s.holders[reason]
	if !known {
		keys = s.inquiry.Holders(s.InstanceKey, reason.Kind)
	}
	if reason.Kind == plan.PoolFull || reason.Kind == plan.QueueFull || reason.Kind == plan.Parallelism { // the other reasons do not say whose limit it is
		s.holders[reason] = keys
	}
	for _, key := range keys {
		if v := s.view(key.RunKey); v != nil && v.instance(key.TaskID, key.MapIndex) != nil {
			holders = append(holders, s.instance(v, *v.instance(key.TaskID, key.MapIndex)).after(v.seenFrom(s.step.About)))
		}
	}
	if s.step.Because, s.step.Stuck = holders, allStuck(holders); len(holders) > 0 {
		s.step.Text += " " + count(len(holders), "task")
	} else {
		s.step.Text = strings.TrimSuffix(s.step.Text, " by") + " by processes that are about to end"
	}
}
