//go:build integration

package main

import (
	"strings"
	"testing"
)

func TestIntegrationUITriggersWithParamsAndFollowsTheLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/export.py", `
import logging
from airflow.models.param import Param

params = {
    "region": Param("eu", enum=["eu", "apac"]),
    "table": Param("orders", type="string", pattern="^[a-z]+$"),
    "rows": Param(10, type="integer"),
    "dry": False,
}
with DAG("export", schedule=None, params=params):
    @task(retries=1, retry_delay=timedelta(0))
    def copy(table, params=None, ti=None):
        if ti.try_number == 1:
            mark(ti.log_url)
            until("fail")
            raise ConnectionError("the first try was cut off")
        print("copying", params["rows"], table, "in", params["region"], params["dry"], flush=True)
        until("more")
        logging.warning("매출 is slow")
        until("flood")
        for n in range(2500):
            print("row", n, flush=True)
        until("end")
        return {"copied": params["rows"]}
    copy("{{ params.table }}")
`)
	s.serve("export")
	b := s.browse()
	b.allow("status of 400")
	b.open("/dags/export")
	b.click("a", "Trigger")
	b.fill(`[name="param:region"]`, `"apac"`)
	b.fill(`[name="param:rows"]`, "25")
	b.fill(`[name="param:table"]`, "No good")
	b.click(`[name="param:dry"][type=checkbox]`, "")
	b.click("dialog button", "Trigger")
	b.see("dialog [data-problem]", "Mend the value of table")
	b.fill(`[name="param:table"]`, "refunds")
	b.click("dialog button", "Trigger")
	b.seeRow("task=copy", "running")
	b.see("#panel .conf", `"rows": 25`)

	b.click(cell("task=copy", 1), "")
	b.click("#panel .views a", "Log")
	b.see(".follow[aria-pressed=true]", "")
	s.put("fail", "")
	b.see(".log .line", "copying 25 refunds in apac True")
	b.see(".tries [aria-current]", "2")
	s.put("more", "")
	b.see(".log .warning", "매출 is slow")
	s.put("flood", "")
	b.see(".log .line:last-child", "row 2499")
	b.see(".follow[aria-pressed=true]", "")

	// While someone reads further up, the lines stay as they are.
	b.eval(`document.querySelector(".log").scrollTop = 0`)
	b.see(".follow[aria-pressed=false]", "")
	s.put("end", "")
	b.see(".task-head", "success")
	b.until(`document.querySelector(".log").scrollTop === 0`)
	b.click(".follow", "")
	b.seeNo(".follow", "")

	b.fill("[name=q]", "ROW 124")
	b.see(".remark", "11 of 2,50")
	if line := b.text(".log .line:last-child span"); line != "row 1249" {
		t.Errorf("the last match is %q", line)
	}
	b.click(".log .line:last-child a", "")
	b.see(".log .marked + .line", "row 1250")
	b.click("a", "Later lines")
	b.see(".log .line:last-child", "")
	b.see(".log .line", "row 2499")
	b.click("a", "Start")
	b.see(".log .line", "copying 25")
	b.fill("[name=level]", "warning")
	b.see(".remark", "1 of 2,50")
	if text := b.eval(`fetch(document.querySelector(".log-tools [download]").href).then((r) => r.text())`); strings.Count(text, " - row ") != 2500 {
		t.Errorf("the download has %d bytes", len(text))
	}

	b.click("a", "Rendered fields")
	b.see(".value", `"refunds"`)
	b.click("a", "XComs")
	b.see(".value", `"copied": 25`)

	_, path, _ := strings.Cut(strings.TrimSpace(s.marks()), "/dags/")
	b.open("/dags/" + path)
	b.see(".log .error", "the first try was cut off")
	b.see(".tries [aria-current]", "1")
}

func TestIntegrationUIBackfills(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/daily.py", `
with DAG("daily", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 9), catchup=False):
    task(lambda ds: ds == "2021-03-03" and until("go"), task_id="work")()
`)
	s.serve("daily")
	b := s.browse()
	b.open("/dags/daily/backfill")
	b.fill("[name=from]", "2021-03-02T00:00")
	b.fill("[name=to]", "2021-03-04T00:00")
	b.fill("[name=max_active_runs]", "1")
	b.click("button", "Preview")
	b.see("#backfill", "3 to create")
	if made := s.query(`SELECT count(*) FROM run WHERE run_type = 'backfill'`); made != "0" {
		t.Fatalf("the preview made %s runs", made)
	}
	b.click("button", "Start the backfill")
	b.see(".backfill", "1 succeeded")
	b.click(".backfill button", "Pause")
	b.see(".backfill .tag", "paused")
	s.put("go", "")
	b.see(".backfill", "2 succeeded")
	b.click(".backfill button", "Unpause")
	b.see(".backfill", "3 succeeded")
}

func TestIntegrationUIGridAndTaskShowMarkupAsText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/marked.py", `
from airflow.models import BaseOperator, BaseOperatorLink
from airflow.models.param import Param
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.utils.task_group import TaskGroup

