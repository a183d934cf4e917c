// Package grid shows a DAG's runs by its tasks, beside a panel for the run or the cell that is chosen.
package grid

import (
	"embed"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/task"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("grid", static)
	for _, path := range []string{"/dags/{dag}", "/dags/{dag}/runs/{run}"} {
		site.Handle("GET "+path, kit.Viewer, show)
	}
	site.Handle("GET /dags/{dag}/grid", kit.Viewer, fromAirflow2)
}

func show(r *kit.Request) error {
	page, err := r.DAGPage(kit.GridTab)
	if err != nil {
		return err
	}
	v, err := viewOf(r, page.RunID)
	if err != nil {
		return err
	}
	var panel templ.Component
	run, err := v.chosenRun(r)
	if control.FaultOf(err) == control.NotFound {
		// An alert may name a run that is late to be created, or one that has been cleaned since.
		page.Status, panel, v.RunID, err = http.StatusNotFound, noRun(v, err), "", nil
	}
	if err != nil {
		return err
	}
	g, err := kit.Ask(r, control.GetGrid, v.request())
	if err != nil {
		return err
	}
	if v.settle(g); panel == nil {
		if panel, err = panelOf(r, v, g, run); err != nil {
			return err
		}
	}
	page.Fill, page.Assets = true, slices.Concat(task.PanelAssets, []string{kit.CellStyles, kit.CellScript, "grid/grid.css", "grid/grid.js"})
	return r.Render(page, body(v, g, matrixOf(r, v, g), panel))
}

// fromAirflow2 keeps bookmarks, and links that DAGs put together themselves, working.
func fromAirflow2(r *kit.Request) error {
	to := kit.TabURL(r.PathValue("dag"), kit.GridTab, r.FormValue("dag_run_id"))
	return r.Redirect(to.With("task", r.FormValue("task_id")).With("map", r.FormValue("map_index")))
}
