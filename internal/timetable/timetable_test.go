package timetable_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

// at reads a UTC time from which any trailing parts may be left out. The empty text is the zero time.
func at(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	const zero = "0001-01-01 00:00:00"
	t, err := time.Parse(time.DateTime, text+zero[min(len(text), len(zero)):])
	if err != nil {
		panic(err)
	}
	return t
}

// during reads "START..END", or one time for both.
func during(text string) dag.Interval {
	start, end, found := strings.Cut(text, "..")
	if !found {
		end = start
	}
	return dag.Interval{Start: at(start), End: at(end)}
}

func elapsed(d time.Duration) dag.Span { return dag.Span{Elapsed: dag.Duration(d)} }

func cronInterval(cron, zone string) dag.Schedule {
	return dag.Schedule{Kind: dag.CronInterval, Cron: cron, Timezone: zone}
}

func cronTrigger(cron, zone string) dag.Schedule {
	return dag.Schedule{Kind: dag.CronTrigger, Cron: cron, Timezone: zone}
}

func deltaInterval(every dag.Span) dag.Schedule {
	return dag.Schedule{Kind: dag.DeltaInterval, Every: every}
}

func deltaTrigger(every dag.Span) dag.Schedule {
	return dag.Schedule{Kind: dag.DeltaTrigger, Every: every}
}

func reaching(s dag.Schedule, back dag.Span) dag.Schedule {
	s.Interval = back
	return s
}

var (
	once       = dag.Schedule{Kind: dag.Once}
	continuous = dag.Schedule{Kind: dag.Continuous}
	aMonth     = dag.Span{Months: 1}
)

func TestNewExplainsErrors(t *testing.T) {
	cron := func(text string) dag.Schedule { return cronTrigger(text, "") }
	for _, tt := range []struct {
		schedule dag.Schedule
		want     string
	}{
		{cron(""), "wrong number of fields (0)"},
		{cron("0 0 * *"), `cron "0 0 * *": wrong number of fields (4): write minute, hour`},
		{cron("* * * * * * * *"), "wrong number of fields (8)"},
		{cron("@dayly"), "no such preset: use one of @annually, @daily"},
		{cron("60 * * * *"), `minute field "60": 60 is out of range: use 0 to 59`},
		{cron("0 9-24 * * *"), `hour field "9-24": 24 is out of range: use 0 to 23`},
		{cron("0 0 0 * *"), `day-of-month field "0": 0 is out of range: use 1 to 31`},
		{cron("0 0 32W * *"), "32 is out of range"},
		{cron("0 0 1,15W * *"), "a list cannot hold W"},
		{cron("0 0 1 june *"), `month field "june": "june" is not a value: use 1 to 12 or JAN to DEC`},
		{cron("0 0 * * 5L"), "L5 for the last"},
		{cron("0 0 * * 5#6"), "no month has a week 6: use #1 to #5"},
		{cron("0 0 * * 1,5#3"), "plain days cannot be mixed with # or L"},
		{cron("0 0 * * 7 0"), "7 is out of range: use 0 to 6"},
		{cron("0 0 * * * 60"), `second field "60"`},
		{cron("0 0 * * * 0 1969"), `year field "1969": 1969 is out of range: use 1970 to 2099`},
		{cron("*/0 * * * *"), `"0" is not a step`},
		{cron("1,,2 * * * *"), `"" is not a value`},
		{cron("? * * * *"), "? may only stand alone"},
		{cron("H * * * *"), "hashed and random values name no fixed time"},
		{cronTrigger("@daily", "Asia/Seol"), `unknown time zone "Asia/Seol": use an IANA name`},
		{deltaInterval(dag.Span{}), "every 0s does not move forward: use a positive timedelta"},
		{deltaTrigger(elapsed(-time.Hour)), "every -1h does not move forward"},
		{deltaTrigger(dag.Span{Months: 1, Days: -28}), "does not move forward"},
		{deltaTrigger(dag.Span{Days: 999999999}), "longer than the calendar"},
		{reaching(cron("@daily"), elapsed(-time.Hour)), "would end before it starts"},
		{dag.Schedule{Kind: "lunar"}, `unknown kind of schedule "lunar"`},
	} {
		if _, err := timetable.New(tt.schedule); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("New(%+v): error %v, want one with %q", tt.schedule, err, tt.want)
		}
	}
}

func TestString(t *testing.T) {
	for want, schedule := range map[string]dag.Schedule{
		"none":           {Kind: dag.Unscheduled},
		"@once":          once,
		"@continuous":    continuous,
		"@daily":         cronInterval("@daily", ""),
		"0 9 * * MON":    cronTrigger("0 9 * * MON", "Asia/Seoul"),
		"every 1h30m":    deltaInterval(elapsed(90 * time.Minute)),
		"every 1d1h":     deltaTrigger(elapsed(25 * time.Hour)),
		"every 1.5s":     deltaTrigger(elapsed(1500 * time.Millisecond)),
		"every 1y6mo14d": deltaTrigger(dag.Span{Months: 18, Days: 14}),
	} {
		if got := mustNew(t, schedule).String(); got != want {
			t.Errorf("String() = %q, want %q", got, want)
		}
	}
}

