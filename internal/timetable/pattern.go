package timetable

import (
	"math/bits"
	"slices"
	"time"
)

// A pattern is a parsed cron expression. It knows no time zones: its instants
// are readings of a wall clock, written as if they were UTC.
type pattern struct {
	seconds, minutes, hours, months set
	days                            calendar
	years                           []int // sorted; nil is every year
	everyHour                       bool
}

// searchYears ends the search for a date that never comes. The rarest one that
// does, 29 February on a given weekday, recurs within 40 years.
const searchYears = 50

// A reading is a time as year, month, day, hour, minute and second.
type reading [6]int

var (
	lowest  = reading{1, 1, 1, 0, 0, 0}
	highest = reading{9999, 12, 31, 23, 59, 59}
)

// after returns the first match later than wall, or never.
func (p *pattern) after(wall instant) instant {
	return p.search(wall.truncate(second)+second, +1, lowest, never)
}

// before returns the last match earlier than wall, or dawn.
func (p *pattern) before(wall instant) instant {
	return p.search((wall - 1).truncate(second), -1, highest, dawn)
}

// search turns the reading like an odometer, in the direction of step, until
// every place matches. Moving one place restarts all the smaller ones.
func (p *pattern) search(from instant, step int, restart reading, none instant) instant {
	t := from.time()
	year, month, date := t.Date()
	r := reading{year, int(month), date, t.Hour(), t.Minute(), t.Second()}

	for place := 0; place < len(r); {
		value, ok := p.nearest(&r, place, step)
		switch {
		case place == 0 && (!ok || p.years == nil && (value-year)*step > searchYears):
			return none
		case !ok:
			copy(r[place:], restart[place:])
			place--
			r[place] += step
		case value != r[place]:
			r[place] = value
			place++
			copy(r[place:], restart[place:])
		default:
			place++
		}
	}
	return instantOf(time.Date(r[0], time.Month(r[1]), r[2], r[3], r[4], r[5], 0, time.UTC))
}

// nearest returns the first value for one place of r that matches, beginning
// with the one it has.
func (p *pattern) nearest(r *reading, place, step int) (int, bool) {
	var allowed set
	switch place {
	case 0:
		return p.nearestYear(r[0], step)
	case 1:
		allowed = p.months
	case 2:
		allowed = p.days.in(r[0], time.Month(r[1]))
	case 3:
		allowed = p.hours
	case 4:
		allowed = p.minutes
	default:
		allowed = p.seconds
	}
	return allowed.nearest(r[place], step)
}

func (p *pattern) nearestYear(year, step int) (int, bool) {
	if p.years == nil {
		return year, lowest[0] <= year && year <= highest[0]
	}
	i, found := slices.BinarySearch(p.years, year)
	if !found && step < 0 {
		i--
	}
	if i < 0 || i == len(p.years) {
		return 0, false
	}
	return p.years[i], true
}

// A set holds numbers from 0 to 63.
type set uint64

// upTo returns the set of 0 to n.
func upTo(n int) set { return 1<<(n+1) - 1 }

// nearest returns the first member from n on, going up or down as step does.
func (s set) nearest(n, step int) (int, bool) {
	if step > 0 {
		s &^= upTo(n - 1)
		return bits.TrailingZeros64(uint64(s)), s != 0
	}
	s &= upTo(n)
	return bits.Len64(uint64(s)) - 1, s != 0
}
