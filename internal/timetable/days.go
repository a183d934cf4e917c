package timetable

import "time"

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

// in returns the days of a month that match.
func (d *dayRule) in(year int, month time.Month) set {
	length := daysIn(year, month)
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Weekday()
	byDate, byWeekday := d.byDate(first, length), d.byWeekday(first, length)
	if d.either {
		return byDate | byWeekday
	}
	return byDate & byWeekday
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
