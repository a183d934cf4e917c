package faultsim

import (
	"cmp"
	"slices"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/dag/dagtest"
	"github.com/baram-project/baram/internal/plan"
)

// holder is an attempt that takes up room.
type holder struct {
	token dag.Token
	key   dag.InstanceKey
	// reported says that only its process is left, which counts for parallelism alone.
	reported bool
}

var limitKinds = []plan.ReasonKind{plan.Parallelism, plan.PoolFull, plan.QueueFull, plan.MaxActiveTasks, plan.MaxActiveInstances, plan.MaxActivePerRun}

// needs are what a task's name decides, whatever has been edited. See [dagtest.RandomTasks].
func (w *world) needs(key dag.InstanceKey) (pool string, slots int, far bool) {
	number := int(key.TaskID[1] - '0')
	far = w.files[key.DagID[0]-'a'].far[number]
	if number%3 == 1 {
		return dagtest.SmallPool, 1 + number%2, far
	}
	return dag.DefaultPool, 1, far
}

// limit is one of an instance's, by the records. It reports false if there is no such limit.
func (w *world) limit(kind plan.ReasonKind, key dag.InstanceKey) (_ int, ok bool) {
	pool, _, far := w.needs(key)
	t := cmp.Or(w.task(key), &dag.Task{})
	switch kind {
	case plan.Parallelism:
		return w.parallelism, true
	case plan.PoolFull:
		return w.pools[pool].Slots, true
	case plan.QueueFull:
		return w.farSlots, far
	case plan.MaxActiveTasks:
		return w.definitions[key.DagID].MaxActiveTasks, true
	case plan.MaxActiveInstances:
		return *cmp.Or(t.MaxActive, new(0)), t.MaxActive != nil
	default:
		return *cmp.Or(t.MaxActivePerRun, new(0)), t.MaxActivePerRun != nil
	}
}

// share is how much of key's limit another instance takes.
func (w *world) share(kind plan.ReasonKind, key, other dag.InstanceKey) int {
	pool, _, _ := w.needs(key)
	otherPool, slots, far := w.needs(other)
	shares := true
	switch kind {
	case plan.PoolFull:
		shares = pool == otherPool
	case plan.QueueFull:
		shares = far
	case plan.MaxActiveTasks:
		shares = key.DagID == other.DagID && (key.RunID == other.RunID || w.definitions[key.DagID].Dialect == dag.Airflow2)
	case plan.MaxActiveInstances:
		shares = key.DagID == other.DagID && key.TaskID == other.TaskID
	case plan.MaxActivePerRun:
		shares = key.RunKey == other.RunKey && key.TaskID == other.TaskID
	default:
	}
	switch {
	case !shares:
		return 0
	case kind == plan.PoolFull:
		return slots
	}
	return 1
}

func (w *world) used(kind plan.ReasonKind, key dag.InstanceKey, holders []holder) (used int) {
	for _, h := range holders {
		if !h.reported || kind == plan.Parallelism {
			used += w.share(kind, key, h.key)
		}
	}
	if pool, _, _ := w.needs(key); kind == plan.PoolFull && w.pools[pool].IncludeDeferred {
		for in := range w.unfinished {
			if in.State == dag.Deferred {
				used += w.share(kind, key, in.InstanceKey)
			}
		}
	}
	return used
}

// unfinished yields the instances of the runs that have not ended.
func (r *records) unfinished(yield func(*instance) bool) {
	for _, run := range r.runs {
		for i := 0; i < len(run.instances) && !run.State.Finished(); i++ {
			if !yield(run.instances[i]) {
				return
			}
		}
	}
}

func hold(holders []holder, h holder) []holder {
	if slices.ContainsFunc(holders, func(other holder) bool { return other.token == h.token }) {
		return holders
	}
	return append(holders, h)
}

// sureHolders are the instances that are recorded as queued or running, and the processes that are really alive.
func (w *world) sureHolders() (holders []holder) {
	for in := range w.unfinished {
		if in.State == dag.Queued || in.State == dag.Running {
			holders = append(holders, holder{in.Token, in.InstanceKey, false})
		}
	}
	for _, p := range w.processes {
		if p.Callback == dag.NoState && (p.stage == working || p.stage == reporting) {
			holders = hold(holders, holder{p.Token, p.Key, p.stage == reporting})
		}
	}
	return holders
}

// possibleHolders are all that a server cannot know to be over.
func (w *world) possibleHolders(s *server) (holders []holder) {
	for _, a := range w.attempts {
		if a.Callback == dag.NoState {
			holders = append(holders, holder{a.Token, a.Key, a.Outcome != dag.NoState})
		}
	}
	for _, o := range w.offers {
		if o.from == s && o.failures == s.failures && !o.exited && !w.claimed[o.Token] && o.Callback == dag.NoState {
			holders = hold(holders, holder{o.Token, o.Key, false})
		}
	}
	return holders
}

// checkLimits judges what a commit has started. A limit that is lowered later stops nothing.
func (w *world) checkLimits(starts []plan.Start) {
	for _, r := range w.started {
		limit, lane := w.laneOf(r)
		running := w.inLane(r.DagID, lane, dag.RunRunning)
		w.check(Limits, string(plan.MaxActiveRuns), running <= limit || r.State != dag.RunRunning, "%s makes %d runs, and the limit is %d", r.RunKey, running, limit)
	}
	if len(starts) == 0 {
		return
	}
	holders := w.sureHolders()
	for _, start := range starts {
		if in := w.instance(start.Key); start.Callback != dag.NoState || in == nil || in.Token != start.Token {
			continue // it was taken back in the same commit
		}
		for _, kind := range limitKinds {
			if limit, ok := w.limit(kind, start.Key); ok {
				used := w.used(kind, start.Key, holders)
				w.check(Limits, string(kind), used <= limit, "%s makes %d, and %s is at %d", start.Key, used, kind, limit)
			}
		}
	}
}

// laneOf returns a run's max_active_runs, and the backfill that it is of, or zero if it is the DAG's.
func (w *world) laneOf(r *run) (limit int, backfillID int64) {
	if b, open := w.backfills[r.DagID]; open && b.ID == r.BackfillID {
		return b.MaxActiveRuns, b.ID
	}
	return w.definitions[r.DagID].MaxActiveRuns, 0
}

func (w *world) inLane(dagID string, backfillID int64, states ...dag.RunState) (runs int) {
	for _, r := range w.runs {
		if r.DagID == dagID && slices.Contains(states, r.State) {
			if _, lane := w.laneOf(r); lane == backfillID {
				runs++
			}
		}
	}
	return runs
}
