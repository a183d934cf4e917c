//go:build integration

package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// What docs/access.md promises, worked out from a route's method and path alone.
var (
	pagesOfAnyone    = regexp.MustCompile(` /login| /static/\{version\}/kit/`)
	pagesOfOwnLogin  = regexp.MustCompile(`^POST /(logout|preferences|admin/tokens/revoke)$`)
	pagesOfAdmins    = regexp.MustCompile(` /admin/(users|storage|settings|tokens/new)| /browse/audit| /fixes/resume`)
	pagesOfOperators = regexp.MustCompile(`^POST | /admin/(variables|connections)|/(trigger|backfill|clear|mark|note|delete|silence|new|edit|import)$`)
	pagesOfAllDAGs   = regexp.MustCompile(` /admin/(variables|connections|workers|pools/(new|edit|import|delete))|silence$|^POST /browse/assets| /fixes/pool`)
)

// rankFor counts from 0 for a viewer.
func rankFor(route string) int {
	switch {
	case pagesOfAdmins.MatchString(route):
		return 2
	case pagesOfOperators.MatchString(route) && !pagesOfOwnLogin.MatchString(route) && !pagesOfAnyone.MatchString(route):
		return 1
	}
	return 0
}

func requestFor(route, dagID string) string {
	return regexp.MustCompile(`\{[\w.]+\}`).ReplaceAllString(strings.NewReplacer("{$}", "", "{dag}", dagID).Replace(route), "1")
}

func TestIntegrationEveryPageWithEachLogin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/own.py", `dag = DAG("own", schedule=None)`)
	s.putDAG("dags/other.py", `dag = DAG("other", schedule=None)`)
	s.serve("own", "other")
	byRank := []visitor{s.newVisitor("viewer", "viewer"), s.newVisitor("operator", "operator"), s.visitorFor("admin")}
	limited := s.newVisitor("limited", "operator", "own*")

	want := func(who string, v visitor, request string, allowed bool) {
		t.Helper()
		page := v.ask(request)
		if refused := page.status == http.StatusForbidden; refused == allowed || page.status >= 500 || page.header.Get("Location") == "/login" {
			t.Errorf("%s, by %s: status %d to %q; allowed: %t", request, who, page.status, page.header.Get("Location"), allowed)
		}
		if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", request, policy)
		}
	}
	for _, route := range pageRoutes() {
		request := requestFor(route, "own")
		for _, stranger := range []visitor{s.stranger(), s.stranger().with("Cookie", "baram_login=made-up")} {
			page := stranger.ask(request)
			if toLogin := strings.HasPrefix(page.header.Get("Location"), "/login") && page.text == ""; toLogin == pagesOfAnyone.MatchString(route) {
				t.Errorf("%s, with no login: status %d to %q", request, page.status, page.header.Get("Location"))
			}
		}
		if !strings.HasPrefix(route, "GET ") {
			want("another site", byRank[2].with("Sec-Fetch-Site", "same-site"), request, false)
			want("another site, in an old browser", byRank[2].with("Origin", "https://example.com"), request, false)
		}
		if route == "POST /logout" {
			continue // the logins are still needed
		}
		for rank, v := range byRank {
			want([]string{"a viewer", "an operator", "an admin"}[rank], v, request, rank >= rankFor(route))
		}
		want("a limited operator", limited, request, rankFor(route) < 2 && !pagesOfAllDAGs.MatchString(route))
		if strings.Contains(route, "{dag}") {
			want("a limited operator", limited, requestFor(route, "other"), false)
			want("a limited operator", limited, requestFor(route, "absent"), false)
		}
	}
	want("a limited operator", limited, "GET /events?dag=other", false)
}

// teamDAGs is the file of a TEAM, which shares only an asset and a pool with the others. Its second run is blocked.
const teamDAGs = `
from airflow import Dataset
from airflow.operators.empty import EmptyOperator

with DAG("TEAM", schedule="@daily", start_date=datetime(2021, 1, 1), end_date=datetime(2021, 1, 2), catchup=True,
         doc_md="# TEAM", tags=["TEAM_tag"], default_args={"owner": "TEAM_owner"}):
    EmptyOperator(task_id="TEAM_ready", outlets=[Dataset("TEAM_asset"), Dataset("shared")]) >> BashOperator(
        task_id="TEAM_load", bash_command="exit 1", depends_on_past=True, sla=timedelta(minutes=1))
with DAG("TEAM_report", schedule=[Dataset("shared")]):
    EmptyOperator(task_id="report")
`

