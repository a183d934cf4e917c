package store

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/plan"
)

// history is random records, and what a list of them must be, worked out with no SQL.
type history struct {
	*rand.Rand
	runs      []dag.Run
	instances []dag.Instance
}

var runStates = []dag.RunState{dag.RunQueued, dag.RunRunning, dag.RunSuccess, dag.RunFailed}

func pick[T any](h *history, from ...T) T { return from[h.IntN(len(from))] }

func (h *history) moment() time.Time { return pick(h, time.Time{}, day(1), day(2), day(3), day(4)) }

// some is no filter, more often than not.
func some[T any](h *history, from ...T) []T {
	if h.IntN(3) > 0 {
		return nil
	}
	return []T{pick(h, from...), pick(h, from...)}[:1+h.IntN(2)]
}

func (h *history) period() Period {
	at := day(1 + h.IntN(4))
	if h.IntN(5) > 0 {
		return Period{}
	}
	return pick(h, Period{AtLeast: &at}, Period{Above: &at}, Period{AtMost: &at}, Period{Below: &at})
}

func during(p Period, at time.Time) bool {
	return !p.bounded() || !at.IsZero() && (p.AtLeast == nil || !at.Before(*p.AtLeast)) && (p.Above == nil || at.After(*p.Above)) &&
		(p.AtMost == nil || !at.After(*p.AtMost)) && (p.Below == nil || at.Before(*p.Below))
}

func takes[T comparable](filter []T, value T) bool {
	return filter == nil || slices.Contains(filter, value)
}

// write saves everything twice and deletes some, so that the tally has had to follow.
func (h *history) write(t *testing.T, s *Store) {
	for pass := range 2 {
		h.runs, h.instances = nil, nil
		for _, id := range []string{"a1", "a2", "b"} {
			for n := 1; n <= 5; n++ {
				run := dag.Run{RunKey: dag.RunKey{DagID: id, RunID: fmt.Sprint("r", n)}, State: pick(h, runStates...), RunAfter: day(5 - n/2), StartedAt: h.moment(), EndedAt: h.moment()}
				if n < 5 {
					run.LogicalDate = day(n)
				}
				h.runs = append(h.runs, run)
				for i := range 6 {
					key := dag.InstanceKey{RunKey: run.RunKey, TaskID: fmt.Sprint("t", min(i, 3)), MapIndex: max(i-3, -1)}
					h.instances = append(h.instances, dag.Instance{InstanceKey: key, State: pick(h, TaskStates...), StartedAt: h.moment(), EndedAt: h.moment()})
				}
			}
		}
		commit(t, s, func(tx *Tx) {
			tx.Save(plan.Changes{Runs: h.runs, Instances: h.instances, Statuses: []plan.Status{{DagID: "a1"}, {DagID: "a2"}, {DagID: "b"}}})
			for _, in := range h.instances {
				tx.SetXCom(dag.XCom{InstanceKey: in.InstanceKey, Key: "k"}, day(1))
			}
			if pass == 1 {
				tx.DeleteRun(h.runs[0].RunKey)
			}
		})
	}
	h.runs, h.instances = h.runs[1:], h.instances[6:]
}

func (h *history) query(orders ...string) (q Query, has func(dagID string) bool) {
	q = Query{DagIDs: some(h, "a1", "b", "unknown"), OrderBy: []string{pick(h, "", "-") + pick(h, orders...)}, Limit: 7}
	q.Confine(some(h, "a*", "?"))
	return q, func(id string) bool { return takes(q.DagIDs, id) && q.scope.Allows(id) }
}

// checkPages reads a whole list page by page. It must have each of want once, in the order of sortKey.
func checkPages[T any](t *testing.T, q *Query, read func() (Listing[T], error), want []string, name func(T) string, sortKey func(T, string) string) {
	t.Helper()
	var names, keys []string
	field, descending := strings.CutPrefix(q.OrderBy[0], "-")
	for ; q.Offset <= len(want); q.Offset += q.Limit {
		page, err := read()
		if err != nil || page.Total != len(want) {
			t.Fatalf("total %d, want %d: %v", page.Total, len(want), err)
		}
		for _, item := range page.Items {
			names, keys = append(names, name(item)), append(keys, sortKey(item, field))
		}
	}
	if slices.Sort(names); descending {
		slices.Reverse(keys)
	}
	if !slices.Equal(names, want) || !slices.IsSorted(keys) {
		t.Fatalf("by %v: got %v with the keys %v, want %v", q.OrderBy, names, keys, want)
	}
}

