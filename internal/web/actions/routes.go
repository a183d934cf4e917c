// Package actions has the forms that start and repair runs, and the buttons that lead to them.
package actions

import (
	"embed"

	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/markdown"
)

//go:embed static
var static embed.FS

// Styles is the sheet that this package's components need.
const Styles = "actions/actions.css"

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("actions", static)
	for path, handle := range map[string]func(*kit.Request) error{
		"/dags/{dag}/trigger":          trigger,
		"/dags/{dag}/backfill":         backfill,
		"/dags/{dag}/runs/{run}/clear": repairing(clearing),
		"/dags/{dag}/runs/{run}/mark":  repairing(marking),
		"/dags/{dag}/runs/{run}/note":  note,
	} {
		site.Handle("GET "+path, kit.Operator, handle)
		site.Handle("POST "+path, kit.Operator, handle)
	}
	site.Handle("POST /dags/{dag}/backfill/{id}/{change}", kit.Operator, changeBackfill)
}

// formPage begins the page of a form.
func formPage(r *kit.Request, title string) (kit.Page, error) {
	page, err := r.DAGPage("")
	page.Title, page.Assets = title+" · "+page.Title, []string{Styles, markdown.Styles}
	return page, err
}
