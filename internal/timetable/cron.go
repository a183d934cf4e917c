package timetable

import (
	"fmt"
	"time"
)

// cron ticks when the wall clock of a time zone matches a pattern.
//
// Around a clock change next and prev are not inverses, and prev may not even
// go back. Airflow's dates depend on exactly how, so only before corrects it.
type cron struct {
	pattern *pattern
	zone    *time.Location
}

func newCron(expression, timezone string) (*cron, error) {
	p, err := parsePattern(expression)
	if err != nil {
		return nil, fmt.Errorf("cron %q: %w", expression, err)
	}
	zone, err := Location(timezone)
	if err != nil {
		return nil, err
	}
	return &cron{p, zone}, nil
}

func (c *cron) next(from instant) instant {
	wall := from + c.offset(from)
	return c.place(c.pattern.after(wall), from, wall)
}

func (c *cron) prev(from instant) instant {
	wall := from + c.offset(from)
	return c.place(c.pattern.before(wall), from, wall)
}

func (c *cron) before(from instant) instant {
	wall := from + c.offset(from)
	match := c.pattern.before(wall)
	for match.exists() && c.place(match, from, wall) >= from {
		match = c.pattern.before(match)
	}
	return c.place(match, from, wall)
}

func (c *cron) ceil(from instant) instant {
	if next := c.next(from); c.prev(next) != from {
		return next
	}
	return from
}

func (c *cron) floor(from instant) instant {
	if prev := c.prev(from); c.next(prev) != from {
		return prev
	}
	return from
}

func (c *cron) lastComplete(now instant) instant {
	prev := c.prev(now)
	if c.next(prev) <= now {
		return prev
	}
	return c.prev(prev)
}

// approach leaves a run-up of some hours and some ticks, since the runs around
// a clock change depend on coming at it from well before.
func (c *cron) approach(origin, target instant) instant {
	const stride = 3 * hour // more than daylight saving moves any clock
	for range 3 {
		if !target.exists() {
			break
		}
		target -= stride
		if earlier := c.before(target); earlier.exists() {
			target = earlier
		}
	}
	return max(origin, target)
}

// place returns the instant at which the clock reads match, for a search that
// began at from, when the clock read wall.
func (c *cron) place(match, from, wall instant) instant {
	if !match.exists() {
		return match
	}
	// An hourly pattern takes no notice of a change on the way, so that it
	// fires in both halves of a repeated hour.
	if c.pattern.everyHour && from.exists() {
		return from + (match - wall)
	}
	// Of a repeated time take the second. A skipped time keeps the old offset,
	// which moves it forward by the size of the gap.
	earlier, later := c.offset(match-day), c.offset(match+day)
	if earlier == later || c.offset(match-later) == later {
		return match - later
	}
	return match - earlier
}

func (c *cron) offset(at instant) instant {
	_, seconds := at.time().In(c.zone).Zone()
	return instant(seconds) * second
}
