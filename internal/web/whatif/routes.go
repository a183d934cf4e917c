// Package whatif poses a what-if for a DAG, and shows the simulated grid.
//
// The whole question is in the URL, so it can be sent to a colleague. Nothing runs, and nothing is changed.
package whatif

import (
	"cmp"
	"embed"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("whatif", static)
	site.Handle("GET /dags/{dag}/what-if", kit.Viewer, show)
}

type whatIfPage struct {
	question
	dag *dag.DAG
	// problem is shown in place of the result, beside the changes, so that the faulty one can be taken away.
	problem error
	result  control.Simulated
	// unchanged is what would happen with no changes.
	unchanged control.Simulated
}

func show(r *kit.Request) error {
	page, err := r.DAGPage(kit.WhatIfTab)
	if err != nil {
		return err
	}
	var p whatIfPage
	if p.dag, err = r.Definition(); err != nil {
		return err
	}
	if p.question, err = readQuestion(r, usualFrom(p.dag, page.DAG.Next)); err != nil {
		return err
	}
	request, err := p.request()
	if err == nil {
		p.result, err = kit.Ask(r, control.TryWhatIf, request)
	}
	if err == nil && len(p.changes) > 0 {
		// It only marks the differences, and may be too large where the changed one is not.
		p.unchanged, _ = kit.Ask(r, control.TryWhatIf, control.WhatIf{DagID: p.dagID, From: p.from, Runs: p.runs})
	}
	p.problem, page.Status = err, kit.StatusOf(err)
	page.Assets = []string{"whatif/whatif.css", kit.CellStyles, kit.CellScript}
	return r.Render(page, body(p))
}

// usualFrom is the date of the next run or else today, unless that is outside the DAG's dates.
func usualFrom(d *dag.DAG, next *timetable.Run) time.Time {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	switch {
	case next != nil:
		return next.LogicalDate
	case today.Before(d.Earliest()) || !d.Latest().IsZero() && today.After(d.Latest()):
		return cmp.Or(d.Earliest(), d.Latest())
	}
	return today
}