func TestListsAgreeWithPlainFilteringWhicheverIndexTheyRead(t *testing.T) {
	defer func(was int) { few = was }(few)
	s, h := open(t, pgtest.Location(t)), &history{Rand: rand.New(rand.NewPCG(1, 2))}
	h.write(t, s)
	runOf := func(key dag.RunKey) dag.Run {
		return h.runs[slices.IndexFunc(h.runs, func(r dag.Run) bool { return r.RunKey == key })]
	}
	for range 120 {
		few = pick(h, 0, 0, 10, 1000)
		page, inDAG := h.query("start_date", "end_date", "logical_date", "run_after", "state", "dag_id")
		q := InstanceQuery{
			Query: page, RunIDs: some(h, "r2", "r5"), States: some(h, TaskStates...), Mapped: h.IntN(9) == 0,
			Started: h.period(), Ended: h.period(), LogicalDate: h.period(), RunAfter: h.period(),
		}
		rq := RunQuery{Query: page, RunIDs: q.RunIDs, States: some(h, runStates...), Started: q.Started, Ended: q.Ended, LogicalDate: q.LogicalDate, RunAfter: q.RunAfter}
		xq := XComQuery{Query: page, RunIDs: q.RunIDs, LogicalDate: q.LogicalDate, RunAfter: q.RunAfter}
		chosen := func(r dag.Run) bool {
			return inDAG(r.DagID) && takes(q.RunIDs, r.RunID) && during(q.LogicalDate, r.LogicalDate) && during(q.RunAfter, r.RunAfter)
		}
		sortKey := func(r dag.Run, state string, started, ended time.Time, field string) string {
			at := map[string]time.Time{"start_date": started, "end_date": ended, "logical_date": r.LogicalDate, "run_after": r.RunAfter}[field]
			return cmp.Or(map[string]string{"state": "=" + state, "dag_id": r.DagID}[field], at.String())
		}

		var instances, runs []string
		xcoms := 0
		for _, in := range h.instances {
			if !chosen(runOf(in.RunKey)) {
				continue
			}
			if xcoms++; takes(q.States, in.State) && during(q.Started, in.StartedAt) && during(q.Ended, in.EndedAt) && (!q.Mapped || in.MapIndex >= 0) {
				instances = append(instances, fmt.Sprint(in.InstanceKey))
			}
		}
		for _, r := range h.runs {
			if chosen(r) && takes(rq.States, r.State) && during(q.Started, r.StartedAt) && during(q.Ended, r.EndedAt) {
				runs = append(runs, fmt.Sprint(r.RunKey))
			}
		}
		checkPages(t, &q.Query, func() (Listing[ListedInstance], error) { return s.ListInstances(t.Context(), q) }, instances,
			func(in ListedInstance) string { return fmt.Sprint(in.InstanceKey) },
			func(in ListedInstance, by string) string {
				return sortKey(runOf(in.RunKey), string(in.State), in.StartedAt, in.EndedAt, by)
			})
		checkPages(t, &rq.Query, func() (Listing[ListedRun], error) { return s.ListRuns(t.Context(), rq) }, runs,
			func(r ListedRun) string { return fmt.Sprint(r.RunKey) },
			func(r ListedRun, by string) string {
				return sortKey(r.Run, string(r.State), r.StartedAt, r.EndedAt, by)
			})
		xq.OrderBy = nil
		if got, err := s.ListXComs(t.Context(), xq); err != nil || got.Total != xcoms || len(got.Items) != min(xcoms, xq.Limit) {
			t.Fatalf("%d of %d XComs, want %d in all: %v", len(got.Items), got.Total, xcoms, err)
		}
	}
}

