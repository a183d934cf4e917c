package faultsim

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

// checkSettled comes when the planner says that it has nothing more to do. It is asked only for its
// reasons, and each is judged by the records and by what the workers have been told.
func (w *world) checkSettled(s *server, planner *plan.Planner, now time.Time) {
	w.checkStops()
	w.checkSchedules(s, now)
	holders := w.possibleHolders(s)
	for _, r := range w.runs {
		if r.State.Finished() {
			continue
		}
		waiting := false
		for _, in := range r.instances {
			if waiting = waiting || !in.State.Finished(); in.State.Finished() || in.State == dag.Running {
				continue
			}
			in.reason = planner.Why(in.InstanceKey)
			if !w.isTrue(in.reason, in, r, s, holders, now) {
				w.fail(Reasons, "%s is %q, and says: %q", in.InstanceKey, in.State, in.reason.String())
			}
			w.count(string(Reasons), string(in.reason.Kind))
		}
		w.check(Ends, "running run has work left", waiting || r.State == dag.RunQueued, "%s has no task left, and has not ended", r.RunKey)
		if !w.mayBeHeld(s, r.DagID) {
			w.checkSLAs(r, now)
			w.checkBlocked(r)
		}
	}
}

func (w *world) mayBeHeld(s *server, dagID string) bool {
	status := w.statuses[dagID]
	return status.Withdrawn || status.Paused || !s.loaded[dagID] || s.stopping
}

func (w *world) isTrue(reason plan.Reason, in *instance, r *run, s *server, holders []holder, now time.Time) bool {
	status := w.statuses[in.DagID]
	pool, slots, _ := w.needs(in.InstanceKey)
	ahead := func(until time.Time) bool { return reason.Until.Equal(until) && until.After(now) }
	holds := func(h holder) bool { return h.key == in.InstanceKey }
	waits := func(state dag.TaskState) bool { return in.State == state && in.Wait.Wakeup == nil }

	switch reason.Kind {
	case plan.NotLoaded:
		return status.Withdrawn || !s.loaded[in.DagID]
	case plan.Paused:
		return status.Paused
	case plan.Drained:
		return s.stopping
	case plan.NotDue:
		return r.State == dag.RunQueued && ahead(r.Date())
	case plan.MaxActiveRuns:
		limit, lane := w.laneOf(r)
		return r.State == dag.RunQueued && reason.Limit == limit && w.inLane(r.DagID, lane, dag.RunRunning) >= limit
	case plan.Upstream:
		return in.State == dag.NoState && w.awaitsUpstream(in, r)
	case plan.MapInput:
		return in.State == dag.NoState && slices.ContainsFunc(r.states(reason.Task), isUnfinished)
	case plan.DependsOnPast, plan.WaitForDownstream, plan.PastMissing:
		return w.awaitsPast(reason, in, r)
	case plan.RetryDelay:
		return in.State == dag.UpForRetry && ahead(in.RetryAt)
	case plan.Rescheduled:
		return waits(dag.UpForReschedule) && ahead(in.Wait.Until)
	case plan.DeferredToTime:
		return waits(dag.Deferred) && ahead(in.Wait.Until)
	case plan.DeferredToTrigger:
		return waits(dag.Deferred) && s.listening[in.Wait.Token]
	case plan.DeferredToDAG:
		return waits(dag.Deferred) && in.Wait.Deadline.After(now) && !w.hasCome(in.Wait.Watch)
	case plan.PreviousTry:
		return slices.ContainsFunc(holders, holds) || w.owesCallback(in.InstanceKey)
	case plan.Starting:
		return in.State == dag.Queued && slices.ContainsFunc(holders, func(h holder) bool { return h.token == in.Token })
	case plan.PoolMissing:
		_, exists := w.pools[pool]
		return !exists
	case plan.PoolTooSmall:
		return slots > w.pools[pool].Slots
	default:
		limit, ok := w.limit(reason.Kind, in.InstanceKey)
		return slices.Contains(limitKinds, reason.Kind) && ok && reason.Limit == limit &&
			w.used(reason.Kind, in.InstanceKey, holders)+w.share(reason.Kind, in.InstanceKey, in.InstanceKey) > limit
	}
}