func TestIntegrationPagesOfferOnlyWhatALoginMayOpen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(down.Close)
	s.put("home/baram.toml", "[[alerts]]\nkind = \"webhook\"\nurl = "+asJSON(down.URL))
	for _, team := range []string{"sales", "payroll"} {
		s.putDAG("dags/"+team+".py", strings.ReplaceAll(teamDAGs, "TEAM", team))
	}
	s.putDAG("dags/payroll_broken.py", "import payroll_module")
	s.serve("sales", "payroll")
	admin := s.visitorFor("admin")
	s.await("all that needs attention", func() bool {
		home := admin.ask("GET /").text
		return strings.Count(home, `id="needs-Blocked`) == 2 && strings.Contains(home, "payroll_module") && strings.Contains(home, "Undelivered")
	})
	s.awaitRun("sales_report", "success")
	viewer, limited := s.newVisitor("viewer", "viewer"), s.newVisitor("limited", "operator", "sales*")
	changes := s.ok("audit").stdout

	hidden := map[string]bool{}
	for _, v := range []visitor{admin, viewer} {
		v.crawl(func(path string, page shownPage) {
			if strings.Contains(page.text, "payroll") && !strings.Contains(path, "payroll") {
				hidden[routeOfPage(path)] = true
			}
		}, "/")
	}
	if len(hidden) < 6 {
		t.Errorf("only these pages have anything to hide: %v", hidden)
	}
	limited.crawl(func(path string, page shownPage) {
		if around := regexp.MustCompile(`.{0,200}payroll.{0,80}`).FindString(page.text); around != "" {
			t.Errorf("%s shows another DAG: %s", path, around)
		}
	}, "/", "/?q=pay", "/?state=failed", "/import-errors")
	if now := s.ok("audit").stdout; now != changes {
		t.Errorf("following links changed something:\n%s", now)
	}
}

func TestIntegrationAPageHearsOnlyOfItsLoginsDAGs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/both.py", `
for name in ("own", "other"):
    with DAG(name, schedule=None) as globals()[name]:
        BashOperator(task_id="work", bash_command="true")`)
	s.serve("own", "other")
	limited := s.newVisitor("limited", "viewer", "own")
	reply := limited.begin("GET /" + regexp.MustCompile(`events\?since=\d+`).FindString(limited.ask("GET /").text))
	defer func() { _ = reply.Body.Close() }()

	s.ok("dags", "trigger", "other")
	s.awaitRun("other", "success")
	s.ok("dags", "pause", "own")
	var heard string
	lines := bufio.NewScanner(reply.Body)
	for !strings.Contains(heard, `"dag"`) && lines.Scan() {
		heard += lines.Text() + "\n"
	}
	s.ok("users", "update", "-u", "limited", "--dag", "neither")
	for lines.Scan() {
		heard += lines.Text() + "\n"
	}
	if !strings.Contains(heard, `"dag"`) || !strings.Contains(heard, "event: end") || strings.Contains(heard, `"run"`) || strings.Contains(heard, `"task"`) {
		t.Errorf("want the pause, nothing of the other DAG's run, and then the end:\n%s", heard)
	}
}

func TestIntegrationLoggingInAndOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_BASE_URL=https://example.com/flows")
	s.serve()
	if page := s.stranger().ask("GET /flows/dags/sales?run=1"); page.header.Get("Location") != "/flows/login?next=.%2Fdags%2Fsales%3Frun%3D1" {
		t.Errorf("with no login: %v", page.header)
	}
	if page := s.stranger().ask("POST /login", "username=admin", "password=wrong"); page.status != 401 || page.header.Get("Set-Cookie") != "" {
		t.Errorf("with a wrong password: %d, %v", page.status, page.header)
	}
	page := s.stranger().with("Origin", "https://example.com").ask("POST /login",
		"username=admin", "password="+url.QueryEscape(s.firstPassword()), "next=./dags/sales")
	cookie := check(http.ParseSetCookie(page.header.Get("Set-Cookie")))
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/flows/" || page.header.Get("Location") != "/flows/dags/sales" {
		t.Errorf("after the login: %v", page.header)
	}

	admin := s.stranger().with("Cookie", cookie.Name+"="+cookie.Value)
	for _, next := range []string{"https://example.org", "//example.org", ".//example.org", "./../outside", "./%2e%2e/outside", "/outside", "javascript:1"} {
		if to := admin.ask("GET /login?next=" + url.QueryEscape(next)).header.Get("Location"); to != "/flows/" {
			t.Errorf("next=%s leads to %s", next, to)
		}
	}
	if page := admin.ask("GET /api/v2/dags"); page.status != 401 {
		t.Errorf("the cookie opens the API: %d", page.status)
	}
	if before, out, after := admin.ask("GET /"), admin.ask("POST /logout"), admin.ask("GET /"); before.status != 200 || out.status != 303 || after.status != 303 {
		t.Errorf("before, at and after logging out: %d, %d, %d", before.status, out.status, after.status)
	}
}
