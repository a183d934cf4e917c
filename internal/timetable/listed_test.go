package timetable_test

import (
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

func TestListedSchedulesStepAndSkipAhead(t *testing.T) {
	may := func(day, hour int) time.Time { return time.Date(2024, 5, day, hour, 0, 0, 0, time.UTC) }
	for _, schedule := range []dag.Schedule{
		{Kind: dag.Events, Events: []time.Time{may(21, 1), may(2, 1), may(20, 13), may(20, 1)}},
		{Kind: dag.MultiCronTrigger, Crons: []string{"0 13 * * *", "0 1 * * *", "0 13 * * 1"}, Timezone: "UTC"},
	} {
		table, err := timetable.New(schedule)
		if err != nil {
			t.Fatal(err)
		}
		for back, want := range map[bool]time.Time{false: may(21, 1), true: may(20, 1)} {
			if got, _ := table.Step(may(20, 13), back); !got.Equal(want) {
				t.Errorf("%s: Step(back = %t) = %v, want %v", schedule.Kind, back, got, want)
			}
		}
		if got, _ := table.First(may(20, 2), timetable.Bounds{Earliest: may(1, 0)}, may(30, 0)); !got.LogicalDate.Equal(may(20, 13)) {
			t.Errorf("%s: First = %v, want %v", schedule.Kind, got.LogicalDate, may(20, 13))
		}
	}
}

func TestEveryCronOfSeveralIsChecked(t *testing.T) {
	for _, crons := range [][]string{nil, {"0 1 * * *", "0 25 * * *"}} {
		if _, err := timetable.New(dag.Schedule{Kind: dag.MultiCronTrigger, Crons: crons, Timezone: "UTC"}); err == nil {
			t.Errorf("%q was accepted", crons)
		}
	}
}
