package store

import (
	"context"
	"time"
)

// ResendableAlerts lists the ids of the alerts that were given up and still have their events, in order.
func (r Reader) ResendableAlerts(ctx context.Context) ([]int64, error) {
	return list(ctx, r.statements, oneColumn[int64], `SELECT id FROM alert_event JOIN alert USING (id) WHERE state = ? ORDER BY id`, AlertGivenUp)
}

// Alert returns nil if there is none with that id.
func (r Reader) Alert(ctx context.Context, id int64) (*Alert, error) {
	return first(list(ctx, r.statements, alertColumns, selectAlerts+`WHERE id = ?`, id))
}

// ReviveAlert makes an alert that was given up due again, if it still has its event.
func (tx *Tx) ReviveAlert(id int64, now time.Time) (revived bool) {
	return tx.change(`UPDATE alert SET state = ?, reason = '', due_at = ?, settled_at = NULL, message_id = ''
		WHERE id = ? AND state = ? AND EXISTS (SELECT 1 FROM alert_event WHERE alert_event.id = alert.id)`,
		AlertPending, micros{&now}, id, AlertGivenUp) > 0
}

// TrimAlertEvents deletes the events of alerts that are gone, and of those given up that the newer ones leave no room for.
func (tx *Tx) TrimAlertEvents(roomBytes int) {
	tx.exec(`DELETE FROM alert_event WHERE NOT EXISTS (SELECT 1 FROM alert WHERE alert.id = alert_event.id)`)
	tx.exec(`DELETE FROM alert_event WHERE id IN (SELECT id FROM (
			SELECT id, sum(size) OVER (ORDER BY id DESC) AS bytes FROM alert_event JOIN alert USING (id) WHERE state = ?
		) AS kept WHERE bytes > ?)`, AlertGivenUp, roomBytes)
}
