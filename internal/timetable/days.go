package timetable

import (
	"slices"
	"strings"
	"time"
)

// A dayRule is the day-of-month and day-of-week fields together.
type dayRule struct {
	dates       set
	lastDate    bool // L
	workdayNear int  // the 15 of 15W, or 0

	// weeks holds, for each weekday, which of its occurrences in a month match.
	weeks [7]occurrences

	// either says that a day need satisfy only one of the two fields.
	either bool
}

// occurrences has bit n for the nth, and bit 0 for the last.
type occurrences uint8

const (
	lastOccurrence  occurrences = 1
	everyOccurrence occurrences = 0b111110
)

func newDayRule(dates, weekdays selection) *dayRule {
	// Listing every value counts as a star only if the other field has one in
	// its text. So "1-31 * 3" is every day, but "1-31 * */3" is not.
	anyDate := dates.star || dates.full() && strings.Contains(weekdays.text, "*")
	anyWeekday := weekdays.star || weekdays.full() && strings.Contains(dates.text, "*")
	restricted := !anyDate && !anyWeekday
	counted, nearest := weekdays.counted(), dates.workdayNear != 0

	// When both fields are restricted either may match, except that # and L5
	// silence a plain day of month, and W silences a plain day of week.
	d := &dayRule{
		dates: dates.set(), lastDate: dates.lastDate, workdayNear: dates.workdayNear,
		weeks:  weekdays.weeks,
		either: restricted && !counted && !nearest,
	}
	if anyDate || restricted && counted {
		d.dates = upTo(31)
	}
	if !counted {
		for weekday := range d.weeks {
			if anyWeekday || restricted && nearest || slices.Contains(weekdays.values, weekday) {
				d.weeks[weekday] = everyOccurrence
			}
		}
	}
	return d
}

// A calendar holds the matching days for each of the 28 shapes that a month
// can have: by the weekday it begins on, and by its length.
type calendar [7][4]set

const shortestMonth = 28

func (c *calendar) in(year int, month time.Month) set {
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Weekday()
	return c[first][daysIn(year, month)-shortestMonth]
}

func (d *dayRule) calendar() calendar {
	var c calendar
	for first := range time.Weekday(len(c)) {
		for extra := range c[first] {
			length := shortestMonth + extra
			byDate, byWeekday := d.byDate(first, length), d.byWeekday(first, length)
			if d.either {
				c[first][extra] = byDate | byWeekday
			} else {
				c[first][extra] = byDate & byWeekday
			}
		}
	}
	return c
}

func (d *dayRule) byDate(first time.Weekday, length int) set {
	if d.workdayNear != 0 {
		return 1 << nearestWorkday(min(d.workdayNear, length), first, length)
	}
	days := d.dates & upTo(length)
	if d.lastDate {
		days |= 1 << length
	}
	return days
}

func (d *dayRule) byWeekday(first time.Weekday, length int) set {
	var days set
	for date := 1; date <= length; date++ {
		wanted := d.weeks[(int(first)+date-1)%7]
		if wanted&(1<<((date+6)/7)) != 0 || wanted&lastOccurrence != 0 && date+7 > length {
			days |= 1 << date
		}
	}
	return days
}

// nearestWorkday moves a date off the weekend without leaving its month.
func nearestWorkday(date int, first time.Weekday, length int) int {
	switch weekday := (first + time.Weekday(date-1)) % 7; {
	case weekday == time.Saturday && date == 1:
		return date + 2
	case weekday == time.Saturday:
		return date - 1
	case weekday == time.Sunday && date == length:
		return date - 2
	case weekday == time.Sunday:
		return date + 1
	}
	return date
}
