//go:build integration

package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/alert/send/sendtest"
)

func TestIntegrationUIFindsAnSLAMiss(t *testing.T) {
	t.Parallel()
	s := newSLASite(t)
	s.define(`
with DAG("report", schedule=None):
    task(lambda: until("go"), task_id="publish", sla=AT_ONCE)()
with DAG("prompt", schedule=None):
    EmptyOperator(task_id="t", sla=timedelta(days=1))
`)
	s.serve("report", "prompt", "witness")
	b := s.browse()
	b.click("nav a", "Browse")
	b.see(".empty", "No SLA has been missed")
	b.awaitLive()

	for _, id := range []string{"prompt", "witness", "report"} {
		s.ok("dags", "trigger", id, "--run-id", "first", "--no-replace-microseconds")
	}
	const miss = `[id="miss/report/first/publish"]`
	b.see(miss, "so far")
	b.see(miss+" [data-label=Notice] .state-success", "sent")
	s.put("go", "")
	b.see(miss, "success")
	b.seeNo(miss, "so far")
	b.see(`[id="attainment/report"]`, "0 met, 1 missed")
	b.see(`[id="attainment/prompt"]`, "100.0%")

	b.see("#misses tr", "witness")
	b.fill("[name=task]", "publ")
	b.seeNo("#misses tr", "witness")
	b.see(miss, "")
	b.fill("[name=notice]", "unsent")
	b.see(".empty", "Nothing matches")
	b.open("/browse/sla-misses?to=2020-01-01")
	b.see(".empty", "Nothing matches")

	b.open("/browse/sla-misses?dag=rep")
	b.click("a", "Details of 1 DAG")
	b.click("#attainment a", "report")
	b.click(miss+" a", "publish")
	b.until(`location.pathname.endsWith("/dags/report/runs/first/tasks/publish")`)

	b.open("/browse/runs?dag=prompt&state=success")
	b.see("#runs tr", "prompt")
	b.seeNo("#runs tr", "report")
}

func TestIntegrationUIResendsAndSilencesAlerts(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	hook.Answer(sendtest.Answer{Status: http.StatusBadRequest, Body: planted})
	s := newSite(t)
	s.put("home/baram.toml", alertRoute("webhook", urlLine(hook), "on = 'run_succeeded'", "pace = 0"))
	s.putDAG("dags/d.py", emptyDAG(`"d"`))
	s.serve("d")
	b := s.browse()
	b.open("/browse/alerts")
	b.awaitLive()

	s.ok("dags", "trigger", "d", "--run-id", "one")
	b.see("#alerts tr", "given up")
	b.seeAsText("#alerts tr")
	b.click("#alerts button", "Send again")
	b.see("#alerts .state-success", "sent")
	if got := s.awaitEvents(hook, 1); got[0].RunID != "one" {
		t.Errorf("sent again: %+v", got)
	}

	b.allow("status of 400")
	b.click("#alerts a", "Silence")
	b.fill("[name=for]", "soon")
	b.fill("[name=reason]", planted)
	b.click("button", "Silence")
	b.see("[data-problem]", "no length of time")
	b.fill("[name=for]", "1h")
	b.click("button", "Silence")
	b.seeAsText("#silences tr")
	s.ok("dags", "trigger", "d", "--run-id", "two", "--no-replace-microseconds")
	b.see("#alerts tr", "silenced")
	b.click("#silences button", "Lift")
	b.seeNo("#silences tr", "")

	b.open("/browse/audit?action=alerts")
	b.see("#audit tr", "alerts/resend")
	b.seeNo("#audit tr", "runs/")
	if page := b.eval("document.documentElement.outerHTML"); strings.Contains(page, sendtest.Token) || hook.Seen() != 2 {
		t.Errorf("after %d requests, the audit log is %s", hook.Seen(), page)
	}
}

func TestIntegrationUIFollowsAnAssetAndShowsMarkupAsText(t *testing.T) {
	t.Parallel()
	s := newSite(t, "PLANTED="+planted)
	s.putDAG("dags/d.py", `
from airflow.sdk import Asset

PLANTED = os.environ["PLANTED"]
orders = Asset(name="orders" + PLANTED, uri="s3://lake/orders", group="lake" + PLANTED, extra={"note": PLANTED})

def page(*_):
    raise ValueError(PLANTED)

with DAG("load", schedule=None, dag_display_name=PLANTED, sla_miss_callback=page):
    @task(outlets=[orders], sla=timedelta(microseconds=1))
    def write(outlet_events):
        outlet_events[orders].extra = {"rows": PLANTED}
    write()
with DAG("report", schedule=[orders]):
    task(lambda: mark("reported"), task_id="t")()
`)
	s.serve("load", "report")
	s.ok("dags", "trigger", "load", "--no-replace-microseconds")
	b := s.browse()
	b.open("/browse/assets")
	b.seeAsText("#assets tr")
	b.see(`[data-label="Produced by"]`, "load")
	b.see(`[data-label="Used by"]`, "report")
	b.click("#assets a", "orders")
	b.seeAsText("h1")
	b.seeAsText("#asset dd")
	b.see("#asset tr", "rows")
	b.see("[data-label=Started]", "report")
	b.click("button", "Record an update")
	b.seeAsText("dialog")
	b.click("dialog button", "Record an update")
	b.see("#asset tr", "not a task")
	s.await("a run for each update", func() bool { return strings.Count(s.marks(), "reported") == 2 })

	b.open("/browse/runs")
	b.seeAsText("#runs tr")
	b.open("/browse/sla-misses")
	b.seeAsText("#misses tr")
	for _, page := range []string{"sla-misses", "sla-misses/attainment", "runs", "alerts", "assets", "audit"} {
		b.open("/browse/" + page + queryOf(planted+" alone", "dag", "task", "run", "route", "user", "action", "q"))
		b.see(".empty", "Nothing matches")
		b.wantNothingPlanted()
	}
}
