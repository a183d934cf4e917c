//go:build integration

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

const troubledDAGs = `
import pendulum

with DAG("ledger", schedule="@daily", start_date=datetime(2021, 1, 1), end_date=datetime(2021, 1, 2), catchup=True, tags=["finance"]):
    @task(depends_on_past=True)
    def post():
        raise ValueError("<b>no</b> currency")
    post()

with DAG("settlement", dag_display_name="일일 정산", schedule="@once", start_date=pendulum.datetime(2021, 1, 1, tz="America/New_York"),
         tags=["finance", "日本"], default_args={"owner": "payments"}):
    BashOperator(task_id="pay", bash_command="true")

with DAG("feed", schedule="@once", start_date=pendulum.parse(os.environ["AN_HOUR_AGO"])):
    task(task_id="load", sla=timedelta(minutes=1))(until)("arrived")
`

// seeDAGs waits for the home page to list just these.
func (b *browser) seeDAGs(ids ...string) {
	b.Helper()
	b.until(`[...document.querySelectorAll("#dag-list tbody tr")].map((row) => row.id.slice(4)).join() === ` + asJSON(strings.Join(ids, ",")))
}

func TestIntegrationHomePage(t *testing.T) {
	t.Parallel()
	s := newSite(t, "AN_HOUR_AGO="+time.Now().Add(-time.Hour).Format(time.RFC3339))
	s.serve()
	b := s.browse()

	// The example of the empty page is a DAG that loads.
	s.put("dags/hello.py", b.text(".example"))
	b.seeDAGs("hello")
	b.see("#all-well", "")

	s.putDAG("dags/troubled.py", troubledDAGs)
	s.putDAG("dags/broken.py", "import no_such_module")
	b.see("#needs-Failedledger", "<b>no</b> currency")
	b.see("#needs-Blockedledger", "post")
	b.see(`[id="dag:ledger"] .runs .state-failed + .state-blocked`, "")
	b.see("#needs-Latefeed", "load is past its deadline")
	b.see("#attention li", "no_such_module")
	s.put("arrived", "")
	b.seeNo("#needs-Latefeed", "")
	b.see("#attention li", "1 deadline")

	b.press("/")
	b.until(`document.activeElement.name === "q"`)
	b.fill("[name=q]", "정산")
	b.seeDAGs("settlement")
	b.fill("[name=q]", "")
	for _, filter := range [][]string{{"tag", "finance", "ledger", "settlement"}, {"owner", "payments", "settlement"}, {"state", "blocked", "ledger"}} {
		b.fill("[name="+filter[0]+"]", filter[1])
		b.seeDAGs(filter[2:]...)
		b.open("/" + b.eval("location.search"))
		b.seeDAGs(filter[2:]...)
		b.fill("[name="+filter[0]+"]", "")
		b.seeDAGs("feed", "hello", "ledger", "settlement")
	}

	b.eval(`document.querySelector('[id="dag:ledger"] .switch').focus()`)
	b.press(kb.Enter)
	b.see(".toast", "Paused ledger")
	b.seeNo("#attention li", "ledger")
	b.until(`document.activeElement.ariaChecked === "false"`)
	s.wantRows(`SELECT dag_id FROM dag WHERE paused`, "ledger")

	b.click("#attention a", "broken.py")
	b.see("#import-errors pre", "import no_such_module")
	s.must(os.Remove(s.path("dags/broken.py")))
	b.see("#import-errors", "No import errors")

	b.open("/")
	for _, zone := range [][2]string{{"browser:Asia/Seoul", "2021-01-01 14:00:00"}, {"dag", "2021-01-01 00:00:00 EST"}, {"", "2021-01-01 05:00:00"}} {
		b.click(".account summary", "")
		b.fill("[name=zone]", zone[0])
		b.see(`[id="dag:settlement"] .last`, zone[1])
	}
	b.click(".account summary", "")
	b.fill("[name=theme]", "dark")
	b.until(`getComputedStyle(document.documentElement).colorScheme === "dark"`)
}

