package timetable_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

func TestNext(t *testing.T) {
	immediately := func(r dag.RunImmediately) dag.Schedule {
		return dag.Schedule{Kind: dag.CronTrigger, Cron: "@daily", RunImmediately: &r}
	}
	for _, tt := range []struct {
		name                        string
		schedule                    dag.Schedule
		last, earliest, latest, now string
		catchup                     bool
		want                        []string // "" says that the runs end there
	}{
		{name: "none", schedule: dag.Schedule{Kind: dag.Unscheduled}, earliest: "2024", now: "2025", want: []string{""}},
		{name: "once at the start date", schedule: once, earliest: "2024", now: "2025", want: []string{"2024", ""}},
		{name: "once with no start date", schedule: once, now: "2025", want: []string{"2025", ""}},
		{name: "once after the end date", schedule: once, earliest: "2024", latest: "2023", now: "2025", want: []string{""}},
		{name: "continuous begins", schedule: continuous, earliest: "2024", now: "2025", want: []string{"2024..2025"}},
		{name: "continuous goes on", schedule: continuous, last: "2023..2024", earliest: "2023", now: "2025", want: []string{"2024..2025"}},
		{name: "continuous needs a start date", schedule: continuous, now: "2025", want: []string{""}},
		{name: "continuous ends", schedule: continuous, earliest: "2023", latest: "2024", now: "2025", want: []string{""}},
		{
			name: "the end date bounds the start of an interval", schedule: cronInterval("@yearly", ""),
			earliest: "2020-06", latest: "2022", now: "2025", catchup: true, want: []string{"2021..2022", "2022..2023", ""},
		},
		{
			name: "without catchup the last whole interval is due", schedule: cronInterval("@yearly", ""),
			last: "2019..2020", earliest: "2019", now: "2025-06", want: []string{"2024..2025", "2025..2026"},
		},
		{
			name: "a changed schedule realigns", schedule: cronInterval("@daily", ""),
			last: "2024-01-01 05..2024-01-01 06", now: "2025", catchup: true, want: []string{"2024-01-01..2024-01-02"},
		},
		{
			name: "a trigger's logical date starts its interval", schedule: reaching(cronTrigger("@yearly", ""), aMonth),
			earliest: "2024", latest: "2024-12", now: "2025", catchup: true, want: []string{"2023-12..2024", ""},
		},
		{name: "a tick missed narrowly", schedule: cronTrigger("@daily", ""), now: "2024-01-01 02:24", want: []string{"2024-01-01"}},
		{name: "a tick missed widely", schedule: cronTrigger("@daily", ""), now: "2024-01-01 02:25", want: []string{"2024-01-02"}},
		{name: "run immediately", schedule: immediately(dag.RunImmediately{Always: true}), now: "2024-01-01 23", want: []string{"2024-01-01"}},
		{
			name: "too late to run immediately", schedule: immediately(dag.RunImmediately{Within: dag.Duration(time.Minute)}),
			now: "2024-01-01 00:02", want: []string{"2024-01-02"},
		},
		{
			name: "a delta interval aligns to 1970", schedule: deltaInterval(elapsed(time.Hour)),
			earliest: "2020-01-01 00:20", now: "2024-01-01 10:45", want: []string{"2024-01-01 09..2024-01-01 10"},
		},
		{
			name: "a delta trigger starts now", schedule: deltaTrigger(elapsed(time.Hour)),
			earliest: "2020-01-01 00:20", now: "2024-01-01 10:45", want: []string{"2024-01-01 10:45", "2024-01-01 11:45"},
		},
		{
			name: "a short month shortens the later ones", schedule: deltaTrigger(aMonth),
			earliest: "2024-01-31", now: "2025", catchup: true, want: []string{"2024-01-31", "2024-02-29", "2024-03-29"},
		},

		// Airflow raises an error or goes round in circles on the rest.
		{name: "no such date, interval", schedule: cronInterval("0 0 30 2 *", ""), now: "2025", want: []string{""}},
		{name: "no such date, trigger", schedule: cronTrigger("0 0 30 2 *", ""), earliest: "2024", now: "2025", want: []string{""}},
		{
			name: "years not begun", schedule: cronInterval("0 * * * * 0 2030", "Asia/Seoul"),
			now: "2025", want: []string{"2029-12-31 15..2029-12-31 16", "2029-12-31 16..2029-12-31 17"},
		},
		{
			name: "years run out", schedule: cronTrigger("0 0 1 1 * 0 2023,2024", ""),
			earliest: "2023", now: "2025", catchup: true, want: []string{"2023", "2024", ""},
		},
		{
			name: "hourly on weekdays over a clock change", schedule: cronInterval("0 * * * 1-5", "America/New_York"),
			last: "2024-11-02 02..2024-11-02 03", now: "2025", catchup: true,
			want: []string{"2024-11-02 03..2024-11-04 04", "2024-11-04 04..2024-11-04 05", "2024-11-04 05..2024-11-04 06"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := []timetable.Run{}
			for _, text := range tt.want {
				if text != "" {
					want = append(want, runOf(during(text)))
				}
			}
			bounds := timetable.Bounds{Earliest: at(tt.earliest), Latest: at(tt.latest), Catchup: tt.catchup}
			got := runs(mustNew(t, tt.schedule), during(tt.last), bounds, at(tt.now), len(tt.want))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestFirst(t *testing.T) {
	for _, tt := range []struct {
		name                         string
		schedule                     dag.Schedule
		earliest, latest, from, want string
	}{
		{"none", dag.Schedule{}, "2020", "", "2024", ""},
		{"once in range", once, "2024", "", "2024", "2024"},
		{"once before the range", once, "2020", "", "2024", ""},
		{"continuous", continuous, "2020", "", "2024", "2024..2030"},
		{"on a tick", cronInterval("@daily", ""), "1980", "", "2024", "2024..2024-01-02"},
		{"no start date", cronTrigger("@daily", "Asia/Seoul"), "", "", "2024", "2024-01-01 15"},
		{"before the start date", cronTrigger("@daily", ""), "2025", "", "2024", "2025"},
		{"after the end date", cronTrigger("@daily", ""), "2020", "2023", "2024", ""},
		{"no such date", cronInterval("0 0 30 2 *", ""), "2020", "", "2024", ""},
		{"a tick moved by a gap", cronTrigger("30 2 * * *", "Europe/Berlin"), "2020", "", "2024-03-31 01:10", "2024-03-31 01:30"},
		{"a trigger that reaches back", reaching(cronTrigger("@daily", ""), aMonth), "2020", "", "2024-01-31", "2024-02-01..2024-03-01"},
		{"a delta keeps its phase", deltaTrigger(elapsed(time.Minute)), "1700-01-01 00:00:07", "", "2024", "2024-01-01 00:00:07"},
		{"a delta with no start date", deltaInterval(elapsed(time.Hour)), "", "", "2024-01-01 00:20", "2024-01-01 00:20..2024-01-01 01:20"},
		{"months keep their drift", deltaTrigger(aMonth), "1980-01-31", "", "2024", "2024-01-28"},
	} {
		bounds := timetable.Bounds{Earliest: at(tt.earliest), Latest: at(tt.latest)}
		got, ok := mustNew(t, tt.schedule).First(at(tt.from), bounds, at("2030"))
		if got != runOf(during(tt.want)) || ok != (tt.want != "") {
			t.Errorf("%s: got %v, %t, want %q", tt.name, got, ok, tt.want)
		}
	}
}

var benchmarks = []struct {
	name     string
	schedule dag.Schedule
}{
	{"trigger", cronTrigger("@daily", "")},
	{"interval", cronInterval("@daily", "")},
	{"trigger_zone", cronTrigger("30 9 * * mon-fri", "America/New_York")},
	{"interval_zone", cronInterval("30 9 * * mon-fri", "America/New_York")},
	{"every_minute", cronInterval("* * * * *", "")},
	{"leap_day", cronInterval("0 0 29 2 *", "")},
	{"delta", deltaInterval(elapsed(time.Hour))},
	{"months", deltaInterval(aMonth)},
}

func BenchmarkNext(b *testing.B) {
	bounds, now := timetable.Bounds{Earliest: at("2020")}, at("2026-06-15 12:34")
	for _, bb := range benchmarks {
		b.Run(bb.name, func(b *testing.B) {
			table := mustNew(b, bb.schedule)
			last, _ := table.Next(dag.Interval{}, bounds, now)
			for b.Loop() {
				table.Next(last.Interval, bounds, now)
			}
		})
	}
}

func BenchmarkFirst(b *testing.B) {
	bounds, from := timetable.Bounds{Earliest: at("1976")}, at("2026-06-15 12:34")
	for _, bb := range benchmarks {
		b.Run(bb.name, func(b *testing.B) {
			table := mustNew(b, bb.schedule)
			for b.Loop() {
				table.First(from, bounds, from)
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		mustNew(b, cronInterval("30 9 * * mon-fri", "America/New_York"))
	}
}
