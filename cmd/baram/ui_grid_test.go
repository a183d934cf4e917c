//go:build integration

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// cell is the selector of a task's cell in the grid, in the run at that place, from 1.
func cell(query string, run int) string {
	return fmt.Sprintf(`.task[data-query=%q] > i:nth-of-type(%d)`, query, run)
}

// seeRow waits for a row of the grid to have these states.
func (b *browser) seeRow(query string, states ...string) {
	b.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll('.task[data-query=%q] > i')].map((e) => e.ariaLabel).join() === %q`, query, strings.Join(states, ",")))
}

func TestIntegrationUIClearsABlockedRunsCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/sales.py", `
with DAG("sales", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 3)):
    @task(depends_on_past=True)
    def load(ds=None):
        if not os.path.exists(os.environ["SITE"] + "/mended"):
            raise TimeoutError("the table is locked")
        mark(ds)
    load() >> BashOperator(task_id="report", bash_command="true")

with DAG("pooled", schedule="@once", start_date=datetime(2021, 3, 1)):
    BashOperator(task_id="wide", bash_command="true", pool="absent", pool_slots=3)
`)
	s.serve("sales", "pooled")
	b := s.browse()
	b.open("/dags/sales")
	b.seeRow("task=load", "failed", "no status", "no status")
	b.until(`document.querySelectorAll(".run.state-blocked").length === 2`)

	b.click(cell("task=report", 3), "")
	b.see("#panel h2", "report") // the DAG's own panel has the same link, in another place
	b.see("#why", "depends_on_past")
	b.click("#why .root a", "load failed: TimeoutError: the table is locked")
	b.see(cell("task=load", 1)+"#chosen", "")
	b.see("#panel .tail", "Traceback")

	b.click(cell("task=load", 3), "")
	b.see("#why", "waits behind 1 earlier run")
	b.click("#why .fix a", "Clear load")
	b.see("dialog", "2 tasks in 1 run")
	b.click("dialog label", "Downstream")
	b.see("dialog", "1 task in 1 run")
	b.click("dialog label", "Downstream")
	b.see("dialog td", "report")
	if s.marks() != "" || s.query(`SELECT count(*) FROM run WHERE state = 'failed'`) != "1" {
		t.Fatal("a preview changed something")
	}
	s.put("mended", "")
	b.click("dialog button", "Clear 2 tasks")
	b.seeRow("task=report", "success", "success", "success")
	b.see(cell("task=load", 3)+"#chosen", "")
	b.seeNo("#why", "")
	if want := "2021-03-01\n2021-03-02\n2021-03-03\n"; s.marks() != want {
		t.Errorf("marks:\n%s", s.marks())
	}

	b.click("#panel a", "Mark failed")
	b.submit("Mark as failed", "note", "The figures are wrong")
	b.seeRow("task=load", "success", "success", "failed")
	b.see("#panel .note", "The figures are wrong")

	b.open("/dags/pooled")
	b.click("#why button", "Give absent 3 slots")
	b.click("dialog button", "Give absent 3 slots")
	b.seeRow("task=wide", "success")
}

func TestIntegrationUIFoldsAndPagesTheGrid(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/days.py", `
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

with DAG("days", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 25)):
    last = EmptyOperator(task_id="last")
    with TaskGroup("outer") as outer:
        with TaskGroup("inner"):
            EmptyOperator(task_id="deep")
    outer >> last

with DAG("tall", schedule="@once", start_date=datetime(2021, 3, 1)):
    for n in range(150):
        EmptyOperator(task_id=f"t{n}")

with DAG("mapped", schedule="@once", start_date=datetime(2021, 3, 1)):
    with TaskGroup("all"):
        task(lambda n: 1 / n, task_id="divide").expand(n=[1, 0])
