package timetable

// delta ticks one period after any time it is given, so every time is on its beat.
type delta struct{ period span }

func (d delta) next(from instant) instant   { return d.period.after(from) }
func (d delta) prev(from instant) instant   { return d.period.before(from) }
func (d delta) before(from instant) instant { return d.period.before(from) }
func (delta) ceil(from instant) instant     { return from }
func (delta) floor(from instant) instant    { return from }

// lastComplete takes its phase from 1970, not from the start date.
func (d delta) lastComplete(now instant) instant {
	return d.prev(now.truncate(d.period.nominal()))
}

func (d delta) approach(origin, target instant) instant {
	switch {
	case !origin.exists():
		return target
	case origin >= target:
		return origin
	case d.period.Months == 0:
		return origin + (target - origin).truncate(d.period.fixed())
	}
	// Each short month may pull the day back for good, so months are walked.
	for next := d.next(origin); next <= target; next = d.next(origin) {
		origin = next
	}
	return origin
}
