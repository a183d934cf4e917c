//go:build integration

package main

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/live"
	"github.com/baram-project/baram/internal/web"
	"github.com/baram-project/baram/internal/web/kit"
)

// visitor asks for pages as a browser with no scripts would, and follows no redirect.
type visitor struct {
	*site
	header http.Header
}

func (s *site) stranger() visitor { return visitor{s, http.Header{"Accept": {"text/html"}}} }

// newVisitor makes a user, who is limited to the globs if there are any.
func (s *site) newVisitor(name, role string, globs ...string) visitor {
	s.Helper()
	args := []string{"users", "create", "-u", name, "-r", role, "--use-random-password"}
	for _, glob := range globs {
		args = append(args, "--dag", glob)
	}
	s.ok(args...)
	return s.visitorFor(name)
}

func (s *site) visitorFor(user string) visitor {
	s.Helper()
	return s.stranger().with("Cookie", "baram_login="+strings.TrimSpace(s.ok("tokens", "create", "-u", user).stdout))
}

func (v visitor) with(name, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

// begin sends a request such as "POST /login", with a form if one is given.
func (v visitor) begin(request string, form ...string) *http.Response {
	v.Helper()
	method, path, _ := strings.Cut(request, " ")
	out := check(http.NewRequestWithContext(v.Context(), method, v.url+path, strings.NewReader(strings.Join(form, "&"))))
	out.Header = v.with("Content-Type", "application/x-www-form-urlencoded").header
	reply, err := http.DefaultTransport.RoundTrip(out)
	v.must(err)
	return reply
}

type shownPage struct {
	status int
	header http.Header
	// text is empty for a stream.
	text string
}

// ask is [visitor.begin] for a whole answer.
func (v visitor) ask(request string, form ...string) shownPage {
	v.Helper()
	reply := v.begin(request, form...)
	defer func() { _ = reply.Body.Close() }()
	page := shownPage{status: reply.StatusCode, header: reply.Header}
	if reply.Header.Get("Content-Type") != "text/event-stream" {
		page.text = string(check(io.ReadAll(reply.Body)))
	}
	return page
}

// pageRoutes are the patterns of all the UI's routes, but those of OIDC.
var pageRoutes = sync.OnceValue(func() (patterns []string) {
	site := &kit.Site{Config: &config.Config{}, Live: &live.Hub{}}
	web.New(site, nil)
	for _, route := range site.Routes() {
		patterns = append(patterns, route.Pattern)
	}
	slices.Sort(patterns)
	return patterns
})

var pageMux = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, pattern := range pageRoutes() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return mux
})

// routeOfPage returns the pattern that answers a GET of the path, or "".
func routeOfPage(path string) string {
	_, pattern := pageMux().Handler(&http.Request{Method: http.MethodGet, URL: check(url.Parse(path))})
	return pattern
}

var (
	localLink = regexp.MustCompile(`href="\.(/[^"#]*)`)
	dagInPath = regexp.MustCompile(`^/dags/[^/?]+`)
)

// crawl follows links from these paths, and fails at any that leads to an error.
// Of the links that have the same route, DAG and parameters it takes the first.
func (v visitor) crawl(see func(path string, page shownPage), paths ...string) {
	v.Helper()
	taken, from := map[string]bool{}, map[string]string{}
	for i := 0; i < len(paths); i++ {
		page := v.ask("GET " + paths[i])
		if page.status >= 400 {
			v.Errorf("%s, which %q links to, has the status %d", paths[i], from[paths[i]], page.status)
		}
		see(paths[i], page)
		for _, found := range localLink.FindAllStringSubmatch(page.text, -1) {
			link := html.UnescapeString(found[1])
			parameters := slices.Sorted(maps.Keys(check(url.Parse(link)).Query()))
			// One parameter at a time, or filters would multiply.
			kind := routeOfPage(link) + dagInPath.FindString(link)
			isNew := !taken[kind]
			for _, name := range parameters {
				isNew = isNew || !taken[kind+"?"+name]
				taken[kind+"?"+name] = true
			}
			if taken[kind] = true; isNew {
				paths, from[link] = append(paths, link), paths[i]
			}
		}
	}
}