func TestManual(t *testing.T) {
	for _, tt := range []struct {
		schedule       dag.Schedule
		runAfter, want string
	}{
		{dag.Schedule{Kind: dag.Unscheduled}, "2024-03-31 10", "2024-03-31 10"},
		{once, "2024-03-31 10", "2024-03-31 10"},
		{cronInterval("@daily", ""), "2024-03-31 10", "2024-03-30..2024-03-31"},
		{cronInterval("@daily", ""), "2024-03-31", "2024-03-30..2024-03-31"},
		{cronInterval("@daily", "+09:00"), "2024-03-31 10", "2024-03-29 15..2024-03-30 15"},
		{cronInterval("0 0 30 2 *", ""), "2024-03-31 10", "2024-03-31 10"},
		{cronTrigger("@daily", ""), "2024-03-31 10", "2024-03-31 10"},
		{reaching(cronTrigger("@daily", ""), aMonth), "2024-03-31 10", "2024-02-29 10..2024-03-31 10"},
		{deltaInterval(elapsed(time.Hour)), "2024-03-31 10:20", "2024-03-31 09:20..2024-03-31 10:20"},
	} {
		if got := mustNew(t, tt.schedule).Manual(at(tt.runAfter)); got != during(tt.want) {
			t.Errorf("%+v at %s: got %v, want %s", tt.schedule, tt.runAfter, got, tt.want)
		}
	}
}

func TestStep(t *testing.T) {
	cron := func(text string) dag.Schedule { return cronTrigger(text, "") }
	for _, tt := range []struct {
		name                string
		schedule            dag.Schedule
		before, from, after string
	}{
		{"none", dag.Schedule{}, "", "2024", ""},
		{"once", once, "", "2024", ""},
		{"continuous", continuous, "", "2024", ""},
		{"short month", deltaInterval(aMonth), "2024-02-29", "2024-03-31", "2024-04-30"},
		{"on a tick", cron("@quarterly"), "2024-01-01", "2024-04-01", "2024-07-01"},
		{"last day", cron("0 0 L * *"), "2024-01-31", "2024-02-10", "2024-02-29"},
		{"last Friday", cron("0 0 * * L5"), "2024-02-23", "2024-03-01", "2024-03-29"},
		{"fifth Wednesday", cron("0 0 * * wed#5"), "2024-01-31", "2024-03-01", "2024-05-29"},
		{"workday stays in its month", cron("0 0 1W * *"), "2024-05-01", "2024-06-01", "2024-06-03"},
		{"either day", cron("0 0 13 * fri"), "2024-03-08", "2024-03-10", "2024-03-13"},
		{"wrapping range", cron("0 22-6/3 * * *"), "2024-03-09 22", "2024-03-10", "2024-03-10 02"},
		{"seconds", cron("* * * * * */20"), "2023-12-31 23:59:40", "2024", "2024-01-01 00:00:20"},
		{"leap day over 2100", cron("0 0 29 2 *"), "2096-02-29", "2097", "2104-02-29"},
		{"years not begun", cron("0 0 1 1 * 0 2099"), "", "2024", "2099"},
		{"years over", cron("0 0 1 1 * 0 2020"), "2020", "2024", ""},
		{"no such date", cron("0 0 30 2 *"), "", "2024", ""},
		{"end of the calendar", cron("@yearly"), "9999", "9999-06", ""},
		{"from a skipped time", cronTrigger("30 2 * * *", "Europe/Berlin"), "2024-03-30 01:30", "2024-03-31 01:30", "2024-04-01 00:30"},
		{"within a repeated hour", cronTrigger("30 2 * * *", "Europe/Berlin"), "2024-10-26 00:30", "2024-10-27 00:15", "2024-10-27 01:30"},
		{"hourly in a repeated hour", cronTrigger("@hourly", "Europe/Berlin"), "2024-10-27 00", "2024-10-27 01", "2024-10-27 02"},
	} {
		for back, want := range map[bool]string{true: tt.before, false: tt.after} {
			got, ok := mustNew(t, tt.schedule).Step(at(tt.from), back)
			if !got.Equal(at(want)) || ok != (want != "") {
				t.Errorf("%s: Step(back = %t) = %v, %t, want %q", tt.name, back, got, ok, want)
			}
		}
	}
}

func TestLocation(t *testing.T) {
	for name, want := range map[string]int{
		"": 0, "utc": 0, "Asia/Seoul": 9 * 3600, "+09:00": 9 * 3600, "+0545": 20700, "-03:30": -12600, "-00:00:30": -30,
	} {
		zone, err := timetable.Location(name)
		if err != nil {
			t.Fatal(err)
		}
		if _, got := at("2024").In(zone).Zone(); got != want {
			t.Errorf("Location(%q) has offset %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"Local", "Seoul", "+24:00", "+09:60", "09:00"} {
		if _, err := timetable.Location(name); err == nil {
			t.Errorf("Location(%q) gave no error", name)
		}
	}
}
