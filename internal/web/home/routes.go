// Package home shows what needs attention, and lists the DAGs and the files that fail to import.
package home

import (
	"embed"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

var assets = []string{"home/home.css"}

const pageSize = 50

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("home", static)
	site.Handle("GET /{$}", kit.Viewer.Scoped(), showHome)
	site.Handle("GET /import-errors", kit.Viewer.Scoped(), showImportErrors)
	site.Handle("POST /dags/{dag}/pause", kit.Operator, setPaused)

	// Where Airflow lists the DAGs.
	for _, pattern := range []string{"GET /dags", "GET /home"} {
		site.Handle(pattern, kit.Viewer.Scoped(), func(r *kit.Request) error { return r.Redirect(kit.HomeURL) })
	}
}

func showHome(r *kit.Request) error {
	paging := r.Paging(pageSize)
	filter := control.DAGFilter{Search: r.FormValue("q"), Tag: r.FormValue("tag"), Owner: r.FormValue("owner"), State: r.FormValue("state")}
	overview, err := kit.Ask(r, control.GetOverview, control.PageOf[control.DAGFilter]{Filter: filter, Limit: paging.Limit, Offset: paging.Offset})
	if err != nil {
		return err
	}
	paging.Total = overview.DAGs.Total
	return r.Render(kit.Page{Title: "DAGs", Assets: assets}, home(overview, filter, paging))
}

func showImportErrors(r *kit.Request) error {
	files, err := kit.Ask(r, control.ListBrokenFiles, control.Nothing{})
	if err != nil {
		return err
	}
	paging := r.Paging(pageSize)
	files = kit.Cut(files, &paging)
	return r.Render(kit.Page{Title: "Import errors", Assets: assets}, importErrors(files, paging))
}

func setPaused(r *kit.Request) error {
	pause := control.Pause{DagID: r.PathValue("dag"), Paused: r.PostFormValue("paused") != "false"}
	if _, err := kit.Ask(r, control.SetPaused, pause); err != nil {
		return err
	}
	done := "Unpaused "
	if pause.Paused {
		done = "Paused "
	}
	return r.Done(r.Next(kit.DAGURL(pause.DagID)), done+pause.DagID)
}
