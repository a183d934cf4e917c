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
	offset := c.offset(from)
	return c.place(c.pattern.after(from+offset), offset)
}

func (c *cron) prev(from instant) instant {
	offset := c.offset(from)
	return c.place(c.pattern.before(from+offset), offset)
}

func (c *cron) before(from instant) instant {
	offset := c.offset(from)
	for wall := from + offset; ; {
		wall = c.pattern.before(wall)
		if tick := c.place(wall, offset); tick < from || !wall.exists() {
			return tick
		}
	}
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

// approach leaves a run-up, since a tick that a clock change has moved is only
// found by coming from the ticks before it.
func (c *cron) approach(origin, target instant) instant {
	if !target.exists() {
		return origin
	}
	for range 3 {
		if earlier := c.before(target); earlier.exists() {
			target = earlier
		}
	}
	return max(origin, target)
}

// place returns the instant of a wall-clock time that was found by searching
// from a time with the given offset.
func (c *cron) place(wall, offset instant) instant {
	if !wall.exists() {
		return wall
	}
	// An hourly pattern takes no notice of a change on the way, so that it
	// fires in both halves of a repeated hour.
	if c.pattern.everyHour {
		return wall - offset
	}
	// Of a repeated time take the second. A skipped time keeps the old offset,
	// which moves it forward by the size of the gap.
	if later := c.offset(wall + day); c.offset(wall-later) == later {
		return wall - later
	}
	return wall - c.offset(wall-day)
}

func (c *cron) offset(at instant) instant {
	_, seconds := at.time().In(c.zone).Zone()
	return instant(seconds) * second
}