M = `+asJSON(planted)+`

class Link(BaseOperatorLink):
    name = ""
    def __init__(self, name, url):
        self.name, self.url = name, url
    def get_link(self, operator, *, ti_key):
        if not self.url:
            raise ValueError(M)
        return self.url + operator.text

class Marked(BaseOperator):
    custom_operator_name = M
    template_fields = ("text",)
    operator_extra_links = (Link("web" + M, "https://example.com/?q="), Link("script", "javascript:void 0//"), Link("broken", None))
    def __init__(self, text, **kwargs):
        super().__init__(**kwargs)
        self.text = text
    def execute(self, context):
        print(self.text, flush=True)
        context["ti"].xcom_push(M, M)
        until("go")
        print("later", self.text, flush=True)
        raise ValueError(M)

params = {
    "text": Param(M, type="string", title=M, description=M, section=M, examples=[M]),
    M: Param(M, enum=[M], values_display={M: M}, description_md=M),
    "prose": Param("</textarea>" + M, type="string", format="multiline"),
    "some": Param([M], type="array", examples=[M]),
}
with DAG("marked", schedule=None, dag_display_name=M, params=params, on_failure_callback=lambda context: print(M)):
    with TaskGroup("group", tooltip=M):
        Marked(task_id="shown", task_display_name=M, owner=M, text="{{ params.text }}", doc_md=f"{M}\n\n    {M}")
    task(lambda n: n, task_id="each", map_index_template=M).expand(n=[1])
    TriggerDagRunOperator(task_id="start", trigger_dag_id="other", trigger_run_id="started")

other = DAG("other", schedule=None)
`)
	s.serve("marked", "other")
	b := s.browse()
	b.open("/dags/marked/trigger")
	for _, part := range []string{".sheet h2", "h3.section", ".param label", ".param .help", "select", "textarea", ".options"} {
		b.seeAsText(part)
	}
	b.click("summary", "Date, run id")
	b.fill("[name=run_id]", "first")
	b.fill("[name=note]", planted)
	b.click("button", "Trigger")
	b.seeRow("task=group.shown", "running")
	b.seeRow("task=each", "success")
	for _, part := range []string{".name", "#panel .note", "#panel .conf", ".instances"} {
		b.seeAsText(part)
	}

	const page = "/dags/marked/runs/first/tasks/group.shown"
	b.open(page + queryOf(planted, "q", "level"))
	b.seeAsText(".log mark")
	s.put("go", "")
	b.see(".log .line", "later "+planted)
	for _, part := range []string{".task-head h2", "#why", ".facts", "a.outward", ".markdown"} {
		b.seeAsText(part)
	}
	if links := b.eval(`[...document.querySelectorAll("a.outward")].map((a) => a.host + " " + new URL(a.href).searchParams.get("q"))`); links != "example.com "+planted {
		t.Errorf("the links are %s", links)
	}
	b.see(`button:disabled[title*="no http"]`, "script")
	b.see(`button:disabled[title^=ValueError]`, "broken")
	b.click("a", "Add a note")
	b.submit("Save", "note", "</textarea>"+planted)
	b.seeAsText(".note")
	b.click("a", "Edit note")
	b.seeAsText("dialog textarea")
	b.open(page + "?view=fields")
	b.seeAsText(".value pre")
	b.open(page + "?view=xcoms")
	b.seeAsText(".value h3")
	b.seeAsText(".value pre")

	b.open("/dags/marked/runs/first?task=group.shown")
	b.seeAsText("#panel .tail")
	b.open("/dags/marked/runs/first?task=start")
	b.see(`a.outward[href$="/dags/other/runs/started"]`, "Triggered DAG")
	s.awaitRows(`SELECT count(*) FROM attempt WHERE task_id = '' AND ended_at IS NOT NULL`, "1")
	b.open("/dags/marked/runs/first")
	b.seeAsText("#panel .tail")
	b.open("/dags/marked/runs/first" + queryOf(planted, "q", "task", "flip", "until"))
	b.seeAsText("#panel h2")
	b.fill("[name=q]", "not "+planted)
	b.seeAsText(".unfound")
}

func BenchmarkLogPage(bench *testing.B) {
	s := newSite(bench)
	s.putDAG("dags/loud.py", `
with DAG("loud", schedule=None):
    BashOperator(task_id="t", do_xcom_push=False, bash_command="seq -f 'merged batch %07.0f of the orders into the warehouse, with no error' 1000000")
`)
	s.serve("loud")
	s.ok("dags", "trigger", "loud", "--run-id", "r")
	s.awaitRows(`SELECT count(*) FROM attempt WHERE ended_at IS NOT NULL`, "1")
	b := s.browse()
	const log = "/dags/loud/runs/r/tasks/t"
	for _, page := range [][2]string{{"end", log}, {"start", log + "?after=0"}, {"search", log + "?q=BATCH+0500"}} {
		bench.Run(page[0], func(bench *testing.B) { b.timePage(bench, page[1], ".log .line", 1000) })
	}
}