func isUnfinished(state dag.TaskState) bool { return !state.Finished() }

func (w *world) owesCallback(key dag.InstanceKey) bool {
	for _, a := range w.attempts {
		if a.Key == key && a.Callback != dag.NoState {
			return true
		}
	}
	return false
}

// decisive has the states of which one parent is enough to decide a rule.
var decisive = map[dag.TriggerRule][]dag.TaskState{
	dag.AllSuccess:              {dag.Failed, dag.UpstreamFailed, dag.Skipped},
	dag.AllFailed:               {dag.Success, dag.Skipped},
	dag.AllDoneMinOneSuccess:    {dag.Skipped},
	dag.AllSkipped:              {dag.Success, dag.Failed, dag.UpstreamFailed},
	dag.NoneFailed:              {dag.Failed, dag.UpstreamFailed},
	dag.NoneFailedMinOneSuccess: {dag.Failed, dag.UpstreamFailed},
	dag.NoneSkipped:             {dag.Skipped},
	dag.OneDone:                 {dag.Success, dag.Failed},
	dag.OneFailed:               {dag.Failed, dag.UpstreamFailed},
	dag.OneSuccess:              {dag.Success},
}

func (w *world) awaitsUpstream(in *instance, r *run) bool {
	t := w.task(in.InstanceKey)
	undecided := func(rule dag.TriggerRule, above []*dag.Task) bool {
		var states []dag.TaskState
		for _, other := range above {
			twin := w.instance(dag.InstanceKey{RunKey: r.RunKey, TaskID: other.ID, MapIndex: in.MapIndex})
			if t.MappedGroup != "" && t.MappedGroup == other.MappedGroup && twin != nil {
				states = append(states, twin.State)
			} else {
				states = append(states, r.states(other.ID)...)
			}
		}
		return slices.ContainsFunc(states, isUnfinished) &&
			!slices.ContainsFunc(states, func(state dag.TaskState) bool { return slices.Contains(decisive[rule], state) })
	}
	return t != nil && t.Rule != dag.Always && (undecided(t.Rule, t.Parents) || undecided(dag.AllSuccess, t.Setups))
}

func (w *world) previous(r *run) (previous *run) {
	skipsManual := plan.SkipsManualRuns(w.definitions[r.DagID].DAG)
	for _, other := range w.runs {
		if other.DagID == r.DagID && !other.LogicalDate.IsZero() && other.LogicalDate.Before(r.LogicalDate) &&
			(other.Type != dag.ManualRun || !skipsManual) && (previous == nil || other.LogicalDate.After(previous.LogicalDate)) {
			previous = other
		}
	}
	return previous
}

func (w *world) awaitsPast(reason plan.Reason, in *instance, r *run) bool {
	t, previous := w.task(in.InstanceKey), w.previous(r)
	if t == nil || !t.DependsOnPast || previous == nil || previous.RunID != reason.Run {
		return false
	}
	states := previous.states(reason.Task)
	if reason.Kind == plan.PastMissing {
		return len(states) == 0
	}
	concerns := reason.Task == t.ID
	if reason.Kind == plan.WaitForDownstream {
		concerns = t.WaitForDownstream && slices.Contains(t.Downstream, reason.Task)
	}
	return concerns && slices.ContainsFunc(states, func(state dag.TaskState) bool { return state != dag.Success && state != dag.Skipped })
}

// isBlocked reports whether an instance waits for a past that will not change by itself.
func (w *world) isBlocked(in *instance) bool {
	if kind := in.reason.Kind; in.State != dag.NoState || kind != plan.DependsOnPast && kind != plan.WaitForDownstream && kind != plan.PastMissing {
		return false
	}
	previous := w.previous(w.findRun(in.RunKey))
	return previous != nil && previous.State.Finished()
}

// hasCome knows only the watches of [world.watch].
func (w *world) hasCome(watch *dag.Watch) bool {
	r := w.runOn(watch.DagID, watch.LogicalDates[0])
	if r == nil || watch.TaskIDs == nil {
		return r != nil && r.State.Finished()
	}
	states := r.states(watch.TaskIDs[0])
	return len(states) > 0 && !slices.ContainsFunc(states, func(state dag.TaskState) bool { return state != dag.Success && state != dag.Failed })
}
