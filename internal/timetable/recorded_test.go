package timetable_test

import (
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

// recordedRow is described in testdata/README.md.
type recordedRow struct {
	Schedule dag.Schedule `json:"schedule"`
	Invalid  bool         `json:"invalid"`

	Now      time.Time    `json:"now"`
	Earliest time.Time    `json:"earliest"`
	Latest   time.Time    `json:"latest"`
	Catchup  bool         `json:"catchup"`
	Last     [2]time.Time `json:"last"`

	Runs      [][2]time.Time `json:"runs"`
	Ends      bool           `json:"ends"`
	Manual    *[2]time.Time  `json:"manual"`
	Following time.Time      `json:"following"`
	Previous  time.Time      `json:"previous"`
}

func TestRecordedFromAirflow(t *testing.T) {
	forEachRow(t, "testdata/airflow.jsonl", checkRecorded)
	forEachRow(t, "testdata/listed.jsonl", checkRecorded)
}

func checkRecorded(t *testing.T, row recordedRow) {
	table, err := timetable.New(row.Schedule)
	if (err != nil) != row.Invalid {
		t.Fatalf("New(%+v): error %v, want invalid = %t", row.Schedule, err, row.Invalid)
	}
	if row.Invalid {
		return
	}

	bounds := timetable.Bounds{Earliest: row.Earliest, Latest: row.Latest, Catchup: row.Catchup}
	last := intervalOf(row.Last)
	for i, pair := range row.Runs {
		want := runOf(intervalOf(pair))
		if got, _ := table.Next(last, bounds, row.Now); got != want {
			t.Fatalf("%s: run %d = %v, want %v", table, i, got, want)
		}
		last = want.Interval
	}
	if got, ok := table.Next(last, bounds, row.Now); ok && row.Ends {
		t.Errorf("%s: run %v after the last", table, got)
	}

	if got := table.Manual(row.Now); row.Manual != nil && got != intervalOf(*row.Manual) {
		t.Errorf("%s: Manual = %v, want %v", table, got, *row.Manual)
	}
	for back, want := range map[bool]time.Time{false: row.Following, true: row.Previous} {
		if got, _ := table.Step(row.Now, back); !want.IsZero() && !got.Equal(want) {
			t.Errorf("%s: Step(back = %t) = %v, want %v", table, back, got, want)
		}
	}
}

func intervalOf(pair [2]time.Time) dag.Interval { return dag.Interval{Start: pair[0], End: pair[1]} }

func runOf(data dag.Interval) timetable.Run {
	return timetable.Run{LogicalDate: data.Start, Interval: data, RunAfter: data.End}
}
