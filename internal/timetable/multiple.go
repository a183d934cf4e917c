package timetable

import (
	"errors"

	"github.com/baram-project/baram/internal/dag"
)

// newParts makes a CronTrigger of each expression of a MultiCronTrigger.
func newParts(s dag.Schedule) ([]*Timetable, error) {
	if len(s.Crons) == 0 {
		return nil, errors.New("the schedule has no cron expression: give it one, or use None for no schedule")
	}
	s.Kind = dag.CronTrigger
	parts := make([]*Timetable, len(s.Crons))
	for i, expression := range s.Crons {
		s.Cron = expression
		part, err := New(s)
		if err != nil {
			return nil, err
		}
		parts[i] = part
	}
	return parts, nil
}

// nextOfParts takes the earliest run that a part offers. Without catchup, the
// latest one whose logical date has passed goes first.
func (t *Timetable) nextOfParts(q query) (start, end instant, ok bool) {
	for _, part := range t.parts {
		from, to, offered := part.nextTrigger(q)
		if !offered || !to.exists() {
			continue
		}
		better := from < start
		if !q.catchup && max(from, start) <= q.now {
			better = from > start
		}
		if !ok || better {
			start, end, ok = from, to, true
		}
	}
	return start, end, ok
}

func (t *Timetable) approachParts(origin, target instant) instant {
	nearest := never
	for _, part := range t.parts {
		nearest = min(nearest, part.ticks.approach(origin, target))
	}
	return nearest
}

func (t *Timetable) stepParts(from instant, back bool) instant {
	earlier, later := dawn, never
	for _, part := range t.parts {
		tick := part.step(from, back)
		earlier, later = max(earlier, tick), min(later, tick)
	}
	if back {
		return earlier
	}
	return later
}
