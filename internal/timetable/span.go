package timetable

import (
	"fmt"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// A span is a timedelta or a relativedelta. Airflow applies both in UTC, so a
// day is always 24 hours and only months vary in length.
type span dag.Span

func (s span) after(from instant) instant { return addMonths(from, s.Months) + s.fixed() }

func (s span) before(from instant) instant { return addMonths(from, -s.Months) - s.fixed() }

// undoBefore returns a time such that [span.before] of any earlier one precedes to.
func (s span) undoBefore(to instant) instant {
	if !to.exists() {
		return to
	}
	return addMonths(to+s.fixed(), s.Months)
}

// fixed is the length without the months.
func (s span) fixed() instant { return instant(s.Days)*day + lengthOf(s.Elapsed) }

// nominal is the length if years have 365 days and other months 30.
func (s span) nominal() instant { return instant(s.Months/12*365+s.Months%12*30)*day + s.fixed() }

// shortest is a lower bound on the length, wherever in the calendar the span lies.
func (s span) shortest() instant {
	return instant(min(s.Months*28, s.Months*31))*day + s.fixed()
}

// addMonths stops at the end of a short month, where [time.Time.AddDate] spills over.
func addMonths(from instant, months int) instant {
	if months == 0 {
		return from
	}
	year, month, date := from.time().Date()
	month += time.Month(months)
	midnight := time.Date(year, month, min(date, daysIn(year, month)), 0, 0, 0, 0, time.UTC)
	return instantOf(midnight) + from - from.truncate(day)
}

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

func (s span) checkPeriod() error {
	if err := s.checkSize(); err != nil {
		return err
	}
	if s.shortest() <= 0 {
		return fmt.Errorf("a schedule of every %s does not move forward: use a positive timedelta, or None for no schedule", s)
	}
	return nil
}

func (s span) checkReach() error {
	if err := s.checkSize(); err != nil {
		return err
	}
	if s.shortest() < 0 {
		return fmt.Errorf("a data interval of %s would end before it starts: use a positive interval, or leave it out", s)
	}
	return nil
}

// checkSize keeps the arithmetic far from overflow.
func (s span) checkSize() error {
	const years = 10000
	if max(s.Months, -s.Months) > years*12 || max(s.Days, -s.Days) > years*366 {
		return fmt.Errorf("%s is longer than the calendar: use less than %d years, or None for no schedule", s, years)
	}
	return nil
}

// String returns text such as "1h30m" or "1y6mo".
func (s span) String() string {
	elapsed := time.Duration(s.Elapsed)
	var text strings.Builder
	for _, part := range []struct {
		count int
		unit  string
	}{
		{s.Months / 12, "y"},
		{s.Months % 12, "mo"},
		{s.Days + int(elapsed/(24*time.Hour)), "d"},
		{int(elapsed / time.Hour % 24), "h"},
		{int(elapsed / time.Minute % 60), "m"},
	} {
		if part.count != 0 {
			fmt.Fprintf(&text, "%d%s", part.count, part.unit)
		}
	}
	if rest := elapsed % time.Minute; rest != 0 || text.Len() == 0 {
		text.WriteString(rest.String())
	}
	return text.String()
}
