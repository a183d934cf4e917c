package browse

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

const (
	silenceURL   = kit.AlertsURL + "/silence"
	unsilenceURL = kit.AlertsURL + "/unsilence"
)

func showSilenceForm(r *kit.Request) error {
	routes, err := kit.Ask(r, control.ListRoutes, control.Nothing{})
	if err != nil {
		return err
	}
	return render(r, "Silence alerts", silenceForm(cmp.Or(r.Text("dags"), "*"), routes))
}

func addSilence(r *kit.Request) error {
	length, err := r.Duration("for")
	if err != nil {
		return err
	}
	silence, err := kit.Ask(r, control.AddSilence, dag.Silence{
		DAGs: r.Text("dags"), Events: append([]string{}, r.Form["event"]...), Route: r.Text("route"), Reason: r.Text("reason"),
		Until: time.Now().UTC().Add(length),
	})
	if err != nil {
		return err
	}
	done := "Silenced " + silence.DAGs + " for " + kit.Span(length)
	if matchesNoDAG(r, silence.DAGs) {
		done += ", but no DAG matches that"
	}
	return r.Done(kit.AlertsURL, done)
}

// matchesNoDAG catches a mistyped pattern, whose owner would otherwise learn of it from the pager.
func matchesNoDAG(r *kit.Request, glob string) bool {
	ids, err := kit.Ask(r, control.MatchDAGs, "")
	return err == nil && glob != "*" && !slices.ContainsFunc(ids, func(id string) bool {
		matches, _ := path.Match(glob, id) // control has checked it
		return matches
	})
}

func liftSilence(r *kit.Request) error {
	id, err := parseID(r.Text("id"))
	if err != nil {
		return err
	}
	silence, err := kit.Ask(r, control.LiftSilence, id)
	if err != nil {
		return err
	}
	return r.Done(r.Next(kit.AlertsURL), "Lifted the silence of "+silence.DAGs)
}
