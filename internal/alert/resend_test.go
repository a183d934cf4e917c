package alert

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/alert/send"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

func (r *rig) resend(a store.Alert) (revived bool) {
	r.must(r.do(func(tx *store.Tx) { _, revived = r.Resend(tx, a) }))
	r.pass(2 * time.Minute)
	return revived
}

func TestWhatWasGivenUpCanBeSentAgainOnce(t *testing.T) {
	for name, failure := range map[string]error{"refused": &send.Error{Reason: "404", Permanent: true}, "expired": errors.New("no answer")} {
		t.Run(name, func(t *testing.T) {
			settings := hook("team", "give_up_after = '1m'")
			withRig(t, settings, func(r *rig) {
				r.answerWith(failure)
				r.end("sales", "broke")
				r.pass(2 * time.Hour)
				first := r.take()[0]
				r.answerWith(nil)
				r.restart(settings)

				a := r.list(store.AlertGivenUp)[0]
				if r.must(r.CheckResend(a, nil)); !r.resend(a) || r.resend(a) {
					r.Error("it was not revived exactly once")
				}
				if again := r.wantPosts("team: run_failed sales")[0]; again.ID != first.ID {
					r.Errorf("the id was %s, and is %s", first.ID, again.ID)
				}
				r.wantListed(store.AlertSent, 1, "")
			})
		})
	}
}

func TestWhatCannotBeSentAgain(t *testing.T) {
	withRig(t, hook("team"), func(r *rig) {
		r.answerWith(&send.Error{Reason: "404", Permanent: true})
		for _, id := range []string{"older", "newer"} {
			r.end(id, "broke")
			r.pass(time.Minute)
		}
		r.must(r.delivery.tidy(r.list(store.AlertGivenUp)[0].Size, false))
		newer, older := r.list(store.AlertGivenUp)[0], r.list(store.AlertGivenUp)[1]
		r.must(r.CheckResend(newer, nil))

		astray, sent := newer, newer
		astray.Route, sent.State = "gone", store.AlertSent
		silences := []dag.Silence{{ID: 4, DAGs: "new*", Until: time.Now().Add(time.Hour)}}
		for want, a := range map[string]store.Alert{"no longer kept": older, "silence 4": newer, "no longer in baram.toml": astray, "is sent": sent} {
			if err := r.CheckResend(a, silences); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		if r.resend(older) {
			r.Error("an alert with no event was made due")
		}
	})
}
