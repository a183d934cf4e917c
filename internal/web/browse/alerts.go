package browse

import (
	"strings"
	"unicode"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

const resendURL = kit.AlertsURL + "/resend"

type alertsView struct {
	paging kit.Paging
	alerts []store.Alert
	zones  zones
	// resendable counts those that the filters choose, on any page.
	resendable int
	// routes and silences bear on all DAGs, so a caller who is limited to some gets none.
	routes   []string
	silences []dag.Silence
}

func showAlerts(r *kit.Request) (err error) {
	v := alertsView{paging: r.Paging(pageSize)}
	filter := store.AlertFilter{Route: r.Text("route"), State: store.AlertState(r.Text("state"))}
	if filter.DagIDs, err = chosenDAGs(r); err != nil {
		return err
	}
	page, err := kit.Ask(r, control.BrowseAlerts, control.PageOf[store.AlertFilter]{Filter: filter, Limit: v.paging.Limit, Offset: v.paging.Offset})
	if err != nil {
		return err
	}
	v.alerts, v.paging.Total = page.Items, page.Total
	if v.zones, err = zonesOf(r, v.alerts, func(a store.Alert) string { return a.DagID }); err != nil {
		return err
	}
	if r.May(kit.Operator.Scoped()) {
		resendable, err := kit.Ask(r, control.ResendAlerts, control.Resend{DagIDs: filter.DagIDs, Route: filter.Route, DryRun: true})
		if err != nil {
			return err
		}
		v.resendable = len(resendable)
	}
	if r.May(kit.Viewer) {
		if v.routes, err = kit.Ask(r, control.ListRoutes, control.Nothing{}); err != nil {
			return err
		}
		if v.silences, err = kit.Ask(r, control.ListSilences, control.Nothing{}); err != nil {
			return err
		}
	}
	return render(r, "Alerts", v.page())
}

// resendAlerts takes an ?id=, or else all that the page's filters choose.
func resendAlerts(r *kit.Request) (err error) {
	request := control.Resend{Route: r.Text("route")}
	if request.DagIDs, err = chosenDAGs(r); err != nil {
		return err
	}
	for _, text := range r.Form["id"] {
		id, err := parseID(text)
		if err != nil {
			return err
		}
		request.IDs = append(request.IDs, id)
	}
	resent, err := kit.Ask(r, control.ResendAlerts, request)
	if err != nil {
		return err
	}
	return r.Done(r.Next(kit.AlertsURL), "Sending "+kit.Count(len(resent), "alert")+" again")
}

// summaryOf leaves out the emoji that begins a chat's message.
func summaryOf(a store.Alert) string {
	return kit.Excerpt(strings.TrimLeftFunc(a.Summary, func(c rune) bool { return unicode.In(c, unicode.So, unicode.Variation_Selector, unicode.Space) }))
}

// deliveryMarks has the state whose mark says the same of a task.
var deliveryMarks = map[store.AlertState]dag.TaskState{
	store.AlertPending: dag.Queued, store.AlertSent: dag.Success, store.AlertGivenUp: dag.Failed,
	store.AlertQuieted: dag.Removed, store.AlertSilenced: kit.Paused,
}
