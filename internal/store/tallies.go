package store

import (
	"context"
	"time"
)

// OutboxTally sums up the outbox.
type OutboxTally struct {
	// Alerts has every state.
	Alerts map[AlertState]int
	// DueSince is when the oldest pending alert that is due became so.
	DueSince time.Time
}

// TallyOutbox counts the alerts by state.
func (r Reader) TallyOutbox(ctx context.Context, now time.Time) (OutboxTally, error) {
	type row struct {
		state AlertState
		n     int
		due   time.Time
	}
	rows, err := list(ctx, r.statements, func(r *row) []any { return []any{&r.state, &r.n, micros{&r.due}} },
		`SELECT state, count(*), min(due_at) FROM alert GROUP BY state`)
	tally := OutboxTally{Alerts: map[AlertState]int{AlertPending: 0, AlertSent: 0, AlertGivenUp: 0, AlertQuieted: 0, AlertSilenced: 0}}
	for _, row := range rows {
		if tally.Alerts[row.state] = row.n; row.state == AlertPending && row.due.Before(now) {
			tally.DueSince = row.due
		}
	}
	return tally, err
}

// CountMisses counts all that [Reader.Misses] could list.
func (r Reader) CountMisses(ctx context.Context, f MissFilter) (int, error) {
	w := f.where()
	return r.number(ctx, `SELECT count(*) FROM sla_miss `+w.sql(), w.args...)
}
