package browse

import (
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

func showAudit(r *kit.Request) error {
	made, err := chosenPeriod(r)
	if err != nil {
		return err
	}
	paging := r.Paging(pageSize)
	// The DAG is a pattern here, since the log outlasts a DAG that is deleted.
	page, err := kit.Ask(r, control.BrowseAudit, store.EntryQuery{
		Query:      store.Query{OrderBy: []string{"-id"}, Limit: paging.Limit, Offset: paging.Offset},
		DagPattern: r.Text("dag"), UserPattern: r.Text("user"), ActionPattern: r.Text("action"), At: made.bounds(),
	})
	if err != nil {
		return err
	}
	paging.Total = page.Total
	return render(r, "Audit Log", auditPage(page.Items, paging))
}
