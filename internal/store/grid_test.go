package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/plan"
)

func TestRunsBesideAPlaceWithAndWithoutDates(t *testing.T) {
	var runs []dag.Run
	for _, c := range []struct {
		id      string
		day     int
		undated bool
	}{{"z", 1, false}, {"B", 2, true}, {"a", 2, false}, {"b", 2, true}, {"c", 3, true}, {"A", 4, false}} {
		run := runOf(c.day, dag.ManualRun)
		if run.RunID = c.id; c.undated {
			run.LogicalDate = time.Time{}
		}
		runs = append(runs, run)
	}
	s := open(t, pgtest.Location(t))
	commit(t, s, func(tx *Tx) { tx.Save(plan.Changes{Runs: runs}) })
	ids := func(runs []dag.Run, err error) (text string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range runs {
			text += run.RunID
		}
		return text
	}
	for i, run := range runs {
		if got, want := ids(s.RunsUpTo(t.Context(), "d", PlaceOf(run), 2)), ids(runs[max(0, i-1):i+1], nil); got != want {
			t.Errorf("up to %s: %s, want %s", run.RunID, got, want)
		}
		if got, want := ids(s.RunsAfter(t.Context(), "d", PlaceOf(run), 2)), ids(runs[i+1:min(len(runs), i+3)], nil); got != want {
			t.Errorf("after %s: %s, want %s", run.RunID, got, want)
		}
	}
}

func TestStatesInARun(t *testing.T) {
	run, empty := runOf(1, dag.ManualRun), runOf(2, dag.ManualRun)
	instances := []dag.Instance{{InstanceKey: keyIn(run, "집계.waits")}}
	for index, state := range []dag.TaskState{dag.Success, dag.Failed, dag.Running} {
		instances = append(instances, dag.Instance{InstanceKey: dag.InstanceKey{RunKey: run.RunKey, TaskID: "each", MapIndex: index}, State: state})
	}
	s := open(t, pgtest.Location(t))
	commit(t, s, func(tx *Tx) { tx.Save(plan.Changes{Runs: []dag.Run{run, empty}, Instances: instances}) })
	for key, want := range map[dag.RunKey]string{run.RunKey: "each=failed each=running each=success 집계.waits=", empty.RunKey: ""} {
		states, err := s.StatesIn(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for taskID, state := range states {
			got = append(got, taskID+"="+string(state))
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s has %q", key.RunID, got)
		}
	}
	first, err := s.IndexStates(t.Context(), run.RunKey, "each", 2)
	if err != nil || !slices.Equal(first, []IndexState{{0, dag.Success}, {1, dag.Failed}}) {
		t.Errorf("the first indexes are %v, %v", first, err)
	}
}
