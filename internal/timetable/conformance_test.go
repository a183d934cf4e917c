package timetable_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

type conformanceRow struct {
	Airflow   int             `json:"airflow"`
	Schedule  json.RawMessage `json:"schedule"`
	Timezone  string          `json:"timezone"`
	StartDate time.Time       `json:"start_date"`
	EndDate   time.Time       `json:"end_date"`
	Catchup   bool            `json:"catchup"`
	Now       time.Time       `json:"now"`
	Runs      []timetable.Run `json:"runs"`
}

// schedule picks the timetable that the row's version of Airflow has by default.
func (r conformanceRow) schedule(t *testing.T) dag.Schedule {
	t.Helper()
	cron, delta := dag.CronInterval, dag.DeltaInterval
	if r.Airflow == 3 {
		cron, delta = dag.CronTrigger, dag.DeltaTrigger
	}
	s := dag.Schedule{Kind: cron, Timezone: r.Timezone}
	var into any = &s.Cron
	if r.Schedule[0] == '{' {
		s.Kind, into = delta, &s.Every
	}
	if err := json.Unmarshal(r.Schedule, into); err != nil {
		t.Fatal(err)
	}
	if s.Cron == "@once" {
		return dag.Schedule{Kind: dag.Once}
	}
	return s
}

func TestConformance(t *testing.T) {
	forEachRow(t, "../../testdata/conformance/schedules.jsonl", func(t *testing.T, row conformanceRow) {
		bounds := timetable.Bounds{Earliest: row.StartDate, Latest: row.EndDate, Catchup: row.Catchup}
		got := runs(mustNew(t, row.schedule(t)), dag.Interval{}, bounds, row.Now, 6)
		if diff := cmp.Diff(row.Runs, got); diff != "" {
			t.Errorf("%s in %s on Airflow %d (-want +got):\n%s", row.Schedule, row.Timezone, row.Airflow, diff)
		}
	})
}

func forEachRow[Row any](t *testing.T, path string, check func(*testing.T, Row)) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		t.Run(fmt.Sprint("line", i+1), func(t *testing.T) {
			var row Row
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			check(t, row)
		})
	}
}

// runs feeds each answer of Next back, up to limit times.
func runs(table *timetable.Timetable, last dag.Interval, b timetable.Bounds, now time.Time, limit int) []timetable.Run {
	found := []timetable.Run{}
	for range limit {
		run, ok := table.Next(last, b, now)
		if !ok {
			break
		}
		found, last = append(found, run), run.Interval
	}
	return found
}

func mustNew(t interface{ Fatal(...any) }, s dag.Schedule) *timetable.Timetable {
	table, err := timetable.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return table
}
