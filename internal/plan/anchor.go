package plan

import "time"

// Anchor keeps a start date that follows the clock, such as days_ago(1) or
// datetime.now(), where it was first seen. Left to move, the one would drop
// the runs of an outage and the other would never let a run become due.
type Anchor struct {
	Start time.Time `json:"start,omitzero"`
	// What the file said last, when it first said so, and the file's digest.
	Declared time.Time `json:"declared,omitzero"`
	Seen     time.Time `json:"seen,omitzero"`
	Digest   string    `json:"digest,omitzero"`
}

// hold returns the anchor that follows a, and moves def's start dates back to it.
func (a Anchor) hold(def Definition, now time.Time) Anchor {
	declared := def.Earliest()
	next := Anchor{Start: declared, Declared: declared, Seen: now, Digest: def.Digest}
	switch {
	case declared.Equal(a.Declared):
		next.Start, next.Seen = a.Start, a.Seen
	case a.followsClock(next):
		next.Start = a.Start
	}
	// Each call of now() in the file gave a slightly different time.
	pin := func(start *time.Time) {
		if !start.IsZero() && start.Sub(declared) < time.Minute {
			*start = next.Start
		}
	}
	if !next.Start.Equal(declared) {
		pin(&def.StartDate)
		for _, t := range def.Tasks {
			pin(&t.StartDate)
		}
	}
	return next
}

func (a Anchor) followsClock(next Anchor) bool {
	if a.Declared.IsZero() || !next.Declared.After(a.Declared) || next.Declared.After(next.Seen) {
		return false
	}
	const day = 24 * time.Hour // days_ago rounds down to midnight
	keptDistance := next.Seen.Sub(next.Declared)/day == a.Seen.Sub(a.Declared)/day
	movedBefore := !a.Start.Equal(a.Declared)
	return keptDistance && (next.Digest == a.Digest || movedBefore)
}
