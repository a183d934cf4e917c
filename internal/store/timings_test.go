package store

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/plan"
)

func TestTimings(t *testing.T) {
	s, run, other := open(t, pgtest.Location(t)), runOf(1, dag.ScheduledRun), runOf(2, dag.ScheduledRun)
	first, second := keyIn(run, "mapped"), keyIn(run, "mapped")
	first.MapIndex, second.MapIndex = 0, 1
	commit(t, s, func(tx *Tx) {
		tx.Save(plan.Changes{
			Runs: []dag.Run{run, other},
			Instances: []dag.Instance{
				{InstanceKey: first, State: dag.Failed, Try: 2, StartedAt: day(3), EndedAt: day(4)},
				{InstanceKey: second, State: dag.Success, Try: 5, TriesBefore: 4, StartedAt: day(2), EndedAt: day(3)},
				{InstanceKey: keyIn(run, "marked"), State: dag.Success, StartedAt: day(2), EndedAt: day(2)},
				{InstanceKey: keyIn(other, "a"), State: dag.Success, Try: 1, StartedAt: day(2), EndedAt: day(3)},
			},
			Attempts: []dag.Attempt{
				{Token: "2", Key: first, Try: 2, StartedAt: day(3)},
				{Token: "1", Key: first, Try: 1, StartedAt: day(1), EndedAt: day(2), Outcome: dag.UpForRetry},
				{Token: "callback", Key: first, Callback: dag.Failed, StartedAt: day(4)},
			},
		})
	})

	times, err := s.TaskTimes(t.Context(), "d", []string{run.RunID})
	if diff := cmp.Diff([]TaskTime{{run.RunID, "mapped", day(2), day(4), 1, 1}}, times); diff != "" || err != nil {
		t.Error(err, diff)
	}
	stints, err := s.Stints(t.Context(), run.RunKey)
	want := []Stint{{"mapped", 0, 1, day(1), day(2), dag.UpForRetry}, {TaskID: "mapped", Try: 2, StartedAt: day(3)}}
	if diff := cmp.Diff(want, stints); diff != "" || err != nil {
		t.Error(err, diff)
	}
}
