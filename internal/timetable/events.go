package timetable

import (
	"slices"
	"time"
)

// events are the times of an EventsTimetable, sorted.
type events []instant

func newEvents(times []time.Time) events {
	e := make(events, len(times))
	for i, t := range times {
		e[i] = instantOf(t)
	}
	slices.Sort(e)
	return e
}

// from returns the first event at or after a time, or never.
func (e events) from(at instant) instant {
	if i, _ := slices.BinarySearch(e, at); i < len(e) {
		return e[i]
	}
	return never
}

// before returns the last event earlier than a time, or dawn.
func (e events) before(at instant) instant {
	if i, _ := slices.BinarySearch(e, at); i > 0 {
		return e[i-1]
	}
	return dawn
}

// next passes over every missed event unless it is catching up, where a cron
// would still run the newest.
func (e events) next(q query) (start, end instant, ok bool) {
	earliest := max(q.earliest, q.lastEnd+1)
	if !q.catchup {
		earliest = max(earliest, q.now)
	}
	at := e.from(earliest)
	return at, at, at <= q.latest
}
