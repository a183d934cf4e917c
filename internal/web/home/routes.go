// Package home shows what needs attention, and lists the DAGs.
package home

import (
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Handle("GET /{$}", kit.Viewer.Scoped(), func(r *kit.Request) error { return r.Render(kit.Page{Title: "DAGs"}, kit.Heading("DAGs")) })
	site.Handle("POST /dags/{dag}/pause", kit.Operator, setPaused)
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