`)
	s.serve("days", "tall", "mapped")
	s.awaitRows(`SELECT count(*) FROM run WHERE ended_at IS NOT NULL`, "27")
	b := s.browse()
	seeDays := func(first, last int) {
		t.Helper()
		b.until(fmt.Sprintf(`((all) => all.length === %d && all[0].title.startsWith("2021-03-%02d") && all[all.length - 1].title.startsWith("2021-03-%02d"))(document.querySelectorAll(".run"))`,
			last-first+1, first, last))
	}
	seeNames := func(names string) {
		t.Helper()
		b.until(`[...document.querySelectorAll(".name .clip")].map((e) => e.textContent).join(" ") === ` + asJSON(names))
	}

	b.open("/dags/days?runs=10")
	seeDays(16, 25)
	seeNames("outer inner deep last")
	b.click("a", "Older")
	seeDays(6, 15)
	b.click(cell("task=last", 1), "")
	b.see("#panel", "scheduled__2021-03-06")
	seeDays(6, 15)
	b.press("[")
	seeDays(1, 10)
	b.press("]")
	seeDays(11, 20)
	b.click("a", "Latest")
	seeDays(16, 25)
	b.fill("[name=date]", "2021-03-12")
	seeDays(3, 12)
	b.open("/dags/days/grid?dag_run_id=scheduled__2021-03-02T00:00:00%2B00:00&task_id=last")
	b.see(cell("task=last", 2)+"#chosen", "")
	b.open("/dags/days/runs/scheduled__2021-03-08T00:00:00+00:00?runs=10")
	seeDays(4, 13)

	b.press(kb.ArrowLeft + kb.ArrowDown + kb.ArrowDown)
	b.see("#panel h2", "outer.inner")
	b.see("#panel", "scheduled__2021-03-07")
	b.press(" ")
	seeNames("outer inner last")
	b.press(kb.Escape)
	b.see("#panel", "10 runs shown")
	b.click("a", "Fold groups")
	seeNames("outer last")
	b.fill("[name=q]", "DEEP")
	seeNames("outer inner deep")

	b.open("/dags/mapped")
	b.seeRow("group=all", "failed")
	b.click(`[data-query="task=all.divide"] .toggle`, "")
	b.seeRow("map=0&task=all.divide", "success")
	b.click(cell("task=all.divide", 1), "")
	b.click(".instances li:first-child a", "all.divide[1]")
	b.see(cell("map=1&task=all.divide", 1)+"#chosen", "")
	b.click("#chosen", "")
	b.press(kb.Enter)
	b.see(".log .error", "ZeroDivisionError")

	// Rows far down are made as they come into view, and a change leaves the view where it is.
	b.open("/dags/tall")
	b.awaitLive()
	b.eval(`document.querySelector(".cells").scrollTop = 1e6`)
	b.seeRow("task=t149", "success")
	s.ok("dags", "trigger", "tall")
	b.seeRow("task=t149", "success", "success")
	b.click(cell("task=t148", 2), "")
	b.see("#panel h2", "t148")
	b.press(kb.ArrowUp)
	b.see("#panel h2", "t147")

	b.allow("status of 404")
	b.open("/dags/days/runs/none")
	b.see("#panel", "No such run")
	seeDays(1, 25)
}

func BenchmarkGridPage(bench *testing.B) {
	s := newSite(bench)
	s.putDAG("dags/large.py", `
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

with DAG("large", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 4, 19)):
    for group in range(20):
        with TaskGroup(f"source_{group:02}"):
            for table in range(25):
                EmptyOperator(task_id=f"load_table_{table:02}")
`)
	s.serve("large")
	s.awaitRows(`SELECT count(*) FROM run WHERE state = 'success'`, "50")
	s.exec(`UPDATE task_instance SET state = iif(random() % 2, 'failed', 'skipped') WHERE random() % 10 = 0`)
	b := s.browse()
	const run = "/dags/large/runs/scheduled__2021-04-19T00:00:00+00:00?runs=50"
	for _, page := range [][2]string{{"dag", "/dags/large?runs=50"}, {"run", run}, {"cell", run + "&task=source_19.load_table_24"}} {
		bench.Run(page[0], func(bench *testing.B) { b.timePage(bench, page[1], `[data-query^="task="]`, 500) })
	}
}
