package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/dag/dagtest"
	"github.com/baram-project/baram/internal/plan"
)

var seeds = flag.Uint64("seeds", 300, "how many random histories to try")

// TestRandomHistories throws results, waits, deaths, edits, pauses, repairs and crashes at
// random DAGs. A failure names the seed that replays it.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			h := &history{T: t, Rand: random, world: newWorld(1 + random.IntN(6)), claimed: map[dag.Token]bool{}}
			h.setPool(dag.Pool{Name: dagtest.SmallPool, Slots: 2})
			for _, id := range dagIDs {
				h.edit(id)
			}
			for range 150 {
				h.randomEvent()
				if h.IntN(3) > 0 { // otherwise the next event joins the batch
					h.settle()
					h.checkInvariants()
					h.checkBookkeeping()
				}
			}
			h.finishEverything()
		})
	}
}

var dagIDs = []string{"a", "b"}

type history struct {
	*testing.T
	*rand.Rand
	*world
	claimed map[dag.Token]bool
}

func pickOne[T any](h *history, from ...T) T { return dagtest.Pick(h.Rand, from...) }

// edit gives a DAG new tasks. Its limits stay, so that they can be checked.
func (h *history) edit(id string) {
	d := dagtest.DAG(id)
	d.Dialect, d.MaxActiveRuns, d.MaxActiveTasks = map[string]dag.Dialect{"a": 2, "b": 3}[id], 3, 3
	d.FailFast, d.Callbacks.Failure = h.IntN(6) == 0, h.IntN(2) == 0
	d.RunTimeout = dag.Duration(pickOne(h, 0, 0, time.Hour))
	if id == "a" {
		d.Schedule, d.Catchup = dag.Schedule{Kind: dag.CronInterval, Cron: "@hourly"}, true
		d.StartDate, d.EndDate = epoch, epoch.Add(6*time.Hour)
	}
	d.Tasks = dagtest.RandomTasks(h.Rand, 2+h.IntN(6))
	if err := h.define(d, ""); err != nil {
		h.Fatal(err)
	}
}

func (h *history) randomEvent() {
	id := pickOne(h, dagIDs...)
	switch n := h.IntN(100); {
	case n < 70 && len(h.offers) > 0:
		h.workOn(pickOne(h, h.offers...), pickOne(h, dag.Success, dag.Success, dag.Success, dag.Failed, dag.Skipped, dag.NoState, dag.Deferred, dag.UpForReschedule))
	case n < 72 && len(h.listens) > 0:
		h.fire()
	case n < 74 && len(h.instances) > 0:
		h.settle()
		h.clear(pickOne(h, h.sortedInstances()...).RunKey)
	case n < 77:
		h.randomRepair()
	case n < 81:
		_ = h.trigger(plan.Trigger{DagID: id, LogicalDate: epoch.Add(-time.Duration(h.IntN(1000)) * time.Hour)}) // it may be refused
	case n < 90:
		h.advance(h.now.Add(time.Duration(h.IntN(40)) * time.Minute))
	case n < 93:
		h.edit(id)
	case n < 94:
		h.Withdraw(id)
	case n < 96:
		_ = h.SetPaused(id, h.IntN(3) == 0)
	case n < 98:
		h.SetMode(pickOne(h, plan.Active, plan.Active, plan.Draining))
	case n < 99:
		h.settle()
		h.takeOver()
	default:
		h.settle()
		h.crash()
		h.confirmAll()
	}
}

func (h *history) fire() {
	_ = h.Wake(h.listens[0].Token, dag.Wakeup{}) // it may be stale
	h.listens = h.listens[1:]
}

// workOn takes an attempt one step on. With no state, its process dies.
func (h *history) workOn(offer plan.Start, state dag.TaskState) {
	_, err := h.Claim(offer.Token, dag.Session{})
	switch {
	case err == nil && h.claimed[offer.Token]:
		h.Fatalf("%v started twice", offer)
	case err == nil:
		h.claimed[offer.Token] = true
	case !h.claimed[offer.Token]:
		h.exit(offer.Token, dag.Exit{Planned: true})
	default:
		if state != dag.NoState {
			result := dag.Result{State: state, Skip: []string{fmt.Sprint("t", h.IntN(30))}, Length: new(h.IntN(4))}
			if result.Wait = (&dag.Wait{Until: h.now.Add(time.Minute)}); state == dag.Deferred && h.IntN(2) == 0 {
				result.Wait = &dag.Wait{Trigger: &dag.Trigger{}}
			}
			if offer.Key.MapIndex != dag.Unmapped {
				result.Length = new(h.IntN(2))
			}
			_, _ = h.Finish(offer.Token, result) // it may be stale
		}
		if h.IntN(4) > 0 {
			h.exit(offer.Token, dag.Exit{Planned: h.IntN(4) == 0})
		}
	}
}

