package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/plan"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, Options{DefaultPoolSlots: 7, Holder: Holder{Seat: "test"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func commit(t *testing.T, s *Store, write func(*Tx)) {
	t.Helper()
	tx := s.Begin(t.Context())
	if write(tx); tx.Commit() != nil {
		t.Fatal(tx.err)
	}
}

func day(n int) time.Time { return time.Date(2021, 3, n, 1, 2, 3, 456789000, time.UTC) }

func runOf(n int, kind dag.RunType) dag.Run {
	return dag.Run{
		RunKey: dag.RunKey{DagID: "d", RunID: dag.RunID(kind, day(n))}, Type: kind, State: dag.RunSuccess,
		LogicalDate: day(n), RunAfter: day(n), EndedAt: day(n),
	}
}

func keyIn(r dag.Run, taskID string) dag.InstanceKey {
	return dag.InstanceKey{RunKey: r.RunKey, TaskID: taskID, MapIndex: dag.Unmapped}
}

func TestSnapshotHasWhatIsUnfinished(t *testing.T) {
	path := pgtest.Location(t)
	finished, running := runOf(1, dag.ScheduledRun), runOf(2, dag.ManualRun)
	running.State, running.EndedAt, running.Conf = dag.RunRunning, time.Time{}, json.RawMessage(`{"n": 12345678901234567890}`)
	running.Interval, running.QueuedAt, running.StartedAt, running.Version = dag.Interval{Start: day(1), End: day(2)}, day(3), day(4), "v"
	d := &dag.DAG{ID: "d", StartDate: day(1), Tasks: []*dag.Task{
		{ID: "a", Rule: dag.AllSuccess, Downstream: []string{"b"}, RetryDelay: dag.Duration(1500 * time.Millisecond)},
		{ID: "b", Rule: dag.OneDone, MaxActive: new(0)},
	}}
	want := plan.Snapshot{
		Pools: []dag.Pool{{Name: dag.DefaultPool, Slots: 7, Description: "Default pool"}, {Name: "a", Slots: -1, IncludeDeferred: true}},
		Statuses: []plan.Status{{
			DagID: "d", Paused: true, Position: running.Interval, FailedInARow: 2, Anchor: plan.Anchor{Start: day(1), Digest: "x"},
		}},
		Runs: []dag.Run{running},
		Instances: []dag.Instance{{
			InstanceKey: keyIn(running, "a"), State: dag.Running, Operator: "Bash", Try: 2, Token: "t2",
			QueuedAt: day(5), StartedAt: day(6), EndedAt: day(7), RetryAt: day(8), Error: "é\x00",
			TriesBefore: 1, Length: new(0), Label: "eu", Wait: &dag.Wait{Until: day(9), Wakeup: &dag.Wakeup{}},
		}},
		Attempts: []dag.Attempt{{Token: "t2", Key: keyIn(running, "a"), Try: 2, Occupies: dag.Occupancy{Pool: "p", Slots: 2, Queue: "q"}, Session: dag.Session{ID: 1, Born: 3, Boot: "b"}, StartedAt: day(6)}},
	}
	s := open(t, path)
	commit(t, s, func(tx *Tx) {
		tx.SetPool(want.Pools[1])
		tx.Define(plan.Definition{DAG: d, File: "d.py"})
		tx.Save(plan.Changes{Statuses: want.Statuses, Runs: want.Runs, Instances: want.Instances, Attempts: want.Attempts})
		tx.Save(plan.Changes{
			Runs: []dag.Run{finished}, Instances: []dag.Instance{{InstanceKey: keyIn(finished, "a")}},
			Attempts: []dag.Attempt{{Token: "t1", Key: keyIn(running, "a"), EndedAt: day(5)}},
		})
	})

	got, err := open(t, path).Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	stored := got.Definitions["d"]
	if stored.File != "d.py" || stored.Version() != d.Version() || stored.Task("b").Parents[0].ID != "a" || !stored.StartDate.Equal(day(1)) {
		t.Errorf("definition: %+v", stored)
	}
	got.Definitions = nil
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestFailedWriteUndoesTheRest(t *testing.T) {
	s := open(t, pgtest.Location(t))
	tx := s.Begin(t.Context())
	tx.Save(plan.Changes{Runs: []dag.Run{runOf(1, dag.ScheduledRun), runOf(1, dag.ManualRun), runOf(2, dag.ManualRun)}})
	if tx.Commit() == nil {
		t.Fatal("two runs got one logical date")
	}
	commit(t, s, func(tx *Tx) { tx.Save(plan.Changes{Runs: []dag.Run{runOf(3, dag.ManualRun)}}) })
	if runs, err := s.Runs(t.Context(), RunFilter{}); err != nil || len(runs) != 1 {
		t.Errorf("runs: %v, %v", runs, err)
	}
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baram.db")
	s := open(t, path)
	commit(t, s, func(tx *Tx) {
		tx.exec(`INSERT INTO schema_version (version_id, is_applied) VALUES (?, true)`, Format()+1)
	})
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)

	_, openErr := Open(t.Context(), path, Options{})
	borrowErr := open(t, filepath.Join(t.TempDir(), "scratch.db")).Borrow(t.Context(), path, false)
	for _, err := range []error{openErr, borrowErr} {
		if err == nil || !strings.Contains(err.Error(), "a newer baram") {
			t.Errorf("error: %v", err)
		}
	}
	files, _ := os.ReadDir(filepath.Dir(path))
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) || len(files) != 1 {
		t.Errorf("the database was touched; its folder holds %v", files)
	}
}

