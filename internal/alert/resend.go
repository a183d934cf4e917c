package alert

import (
	"fmt"
	"time"

	"github.com/baram-project/baram/internal/alert/message"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

// CheckResend says why an alert cannot be sent again while some silences are in force.
func (o *Outbox) CheckResend(a store.Alert, silences []dag.Silence) error {
	r, known := o.route(a.Route)
	switch {
	case a.State != store.AlertGivenUp:
		return fmt.Errorf("alert %d is %s; only one that was given up can be sent again", a.ID, a.State)
	case !a.Resendable:
		return fmt.Errorf("what alert %d said is no longer kept", a.ID)
	case !known:
		return fmt.Errorf("the route of alert %d is no longer in baram.toml; give a route name = %q", a.ID, a.Route)
	}
	if by := r.Muting(silences, message.Type(a.Type), a.DagID, time.Now()); by != nil {
		return fmt.Errorf("silence %d would mute alert %d; end the silence first", by.ID, a.ID)
	}
	return nil
}

// Resend puts an alert that was given up behind those that wait for its route, and returns it as it then is.
// It is for the scheduler's loop.
func (o *Outbox) Resend(tx *store.Tx, a store.Alert) (_ store.Alert, revived bool) {
	now := time.Now().UTC()
	if !tx.ReviveAlert(a.ID, now) {
		return a, false
	}
	o.wake(a.Route)
	a.State, a.Reason, a.DueAt, a.SettledAt, a.MessageID, a.Resendable = store.AlertPending, "", now, time.Time{}, "", false
	return a, true
}
