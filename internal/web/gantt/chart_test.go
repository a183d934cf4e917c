package gantt

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

var zero = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)

// never is a second that has not come.
const never = -1000

func at(second int) time.Time {
	if second == never {
		return time.Time{}
	}
	return zero.Add(time.Duration(second) * time.Second)
}

type history struct{ control.Timeline }

func runOf(t *testing.T, tasks string, end int) *history {
	h := new(history)
	h.Run = &dag.Run{StartedAt: zero, EndedAt: at(end)}
	if err := json.Unmarshal([]byte(`{"tasks": [`+strings.ReplaceAll(tasks, "{", `{"trigger_rule": "all_success", `)+`]}`), &h.DAG); err != nil {
		t.Fatal(err)
	}
	if err := h.DAG.Link(); err != nil {
		t.Fatal(err)
	}
	return h
}

// did adds an instance with tries from and to some seconds. All but the last fail.
func (h *history) did(task string, index int, state dag.TaskState, tries ...[2]int) {
	in := dag.Instance{InstanceKey: dag.InstanceKey{TaskID: task, MapIndex: index}, State: state}
	for i, try := range tries {
		stint := store.Stint{TaskID: task, MapIndex: index, Try: i + 1, StartedAt: at(try[0]), EndedAt: at(try[1]), Outcome: dag.UpForRetry}
		if i == len(tries)-1 {
			stint.Outcome, in.EndedAt = state, stint.EndedAt
		}
		h.Stints = append(h.Stints, stint)
	}
	h.Instances = append(h.Instances, in)
}

func (h *history) want(t *testing.T, withEarlier bool, want string) *chart {
	t.Helper()
	c, got := chartOf(h.Timeline, withEarlier, at(100)), "\n"
	for _, r := range c.rows {
		got += fmt.Sprintf("%s waited %s ran %s", r.name, r.waited, r.ran)
		if r.isCritical {
			got += " *"
		}
		got += "\n"
	}
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	return c
}

func TestTheCriticalPathFollowsWhatWasWaitedFor(t *testing.T) {
	h := runOf(t, `{"task_id": "quick", "downstream": ["join"]}, {"task_id": "flaky", "downstream": ["join"]}, {"task_id": "join"}`, 50)
	h.did("flaky", dag.Unmapped, dag.Success, [2]int{2, 5}, [2]int{15, 20})
	h.did("join", dag.Unmapped, dag.Success, [2]int{30, 50})
	h.did("quick", dag.Unmapped, dag.Success, [2]int{1, 9})
	h.want(t, false, `
quick waited 1s ran 8s
flaky waited 12s ran 8s *
join waited 10s ran 20s *
`)
}

func TestAParentThatWasNotWaitedForIsNotCritical(t *testing.T) {
	h := runOf(t, `{"task_id": "first", "downstream": ["either"]}, {"task_id": "second", "downstream": ["either"]}, {"task_id": "either"}`, 50)
	h.did("first", dag.Unmapped, dag.Success, [2]int{0, 5})
	h.did("second", dag.Unmapped, dag.Success, [2]int{0, 40})
	h.did("either", dag.Unmapped, dag.Success, [2]int{6, 50})
	h.want(t, false, `
first waited 0s ran 5s *
second waited 0s ran 40s
either waited 1s ran 44s *
`)
}

func TestInAMappedGroupEachIndexWaitsForItsOwn(t *testing.T) {
	h := runOf(t, `{"task_id": "a", "mapped_group": "g", "downstream": ["b"]}, {"task_id": "b", "mapped_group": "g"}`, 50)
	h.did("a", 0, dag.Success, [2]int{0, 5})
	h.did("a", 1, dag.Success, [2]int{0, 10})
	h.did("b", 0, dag.Success, [2]int{12, 50})
	h.did("b", 1, dag.Success, [2]int{13, 14})
	h.want(t, false, `
a [0] waited 0s ran 5s *
a [1] waited 0s ran 10s
b [0] waited 7s ran 38s *
b [1] waited 3s ran 1s
`)
}

func TestAnUnfinishedRunCountsUpToNow(t *testing.T) {
	h := runOf(t, `{"task_id": "a", "downstream": ["held"]}, {"task_id": "held", "downstream": ["later"]}, {"task_id": "later"}`, never)
	h.did("a", dag.Unmapped, dag.Success, [2]int{0, 10})
	h.did("held", dag.Unmapped, dag.NoState)
	h.did("later", dag.Unmapped, dag.NoState)
	h.want(t, false, `
a waited 0s ran 10s *
held waited 1m30s ran 0s *
later waited 0s ran 0s
`)
}

func TestTriesBeforeAClearAreShownOnRequest(t *testing.T) {
	h := runOf(t, `{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}`, 10)
	h.did("a", dag.Unmapped, dag.Success, [2]int{-60, -50})
	h.did("b", dag.Unmapped, dag.Success, [2]int{-50, -45}, [2]int{1, 10})
	if c := h.want(t, false, "\na waited 0s ran 0s\nb waited 1s ran 9s *\n"); !c.hasEarlier {
		t.Error("the earlier tries are not offered")
	}
	h.want(t, true, "\na waited 0s ran 10s *\nb waited 46s ran 14s *\n")
}

func TestNothingWaitsUntilItIsCleared(t *testing.T) {
	h := runOf(t, `{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}`, 60)
	h.did("a", dag.Unmapped, dag.Success, [2]int{0, 5}, [2]int{42, 50})
	h.did("b", dag.Unmapped, dag.Success, [2]int{5, 10}, [2]int{53, 60})
	h.Run.ClearedAt, h.Instances[0].TriesBefore, h.Instances[1].TriesBefore = at(40), 1, 1
	h.want(t, false, "\na waited 2s ran 13s *\nb waited 3s ran 12s *\n")
}

func TestOnlyANearDeadlineStretchesTheAxis(t *testing.T) {
	for due, want := range map[int]string{-5: "10s false 15s late", 4: "10s true 6.0s late", 15: "15s true 5.0s early", 3610: "10s false 1h 00m early"} {
		h := runOf(t, `{"task_id": "a"}`, 10)
		h.did("a", dag.Unmapped, dag.Success, [2]int{0, 10})
		h.Deadlines = []plan.Deadline{{Goal: plan.Goal{TaskID: "a"}, At: at(due)}}
		c := chartOf(h.Timeline, false, at(100))
		text, _ := verdict(c.rows[0].deadline, c.rows[0].doneAt(), at(100))
		if got := fmt.Sprint(time.Duration(c.scale), c.shows(at(due)), " ", text); got != want {
			t.Errorf("due at %d: got %q, want %q", due, got, want)
		}
	}
}