func (h *history) checkInvariants() {
	type count struct {
		kind plan.ReasonKind
		of   string
	}
	used := map[count]int{}
	// The worker's offers include those that were overruled and are yet to exit: they still hold their room.
	holders := map[dag.InstanceKey]bool{}
	scopes := func(key dag.InstanceKey) map[plan.ReasonKind]string {
		active := key.DagID
		if h.definitions[key.DagID].Dialect == dag.Airflow3 {
			active += key.RunID
		}
		return map[plan.ReasonKind]string{
			plan.Parallelism: "", plan.PoolFull: "", plan.MaxActiveTasks: active, plan.MaxActiveInstances: key.DagID + key.TaskID,
		}
	}
	slots := func(key dag.InstanceKey) int { return map[string]int{"t1": 2, "t4": 1}[key.TaskID] }
	for _, offer := range h.offers {
		if offer.Callback != dag.NoState {
			continue
		}
		if holders[offer.Key] {
			h.Fatalf("%v has two processes", offer.Key)
		}
		holders[offer.Key] = true
		for kind, of := range scopes(offer.Key) {
			reported := h.attempts[offer.Token].Outcome != dag.NoState && h.reportedItself(offer.Token)
			switch {
			case reported && kind != plan.Parallelism:
			case kind == plan.PoolFull:
				used[count{kind, of}] += slots(offer.Key)
			default:
				used[count{kind, of}]++
			}
		}
	}
	for c, n := range used {
		limit := map[plan.ReasonKind]int{plan.Parallelism: h.options.Parallelism, plan.PoolFull: 2, plan.MaxActiveTasks: 3}[c.kind]
		if c.kind == plan.MaxActiveInstances {
			if limit = n; c.of == "at0" || c.of == "bt0" {
				limit = 1
			}
		}
		if n > limit {
			h.Fatalf("%v is at %d, over its limit", c, n)
		}
	}

	running := map[string]int{}
	for _, r := range h.runs {
		if r.Ending == dag.EndedDeadlocked {
			h.Fatalf("%v was taken for deadlocked, though every task has an instance", r.RunKey)
		}
		if r.State == dag.RunRunning && r.BackfillID == 0 {
			if running[r.DagID]++; running[r.DagID] > 3 {
				h.Fatalf("%s is over max_active_runs", r.DagID)
			}
		}
	}

	h.checkBackfillLimits()

	// Whatever waits has a reason, and a limit that is given as one is really taken.
	for key, in := range h.instances {
		if in.State.Finished() || in.State == dag.Running || h.runs[key.RunKey].State.Finished() {
			continue
		}
		reason := h.Why(key)
		of, isLimit := scopes(key)[reason.Kind]
		if reason.Kind == "" || reason.Kind == plan.PastUnknown || reason.Kind == plan.Ready || reason.Follows() && in.State != dag.NoState ||
			isLimit && (in.State != dag.Scheduled || used[count{reason.Kind, of}]+max(reason.Count, 1) <= reason.Limit) {
			h.Fatalf("%v is %q, and says: %q", key, in.State, reason)
		}
	}
}

// checkBookkeeping wants every count to be right, and no event to have left asleep what it should have woken.
func (h *history) checkBookkeeping() {
	if err := h.Audit(); err != nil {
		h.Fatal(err)
	}
	if h.IntN(4) > 0 { // or nothing could drift for long
		return
	}
	h.RecheckAll()
	for _, p := range h.settle() {
		if len(p.Runs)+len(p.Instances)+len(p.Starts)+len(p.Notices) > 0 {
			h.Fatalf("a second look finds more to do: %+v", p)
		}
	}
}

// reportedItself tells a try whose result was accepted from one that was overruled.
func (h *history) reportedItself(token dag.Token) bool {
	_, err := h.Finish(token, dag.Result{}) // a repeat, which changes nothing
	return err == nil
}

// finishEverything lets all succeed from here on. Only the past may then hold a run back.
func (h *history) finishEverything() {
	h.SetMode(plan.Active)
	for _, id := range dagIDs {
		h.edit(id)
		_ = h.SetPaused(id, false)
	}
	h.unpauseBackfills()
	for h.settle(); !h.Idle() || !h.WakeAt().IsZero(); h.settle() {
		switch {
		case len(h.offers) > 0:
			h.workOn(h.offers[0], dag.Success)
		case len(h.listens) > 0:
			h.fire()
		default:
			h.advance(h.WakeAt())
		}
	}
	for key, r := range h.runs {
		_, reason := h.WhyRun(key)
		blocked := []plan.ReasonKind{plan.DependsOnPast, plan.WaitForDownstream, plan.PastMissing, plan.MaxActiveRuns}
		if !r.State.Finished() && !slices.Contains(blocked, reason.Kind) {
			h.Fatalf("%v is %s for ever: %q", key, r.State, reason)
		}
	}
	for _, a := range h.attempts {
		if a.EndedAt.IsZero() {
			h.Fatalf("%v never ended", a)
		}
	}
	h.checkMisses()
	h.checkBackfillsEnded()
}

// BenchmarkTask is the planner's cost for one task, from ready to exit, in
// DAGs of growing size, half of it mapped. It should not grow with them.
func BenchmarkTask(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint("tasks=", size), func(b *testing.B) {
			w, d := newWorld(32), dagtest.DAG("wide")
			for i := range size / 2 {
				d.Tasks = append(d.Tasks, dagtest.Task(fmt.Sprint("t", i)))
			}
			d.Tasks = append(d.Tasks, dagtest.Task("mapped"))
			d.Tasks[size/2].Expand = &dag.Size{Count: new(size / 2)}
			if err := w.define(d, ""); err != nil {
				b.Fatal(err)
			}
			var offers []plan.Start
			for b.Loop() {
				if len(offers) == 0 {
					must(w.Create(must(w.Draft(plan.Trigger{DagID: d.ID}))))
					offers = w.Plan().Starts
				}
				token := offers[0].Token
				must(w.Claim(token, dag.Session{}))
				must(w.Finish(token, dag.Result{State: dag.Success}))
				w.Exit(token, dag.Exit{})
				offers = append(offers[1:], w.Plan().Starts...)
			}
		})
	}
}
