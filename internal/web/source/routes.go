// Package source shows a DAG's code and its documentation.
package source

import (
	"embed"
	"slices"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/markdown"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("source", static)
	site.Static("markdown", markdown.Static)
	site.Handle("GET /dags/{dag}/code", kit.Viewer, showCode)
	site.Handle("GET /dags/{dag}/docs", kit.Viewer, showDocs)
}

const linesPerPage = 5_000

type codePage struct {
	*control.Profile
	// problem is why the file cannot be shown.
	problem error
	lines   []line
	paging  kit.Paging
	// marked is the number of the line that the URL names, if any.
	marked int
	// elsewhere is where the URL's task was made, if not in this file.
	elsewhere dag.Source
}

func showCode(r *kit.Request) error {
	page, err := r.DAGPage(kit.CodeTab)
	if err != nil {
		return err
	}
	p := codePage{Profile: page.DAG, paging: r.Paging(linesPerPage)}
	if p.marked, err = r.Int("line", 0); err != nil {
		return err
	}
	if id := r.FormValue("task"); id != "" {
		d, err := r.Definition()
		if err != nil {
			return err
		}
		if t := d.Task(id); t != nil && d.Place(t).File == d.Source.File {
			p.marked = d.Place(t).Line
		} else if t != nil {
			p.elsewhere = t.Source
		}
	}
	text, err := kit.Ask(r, control.GetSource, page.DAG.ID)
	if p.problem, page.Status = err, kit.StatusOf(err); err == nil {
		if p.marked > 0 && r.FormValue("page") == "" {
			p.paging.Offset = (p.marked - 1) / linesPerPage * linesPerPage
		}
		p.lines, p.paging.Total = highlight(text, p.paging.Offset, linesPerPage)
	}
	page.Assets = []string{"source/source.css", "source/source.js"}
	return r.Render(page, code(p))
}

func showDocs(r *kit.Request) error {
	page, err := r.DAGPage(kit.DocsTab)
	if err != nil {
		return err
	}
	d, err := r.Definition()
	if err != nil {
		return err
	}
	documented := slices.DeleteFunc(d.UpstreamFirst(), func(t *dag.Task) bool { return t.Doc == "" })
	page.Assets = []string{"source/source.css", markdown.Styles}
	return r.Render(page, docs(d, documented))
}
