// Package gantt shows where a run's time went: waiting, running, the critical path and the deadlines.
package gantt

import (
	"embed"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("gantt", static)
	site.Handle("GET /dags/{dag}/gantt", kit.Viewer, show)
}

const rowsPerPage = 500

type ganttPage struct {
	control.Picture
	// chart is nil until the run has started.
	chart  *chart
	rows   []*row
	paging kit.Paging
}

func show(r *kit.Request) error {
	page, err := r.DAGPage(kit.GanttTab)
	if err != nil {
		return err
	}
	timeline, err := kit.Ask(r, control.GetTimeline, dag.RunKey{DagID: page.DAG.ID, RunID: page.RunID})
	if err != nil {
		return err
	}
	if err := timeline.DAG.Link(); err != nil {
		return err
	}
	p := ganttPage{Picture: timeline.Picture, chart: chartOf(timeline, r.FormValue("earlier") != "", time.Now()), paging: r.Paging(rowsPerPage)}
	if p.chart != nil {
		rows := slices.DeleteFunc(slices.Clone(p.chart.rows), func(row *row) bool {
			return r.FormValue("critical") != "" && !row.isCritical || !kit.Matches(r.Text("q"), row.TaskID, row.name)
		})
		p.rows = kit.Cut(rows, &p.paging)
	}
	page.Assets = []string{"gantt/gantt.css", "gantt/gantt.js"}
	return r.Render(page, body(p))
}
