// Package web serves the pages beside the API, on one address.
//
// Each package below it adds its routes to a [kit.Site], which guards them.
// What is no page goes to the API.
package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/web/actions"
	"github.com/baram-project/baram/internal/web/admin"
	"github.com/baram-project/baram/internal/web/browse"
	"github.com/baram-project/baram/internal/web/gantt"
	"github.com/baram-project/baram/internal/web/graph"
	"github.com/baram-project/baram/internal/web/grid"
	"github.com/baram-project/baram/internal/web/home"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/source"
	"github.com/baram-project/baram/internal/web/sso"
	"github.com/baram-project/baram/internal/web/task"
	"github.com/baram-project/baram/internal/web/trends"
	"github.com/baram-project/baram/internal/web/whatif"
	"github.com/baram-project/baram/internal/web/why"
)

// New adds every page to the site, and returns what answers for both it and the API.
func New(site *kit.Site, api http.Handler) http.Handler {
	for _, add := range []func(*kit.Site){
		home.Routes, grid.Routes, task.Routes, actions.Routes, why.Routes,
		graph.Routes, gantt.Routes, trends.Routes, source.Routes, whatif.Routes,
		browse.Routes, admin.Routes, sso.Routes,
	} {
		add(site)
	}
	isServed := func(r *http.Request) bool { return isAPI(r) || site.Has(r) }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Some proxies take the prefix off and some do not. A prefix such as /admin may also begin a route.
		if inner, ok := withoutPrefix(r, site.Prefix()); ok && (isServed(inner) || !isServed(r)) {
			r = inner
		}
		if site.Has(r) || !isAPI(r) && kit.IsNavigation(r) {
			site.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func isAPI(r *http.Request) bool {
	return slices.ContainsFunc([]string{"/api/", "/auth/token/", "/health/", "/metrics/", "/openapi.json/"}, func(root string) bool {
		return strings.HasPrefix(r.URL.Path+"/", root)
	})
}

func withoutPrefix(r *http.Request, prefix string) (*http.Request, bool) {
	if prefix == "" {
		return nil, false
	}
	rest, ok := strings.CutPrefix(r.URL.EscapedPath(), prefix)
	if !ok || rest != "" && rest[0] != '/' {
		return nil, false
	}
	inner := r.Clone(r.Context())
	inner.URL.RawPath = "/" + strings.TrimPrefix(rest, "/")
	inner.URL.Path, _ = url.PathUnescape(inner.URL.RawPath) // it was escaped just now
	return inner, true
}