func TestDAGsAreFoundByWhatTheyWereLastDefinedWith(t *testing.T) {
	s := open(t, pgtest.Location(t))
	define := func(id, owner string, tags ...string) {
		commit(t, s, func(tx *Tx) {
			tx.Save(plan.Changes{Statuses: []plan.Status{{DagID: id}}})
			tx.Define(plan.Definition{DAG: &dag.DAG{ID: id, Tags: tags, Tasks: []*dag.Task{{ID: "t", Owner: owner}}}})
		})
	}
	define("a", "ann", "old")
	define("a", "annie", "x", "y")
	define("b", "bob", "y")
	define("c", "bob", "y")
	commit(t, s, func(tx *Tx) { tx.DeleteDAG("c") })
	limited := DAGQuery{Tags: []string{"y"}}
	limited.Confine(access.Scope{"b*"})
	for i, c := range []struct {
		q    DAGQuery
		want string
	}{
		{DAGQuery{Tags: []string{"old"}}, ""},
		{DAGQuery{Tags: []string{"x", "y"}}, "ab"},
		{DAGQuery{Tags: []string{"x", "y", "y"}, AllTags: true}, "a"},
		{DAGQuery{Owners: []string{"NIE", "nobody"}}, "a"},
		{limited, "b"},
	} {
		if ids, err := s.MatchDAGs(t.Context(), c.q); err != nil || strings.Join(ids, "") != c.want {
			t.Errorf("query %d: %v, %v; want %q", i, ids, err, c.want)
		}
	}
	versions, err := s.ListVersions(t.Context(), VersionQuery{Query: Query{Limit: 1, OrderBy: []string{"-version_number"}}})
	if err != nil || versions.Total != 3 || versions.Items[0].Number != 2 {
		t.Errorf("versions: %+v, %v", versions, err)
	}
	if _, err := s.MatchDAGs(t.Context(), DAGQuery{Query: Query{OrderBy: []string{"dag_id; --"}}}); !errors.As(err, new(OrderError)) {
		t.Errorf("an unknown order gave %v", err)
	}
}

// BenchmarkTaskCommits is the processor time of the four commits of a task, alone and among others,
// with and without all that lists add to them.
func BenchmarkTaskCommits(b *testing.B) {
	for _, batch := range []int{1, 100} {
		for _, lists := range []bool{false, true} {
			b.Run(fmt.Sprintf("batch=%d/lists=%t", batch, lists), func(b *testing.B) {
				s, err := Open(b.Context(), filepath.Join(b.TempDir(), "baram.db"), Options{})
				if err != nil {
					b.Fatal(err)
				}
				defer func() { _ = s.Close() }()
				if !lists {
					dropListing(b, s)
				}
				began, tasks := processorTime(), 0
				for ; b.Loop(); tasks += batch {
					commitTasks(b, s, tasks, batch)
				}
				b.ReportMetric(float64((processorTime()-began).Microseconds())/float64(tasks), "cpu-µs/task")
			})
		}
	}
}

func dropListing(b *testing.B, s *Store) {
	drops, err := list(b.Context(), s.statements, oneColumn[string], `SELECT 'DROP ' || type || ' ' || name FROM sqlite_schema
		WHERE type = 'trigger' OR name LIKE 'instance_by%'`)
	if err == nil {
		_, err = s.database.(*sqliteFile).conn.ExecContext(b.Context(), strings.Join(drops, ";"))
	}
	if err != nil {
		b.Fatal(err)
	}
}

func commitTasks(b *testing.B, s *Store, from, count int) {
	instances, attempts := make([]dag.Instance, count), make([]dag.Attempt, count)
	now := time.Now()
	for _, state := range []dag.TaskState{dag.NoState, dag.Queued, dag.Running, dag.Success} {
		for i := range instances {
			in := &instances[i]
			run := dag.RunKey{DagID: "sales", RunID: dag.RunID(dag.ScheduledRun, day(1+(from+i)/1000))}
			in.InstanceKey, in.State, in.Operator = dag.InstanceKey{RunKey: run, TaskID: "transform", MapIndex: from + i}, state, "PythonOperator"
			switch state {
			case dag.Running:
				in.StartedAt = now
			case dag.Success:
				in.EndedAt = now
			default:
			}
			attempts[i] = dag.Attempt{Key: in.InstanceKey, Token: "token", StartedAt: in.StartedAt, EndedAt: in.EndedAt}
		}
		tx := s.Begin(b.Context())
		if tx.Save(plan.Changes{Instances: instances}); state == dag.Running || state == dag.Success {
			tx.Save(plan.Changes{Attempts: attempts})
		}
		for i := 0; i < count && state == dag.Success; i++ {
			tx.SetXCom(dag.XCom{InstanceKey: instances[i].InstanceKey, Key: "return_value"}, now)
		}
		if err := tx.Commit(); err != nil {
			b.Fatal(err)
		}
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for another first argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