const fortyDAGs = `
for n in range(40):
    with DAG(f"flow_{n:02}", schedule=None) as globals()[f"flow_{n}"]:
        task(task_id="work")(until)("go")
`

// behindProxy serves a site under /flows, and returns a browser that goes through the proxy.
// While the server is stopped, the proxy answers 502.
func behindProxy(t *testing.T, stripsPrefix bool) (_ *browser, serve func()) {
	var target atomic.Pointer[url.URL]
	var handler http.Handler = &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	if stripsPrefix {
		handler = http.StripPrefix("/flows", handler)
	}
	onlyPrefix := http.NewServeMux()
	onlyPrefix.Handle("/flows/", handler)
	proxy := httptest.NewServer(onlyPrefix)
	t.Cleanup(proxy.Close)

	s := newSite(t, "BARAM_BASE_URL="+proxy.URL+"/flows")
	s.putDAG("dags/flows.py", fortyDAGs)
	serve = func() {
		s.serve("flow_39")
		target.Store(check(url.Parse(s.url)))
	}
	serve()
	b := s.newBrowser()
	b.base = proxy.URL + "/flows"
	return b, serve
}

func TestIntegrationPagesStayLiveBehindAProxy(t *testing.T) {
	t.Parallel()
	b, serveAgain := behindProxy(t, true)
	b.open("/?q=flow")
	b.logIn("admin", b.firstPassword())
	b.until(`location.pathname + location.search === "/flows/?q=flow"`)

	b.eval(`(window.isSamePage = true, scrollTo(0, 500), getSelection().selectAllChildren(document.querySelector('[id="dag:flow_20"] .dag')))`)
	b.ok("dags", "trigger", "flow_20")
	b.see(`[id="dag:flow_20"] .state-running`, "")
	b.put("go", "")
	b.see(`[id="dag:flow_20"] .state-success`, "")
	if kept := b.eval(`[window.isSamePage, scrollY, getSelection()]`); kept != "true,500,flow_20" {
		t.Errorf("after two updates the page, its scroll and its selection are %s", kept)
	}

	b.allow("status of 502", "ERR_INCOMPLETE_CHUNKED_ENCODING")
	b.stop(syscall.SIGTERM)
	b.see("#connection", "was lost")
	b.ok("dags", "pause", "flow_21")
	serveAgain()
	b.seeNo("#connection", "")
	b.see(`[id="dag:flow_21"].is-paused`, "")
	b.until(`window.isSamePage`)

	b.ok("tokens", "revoke", "-u", "admin")
	b.see("button", "Log in")
}

func TestIntegrationAProxyMayKeepThePrefix(t *testing.T) {
	t.Parallel()
	b, _ := behindProxy(t, false)
	b.open("/")
	b.logIn("admin", b.firstPassword())
	b.click(`[id="dag:flow_03"] .switch`, "")
	b.see(`[id="dag:flow_03"].is-paused`, "")
	b.click(`[id="dag:flow_03"] .dag`, "")
	b.see("#dag-header h1", "flow_03")
	b.awaitLive()
}

// BenchmarkHomePage has 5,000 DAGs and 100,000 runs, of which one in twenty has failed.
func BenchmarkHomePage(bench *testing.B) {
	s := newSite(bench)
	for team := range 50 {
		s.putDAG(fmt.Sprintf("dags/team%02d.py", team), fmt.Sprintf(manyDAGs, team))
	}
	s.serve()
	for team := range 50 {
		s.awaitRows(fmt.Sprintf(`SELECT count(*) FROM dag_version WHERE dag_id LIKE 'team%02d%%'`, team), "100")
	}
	s.exec(twentyDays)
	b := s.browse()
	for _, page := range [][2]string{{"all", "/"}, {"last-page", "/?page=100"}, {"search", "/?q=flow_01"}, {"failed", "/?state=failed"}} {
		bench.Run(page[0], func(bench *testing.B) { b.timePage(bench, page[1], "#dag-list tbody tr", 50) })
	}
}