func TestPast(t *testing.T) {
	s := open(t, pgtest.Location(t))
	first, second, manual := runOf(1, dag.ScheduledRun), runOf(2, dag.ScheduledRun), runOf(3, dag.ManualRun)
	commit(t, s, func(tx *Tx) {
		tx.Save(plan.Changes{Runs: []dag.Run{first, second, manual}, Instances: []dag.Instance{
			{InstanceKey: keyIn(first, "gap")}, {InstanceKey: keyIn(second, "a"), State: dag.Failed}, {InstanceKey: keyIn(manual, "a")},
		}})
	})
	for _, test := range []struct {
		question plan.PastQuestion
		want     plan.Past
	}{
		{plan.PastQuestion{Before: day(1)}, plan.Past{}},
		{plan.PastQuestion{Before: day(4)}, plan.Past{Run: &manual, States: map[string][]dag.TaskState{"a": {dag.NoState}}}},
		{
			plan.PastQuestion{Before: day(4), ScheduledOnly: true, Tasks: []string{"a", "gap", "new"}},
			plan.Past{
				Run: &second, States: map[string][]dag.TaskState{"a": {dag.Failed}}, Older: []string{"gap"},
				Failures: []dag.Instance{{InstanceKey: keyIn(second, "a"), State: dag.Failed}},
			},
		},
	} {
		test.question.DagID = "d"
		got, err := s.Past(t.Context(), test.question)
		if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%+v: %v\n%s", test.question, err, diff)
		}
	}
}

func TestXComs(t *testing.T) {
	s := open(t, pgtest.Location(t))
	runs := []dag.Run{runOf(1, dag.ScheduledRun), runOf(2, dag.ScheduledRun), runOf(3, dag.ScheduledRun)}
	commit(t, s, func(tx *Tx) {
		tx.Save(plan.Changes{Runs: runs})
		for i, x := range []struct {
			run       int
			task, key string
		}{{1, "b", "k"}, {1, "a", "k"}, {1, "a", "other"}, {0, "a", "k"}, {2, "a", "k"}, {1, "gone", "k"}} {
			tx.SetXCom(dag.XCom{InstanceKey: keyIn(runs[x.run], x.task), Key: x.key, Value: []byte{byte('0' + i)}}, day(10+i))
		}
		tx.DeleteXComs(keyIn(runs[1], "gone"), "")
	})
	for want, filter := range map[string]XComFilter{
		"210": {},
		"10":  {Key: "k"},
		"21":  {TaskIDs: []string{"a"}, MapIndexes: []int{-1}},
		"13":  {Key: "k", TaskIDs: []string{"a"}, PriorDates: true},
		"1":   {TaskIDs: []string{"a"}, Key: "k", PriorDates: true, Limit: 1},
		"":    {TaskIDs: []string{}},
	} {
		filter.RunKey = runs[1].RunKey
		xcoms, err := s.XComs(t.Context(), filter)
		var got []byte
		for _, x := range xcoms {
			got = append(got, x.Value...)
		}
		if err != nil || string(got) != want {
			t.Errorf("%+v: %s, %v; want %s", filter, got, err, want)
		}
	}
}

func TestPreviousSuccessFollowsEachCommit(t *testing.T) {
	s := open(t, pgtest.Location(t))
	first, second, failed := runOf(1, dag.ScheduledRun), runOf(2, dag.ScheduledRun), runOf(2, dag.ScheduledRun)
	failed.State = dag.RunFailed
	save := func(r dag.Run) func(*Tx) { return func(tx *Tx) { tx.Save(plan.Changes{Runs: []dag.Run{r}}) } }
	for i, step := range []struct {
		write func(*Tx)
		want  string
	}{
		{save(first), first.RunID},
		{save(second), second.RunID},
		{save(failed), first.RunID},
		{func(tx *Tx) { tx.DeleteRun(first.RunKey) }, ""},
		{save(second), second.RunID},
		{func(tx *Tx) { tx.DeleteHistory("d") }, ""},
	} {
		commit(t, s, step.write)
		run, err := s.PreviousSuccess(t.Context(), "d", day(3))
		if err != nil || (run == nil) != (step.want == "") || run != nil && run.RunID != step.want {
			t.Errorf("step %d: %+v, %v; want %q", i, run, err, step.want)
		}
	}
}
