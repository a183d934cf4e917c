// Package trends shows how long a DAG's runs and tasks have been taking.
package trends

import (
	"cmp"
	"embed"
	"slices"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("trends", static)
	site.Handle("GET /dags/{dag}/durations", kit.Viewer, show)
}

const (
	usualRuns    = 50
	tasksPerPage = 100
)

type trendsPage struct {
	control.Trends
	// chosen is charted: a task's, or else the runs'.
	whole, chosen *series
	tasks         []*series
	paging        kit.Paging
}

func show(r *kit.Request) error {
	page, err := r.DAGPage(kit.DurationsTab)
	if err != nil {
		return err
	}
	runs, err := r.Int("runs", usualRuns)
	if err != nil {
		return err
	}
	p := trendsPage{paging: r.Paging(tasksPerPage)}
	if p.Trends, err = kit.Ask(r, control.GetTrends, control.TrendsOf{DagID: page.DAG.ID, Runs: runs}); err != nil {
		return err
	}
	if err := p.DAG.Link(); err != nil {
		return err
	}
	whole, tasks := seriesOf(p.Trends, r.FormValue("measure") == "landing")
	p.whole, p.chosen = whole, whole
	if i := slices.IndexFunc(tasks, func(s *series) bool { return s.taskID == r.FormValue("task") }); i >= 0 {
		p.chosen = tasks[i]
	}
	tasks = kit.Found(r, tasks, func(s *series) []string { return []string{s.taskID, s.name} })
	slices.SortStableFunc(tasks, func(a, b *series) int { return cmp.Compare(b.median, a.median) })
	p.tasks = kit.Cut(tasks, &p.paging)
	page.Assets = []string{"trends/trends.css", kit.Arrows}
	return r.Render(page, body(p))
}
