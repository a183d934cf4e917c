// Package browse has the lists that span all DAGs.
package browse

import (
	"embed"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

const pageSize = 50

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("browse", static)
	site.Handle("GET /browse", kit.Viewer.Scoped(), func(r *kit.Request) error { return r.Redirect(kit.MissesURL) })
	site.Handle("GET /browse/sla-misses", kit.Viewer.Scoped(), showMisses)
	site.Handle("GET /browse/sla-misses/attainment", kit.Viewer.Scoped(), showAttainment)
	site.Handle("GET /browse/runs", kit.Viewer.Scoped(), showRuns)

	site.Handle("GET /browse/alerts", kit.Viewer.Scoped(), showAlerts)
	site.Handle("POST /browse/alerts/resend", kit.Operator.Scoped(), resendAlerts)
	site.Handle("GET /browse/alerts/silence", kit.Operator, showSilenceForm)
	site.Handle("POST /browse/alerts/silence", kit.Operator, addSilence)
	site.Handle("POST /browse/alerts/unsilence", kit.Operator, liftSilence)

	site.Handle("GET /browse/assets", kit.Viewer.Scoped(), showAssets)
	site.Handle("GET /browse/assets/{asset}", kit.Viewer.Scoped(), showAsset)
	site.Handle("POST /browse/assets/{asset}/events", kit.Operator, addAssetEvent)

	site.Handle("GET /browse/audit", kit.Admin, showAudit)
}

func render(r *kit.Request, title string, body templ.Component) error {
	return r.Render(kit.Page{Title: title, Assets: []string{kit.ListSheet, "browse/browse.css"}}, body)
}
