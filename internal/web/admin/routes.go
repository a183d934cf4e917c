// Package admin has the pages that set baram up.
package admin

import (
	"embed"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

const pageSize = 100

// Routes adds the package's pages to the site.
// A record is named by ?name=, since a name such as ".." cannot be part of a path.
func Routes(site *kit.Site) {
	site.Static("admin", static)

	site.Handle("GET /admin/variables", kit.Operator, showVariables)
	variables.routes(site)
	site.Handle("GET /admin/connections", kit.Operator, showConnections)
	connections.routes(site)
	site.Handle("GET /admin/pools", kit.Viewer.Scoped(), showPools)
	site.Handle("GET /admin/pools/tasks", kit.Viewer.Scoped(), showPoolTasks)
	site.Handle("GET /admin/pools/export", kit.Viewer.Scoped(), exportPools)
	pools.routes(site)
	site.Handle("GET /admin/workers", kit.Viewer, showWorkers)

	site.Handle("GET /admin/users", kit.Admin, showUsers)
	site.Handle("GET /admin/users/new", kit.Admin, showNewUser)
	site.Handle("POST /admin/users/new", kit.Admin, createUser)
	site.Handle("GET /admin/users/edit", kit.Admin, showUserForm(rightsForm))
	site.Handle("POST /admin/users/edit", kit.Admin, setRights)
	site.Handle("GET /admin/users/password", kit.Admin, showUserForm(passwordForm))
	site.Handle("POST /admin/users/password", kit.Admin, setPassword)
	site.Handle("POST /admin/users/delete", kit.Admin, deleteUser)

	site.Handle("GET /admin/tokens", kit.Viewer.Scoped(), showTokens)
	site.Handle("POST /admin/tokens/revoke", kit.Viewer.Scoped(), revokeTokens)
	site.Handle("GET /admin/tokens/new", kit.Admin, showNewToken)
	site.Handle("POST /admin/tokens/new", kit.Admin, createToken)

	site.Handle("GET /admin/storage", kit.Admin, showStorage)
	site.Handle("GET /admin/storage/clean", kit.Admin, previewClean)
	site.Handle("POST /admin/storage/clean", kit.Admin, clean)
	site.Handle("GET /admin/settings", kit.Admin, showSettings)
}

func render(r *kit.Request, title string, body templ.Component) error {
	return r.Render(kit.Page{Title: title, Assets: []string{kit.ListSheet, "admin/admin.css"}}, body)
}

// actionURL is what is done to the record of a list that has this name.
func actionURL(list kit.URL, action, name string) kit.URL {
	return list.Join(action).With("name", name)
}

// nameOf reads what [actionURL] wrote.
func nameOf(r *kit.Request) string { return r.URL.Query().Get("name") }
