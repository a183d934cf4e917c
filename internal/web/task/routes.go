// Package task shows one task instance: its tries, their logs, its rendered fields and its XComs.
package task

import (
	"embed"

	"github.com/baram-project/baram/internal/web/actions"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/markdown"
	"github.com/baram-project/baram/internal/web/why"
)

//go:embed static
var static embed.FS

// PanelAssets are what a side panel with a [Panel] needs.
var PanelAssets = []string{"task/panel.css", "task/later.js", why.Styles, actions.Styles, markdown.Styles}

// Routes adds the package's pages to the site. The paths are Airflow 3's, which ti.log_url and alerts give.
func Routes(site *kit.Site) {
	site.Static("task", static)
	for _, path := range []string{"/dags/{dag}/runs/{run}/tasks/{task}", "/dags/{dag}/runs/{run}/tasks/{task}/mapped/{map}"} {
		site.Handle("GET "+path, kit.Viewer, ofInstance(show))
		site.Handle("GET "+path+"/log", kit.Viewer, ofInstance(downloadLog))
		site.Handle("GET "+path+"/log/stream", kit.Viewer, ofInstance(streamLog))
		site.Handle("GET "+path+"/log/tail", kit.Viewer, ofInstance(showTail))
		site.Handle("GET "+path+"/xcom", kit.Viewer, ofInstance(downloadXCom))
		site.Handle("GET "+path+"/links", kit.Viewer, ofInstance(showLinks))
	}
	site.Handle("GET /dags/{dag}/runs/{run}/log", kit.Viewer, ofInstance(downloadLog))
	site.Handle("GET /dags/{dag}/runs/{run}/log/tail", kit.Viewer, ofInstance(showTail))
}
