package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

var epoch = time.Date(2021, 3, 1, 0, 0, 0, 0, time.UTC)

// world drives a planner as the scheduler does, with maps for a store and a clock that tests move.
type world struct {
	*plan.Planner
	options plan.Options
	now     time.Time

	pools       map[string]dag.Pool
	definitions map[string]plan.Definition
	statuses    map[string]plan.Status
	runs        map[dag.RunKey]dag.Run
	instances   map[dag.InstanceKey]dag.Instance
	attempts    map[dag.Token]dag.Attempt
	lookouts    map[string]plan.Lookout
	vigils      map[dag.RunKey]plan.Vigil
	misses      []dag.Miss
	backfills   backfills
	// offers are the attempts that the worker holds, oldest first.
	offers  []plan.Start
	listens []plan.Listen
}

func newWorld(parallelism int) *world {
	tokens := 0
	w := &world{
		now: epoch,
		options: plan.Options{Parallelism: parallelism, MaxRetryDelay: 24 * time.Hour, MaxMapLength: 100_000, Deadlines: true, CheckSLAs: true, NewToken: func() dag.Token {
			tokens++
			return dag.Token(fmt.Sprintf("%08d", tokens))
		}},
		pools:       map[string]dag.Pool{dag.DefaultPool: {Name: dag.DefaultPool, Slots: 128}},
		definitions: map[string]plan.Definition{}, statuses: map[string]plan.Status{}, runs: map[dag.RunKey]dag.Run{},
		instances: map[dag.InstanceKey]dag.Instance{}, attempts: map[dag.Token]dag.Attempt{},
		lookouts: map[string]plan.Lookout{}, vigils: map[dag.RunKey]plan.Vigil{},
	}
	w.restore()
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// restore replaces the planner with one made from the records.
func (w *world) restore() {
	s := plan.Snapshot{
		Pools: slices.Collect(maps.Values(w.pools)), Statuses: slices.Collect(maps.Values(w.statuses)), Definitions: w.definitions,
		Backfills: w.backfills.open(),
		Lookouts:  slices.Collect(maps.Values(w.lookouts)),
		Vigils: slices.SortedFunc(maps.Values(w.vigils), func(a, b plan.Vigil) int {
			return cmp.Or(cmp.Compare(a.Run.DagID, b.Run.DagID), cmp.Compare(a.Run.RunID, b.Run.RunID))
		}),
	}
	for _, r := range w.runs {
		if !r.State.Finished() {
			s.Runs = append(s.Runs, r)
		}
	}
	for _, in := range w.sortedInstances() {
		if !w.runs[in.RunKey].State.Finished() {
			s.Instances = append(s.Instances, in)
		}
	}
	for _, token := range slices.Sorted(maps.Keys(w.attempts)) {
		if a := w.attempts[token]; a.EndedAt.IsZero() {
			s.Attempts = append(s.Attempts, a)
		}
	}
	w.Planner = must(plan.Restore(s, w.options, plan.Active, w.now))
}

// crash loses the planner and every process, then recovers.
func (w *world) crash() {
	w.restore()
	w.offers, w.listens = nil, nil
	for _, token := range slices.Sorted(maps.Keys(w.attempts)) {
		if a := w.attempts[token]; !a.StartedAt.IsZero() && a.EndedAt.IsZero() {
			w.Exit(token, dag.Exit{Cause: "the server died"})
		}
	}
}

// takeOver is a crash that the processes outlive.
func (w *world) takeOver() {
	w.restore()
	w.offers = slices.DeleteFunc(w.offers, func(offer plan.Start) bool { _, stands := w.Standing(offer.Token); return !stands })
	w.listens = nil
	w.confirmAll()
}

func (w *world) confirmAll() {
	for _, id := range slices.Sorted(maps.Keys(w.statuses)) {
		w.Confirm(id)
	}
}

func (w *world) define(d *dag.DAG, digest string) error {
	def := plan.Definition{DAG: d, File: d.ID + ".py", Digest: digest}
	w.definitions[d.ID] = def
	if err := d.Link(); err != nil {
		return err
	}
	return w.Define(def)
}

func (w *world) setPool(pool dag.Pool) {
	w.pools[pool.Name] = pool
	w.SetPool(pool)
}

func (w *world) trigger(t plan.Trigger) error {
	draft, err := w.Draft(t)
	if err != nil {
		return err
	}
	for _, r := range w.runs {
		if r.RunKey == draft.RunKey || r.DagID == draft.DagID && !r.LogicalDate.IsZero() && r.LogicalDate.Equal(draft.LogicalDate) {
			return &plan.DuplicateRunError{Existing: r}
		}
	}
	_, err = w.Create(draft)
	return err
}

func (w *world) advance(to time.Time) {
	w.now = to
	w.Advance(to)
}

func (w *world) exit(token dag.Token, exit dag.Exit) {
	w.offers = slices.DeleteFunc(w.offers, func(s plan.Start) bool { return s.Token == token })
	w.Exit(token, exit)
}

// settle plans, stores and answers until there is no question left.
func (w *world) settle() (plans []plan.Plan) {
	for {
		p := w.Plan()
		plans = append(plans, p)
		for _, s := range p.Statuses {
			w.statuses[s.DagID] = s
		}
		for _, r := range p.Runs {
			w.runs[r.RunKey] = r
		}
		for _, key := range p.Deleted {
			delete(w.instances, key)
		}
		for _, in := range p.Instances {
			w.instances[in.InstanceKey] = in
		}
		for _, a := range p.Attempts {
			w.attempts[a.Token] = a
		}
		for _, l := range p.Lookouts {
			w.lookouts[l.DagID] = l
		}
		for _, v := range p.Vigils {
			if w.vigils[v.Run.RunKey] = v; v.Over {
				delete(w.vigils, v.Run.RunKey)
			}
		}
		w.misses = append(w.misses, p.Misses...)
		w.offers = append(w.offers, p.Starts...)
		w.listens = slices.DeleteFunc(append(w.listens, p.Listens...), func(l plan.Listen) bool { return slices.Contains(p.Stops, l.Token) })
		for _, q := range p.PastQuestions {
			w.AnswerPast(q, w.past(q))
		}
		for _, q := range p.DateQuestions {
			w.AnswerDate(q, slices.ContainsFunc(slices.Collect(maps.Values(w.runs)), func(r dag.Run) bool {
				return r.DagID == q.DagID && r.LogicalDate.Equal(q.LogicalDate)
			}))
		}
		for _, q := range p.WatchQuestions {
			w.AnswerWatch(q, w.watched(q))
		}
		w.serveBackfills(p)
		if !p.Asks() {
			return plans
		}
	}
}

func (w *world) past(q plan.PastQuestion) plan.Past {
	past := plan.Past{States: map[string][]dag.TaskState{}}
	earlier := func(r dag.Run) bool {
		return r.DagID == q.DagID && !r.LogicalDate.IsZero() && r.LogicalDate.Before(q.Before)
	}
	for _, r := range w.runs {
		if earlier(r) && (r.Type != dag.ManualRun || !q.ScheduledOnly) && (past.Run == nil || r.LogicalDate.After(past.Run.LogicalDate)) {
			past.Run = &r
		}
	}
	for _, in := range w.sortedInstances() {
		if past.Run != nil && in.RunKey == past.Run.RunKey {
			past.States[in.TaskID] = append(past.States[in.TaskID], in.State)
			if in.State == dag.Failed {
				past.Failures = append(past.Failures, in)
			}
		} else if earlier(w.runs[in.RunKey]) {
			past.Older = append(past.Older, in.TaskID)
		}
	}
	return past
}

func (w *world) watched(q plan.WatchQuestion) (states []plan.Watched) {
	for _, r := range w.runs {
		if r.DagID == q.DagID && slices.Contains(q.RunIDs, r.RunID) && len(q.TaskIDs) == 0 {
			states = append(states, plan.Watched{RunID: r.RunID, State: string(r.State)})
		}
	}
	for _, in := range w.instances {
		if in.DagID == q.DagID && slices.Contains(q.RunIDs, in.RunID) && slices.Contains(q.TaskIDs, in.TaskID) {
			states = append(states, plan.Watched{RunID: in.RunID, TaskID: in.TaskID, State: string(in.State)})
		}
	}
	return states
}

func (w *world) clear(key dag.RunKey) {
	w.Clear(w.runs[key], slices.DeleteFunc(w.sortedInstances(), func(in dag.Instance) bool { return in.RunKey != key }))
}

func (w *world) sortedInstances() []dag.Instance {
	return slices.SortedFunc(maps.Values(w.instances), func(a, b dag.Instance) int {
		return cmp.Or(cmp.Compare(a.DagID, b.DagID), cmp.Compare(a.RunID, b.RunID), cmp.Compare(a.TaskID, b.TaskID), a.MapIndex-b.MapIndex)
	})
}
