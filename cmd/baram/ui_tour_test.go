//go:build integration

package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page of the UI, in each look")

var looks = []struct {
	name, theme   string
	width, height int64
}{{"light", "light", 1360, 850}, {"dark", "dark", 1360, 850}, {"phone", "light", 390, 800}}

// serveShowcase serves DAGs that come to rest in every state, and waits for that.
func serveShowcase(t *testing.T) *site {
	s := newSite(t)
	s.must(os.CopyFS(s.path("dags"), os.DirFS("testdata/showcase")))
	s.ok("pools", "set", "warehouse", "2", "Connections to the warehouse")
	s.ok("variables", "set", "warehouse_schema", "analytics")
	s.ok("connections", "add", "warehouse", "--conn-uri", "postgres://etl:secret@warehouse.example.com:5432/analytics")
	s.serve("daily_sales", "search_reindex")
	s.newVisitor("analyst", "viewer", "daily_*")
	s.ok("dags", "trigger", "search_reindex")
	for ended := range 33 {
		s.awaitRows(fmt.Sprintf(`SELECT count(*) > %d FROM run WHERE dag_id = 'daily_sales' AND ended_at IS NOT NULL`, ended), "1")
	}
	s.awaitRows(`SELECT count(*) FROM task_instance WHERE state IN ('scheduled', 'queued', 'running') AND dag_id <> 'search_reindex'`, "0")
	return s
}

// unlinkedRoutes are the GET routes that no link leads to, or that answer with no page.
var unlinkedRoutes = regexp.MustCompile(`^GET /(static/|events$|login$|home$|dags$|browse$|admin$)|/(grid|log|tail|stream|links|xcom)$`)

func TestIntegrationEveryPageInEachLook(t *testing.T) {
	t.Parallel()
	s := serveShowcase(t)
	blocked := s.query(`SELECT min(run_id) FROM run WHERE dag_id = 'daily_sales' AND ended_at IS NULL`)
	pages := map[string]string{
		"grid": "/dags/daily_sales/runs/" + blocked + "?task=warehouse.load_orders", "korean": "/dags/settlement_kr", "not-found": "/nowhere",
	}
	linked := map[string]bool{}
	s.visitorFor("admin").crawl(func(path string, page shownPage) {
		route := routeOfPage(path)
		if !linked[route] && strings.Contains(page.text, "<html") {
			pages[cmp.Or(strings.Join(regexp.MustCompile(`[a-z]+`).FindAllString(route, -1), "-"), "home")] = path
		}
		linked[route] = true
	}, pages["grid"], "/")
	for _, route := range pageRoutes() {
		if strings.HasPrefix(route, "GET ") && !linked[route] && !unlinkedRoutes.MatchString(route) {
			t.Errorf("no link leads to %s", route)
		}
	}

	b := s.newBrowser()
	b.allow("/nowhere")
	b.open("/")
	b.inspect("login")
	b.logIn("admin", s.firstPassword())
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		b.open(pages[name])
		b.awaitLive()
		b.inspect(name)
	}
}

// faults is JavaScript for what is wrong with how a page is shown.
const faults = `new Promise((done) => requestAnimationFrame(() => done([
	document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
	...[...document.querySelectorAll("a[href], button, input:not([type=hidden]), select, textarea")]
		.filter((e) => !(e.textContent.trim() || e.ariaLabel || e.title || e.labels?.length || e.matches("[aria-hidden], [aria-labelledby], :has([aria-label])")))
		.slice(0, 1).map((e) => "this has no name: " + e.outerHTML),
	...[...document.querySelectorAll("[href^='/']:not(base), [action^='/'], [src^='/']")]
		.slice(0, 1).map((e) => "this would miss a path prefix: " + e.cloneNode().outerHTML),
].filter(Boolean).join("; "))))`

// inspect checks the page in each look, and leaves the window wide.
func (b *browser) inspect(name string) {
	b.Helper()
	for _, look := range slices.Backward(looks) {
		b.do(chromedp.EmulateViewport(look.width, look.height), inTheme(look.theme))
		if *screenshots != "" {
			b.do(chromedp.Reload()) // the grid and the graph fit themselves to the window as they load
		}
		if found := b.eval(faults); found != "" {
			b.Errorf("%s, %s: %s", b.eval("location.pathname"), look.name, found)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			b.must(err)
			write(b, filepath.Join(*screenshots, name+"-"+look.name+".png"), string(picture))
		}
	}
}

func inTheme(theme string) chromedp.Action[chromedp.Void] {
	return func(ctx context.Context, tab *chromedp.Target) (chromedp.Void, error) {
		_, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		return chromedp.Void{}, err
	}
}
