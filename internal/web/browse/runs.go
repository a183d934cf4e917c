package browse

import (
	"cmp"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

var runOrders = []kit.Option{
	{Label: "Newest first"},
	{Value: "id", Label: "Oldest first"},
	{Value: "-logical_date", Label: "By logical date"},
	{Value: "-end_date", Label: "By end"},
	{Value: "-duration", Label: "Longest first"},
}

type runsView struct {
	paging kit.Paging
	runs   []store.ListedRun
	zones  zones
}

func showRuns(r *kit.Request) error {
	due, err := chosenPeriod(r)
	if err != nil {
		return err
	}
	v := runsView{paging: r.Paging(pageSize)}
	query := store.RunQuery{
		Query:  store.Query{OrderBy: []string{cmp.Or(r.Text("order"), "-id")}, Limit: v.paging.Limit, Offset: v.paging.Offset},
		States: chosen[dag.RunState](r, "state"), Types: chosen[dag.RunType](r, "type"),
		RunIDPattern: r.Text("run"), RunAfter: due.bounds(),
	}
	if r.Text("type") == string(dag.AssetRun) {
		query.Types = append(query.Types, dag.DatasetRun)
	}
	if query.DagIDs, err = chosenDAGs(r); err != nil {
		return err
	}
	page, err := kit.Ask(r, control.BrowseRuns, query)
	if err != nil {
		return err
	}
	v.runs, v.paging.Total = page.Items, page.Total
	if v.zones, err = zonesOf(r, v.runs, func(run store.ListedRun) string { return run.DagID }); err != nil {
		return err
	}
	return render(r, "Runs", v.page())
}
