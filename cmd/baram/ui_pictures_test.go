//go:build integration

package main

import (
	"fmt"
	"net/url"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const pipelineDAG = `
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

with DAG("pipeline", schedule=None, doc_md="# Orders\nLoads **every** order."):
    with TaskGroup("extract") as extract:
        quick = BashOperator(task_id="quick", bash_command="true")

        @task(retries=1, retry_delay=timedelta(0))
        def held(ti=None):
            assert ti.try_number > 1
            until("go")

        quick >> held()
    load = BashOperator(task_id="load", bash_command="true", sla=timedelta(hours=2), doc_md="Merges on *order_id*.")
    extract >> Label("rows") >> load
    BashOperator(task_id="aside", bash_command="true")
`

func withID(id string) string { return `[id="` + id + `"]` }

func TestIntegrationUIFollowsARunInPictures(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/pipeline.py", pipelineDAG)
	s.serve("pipeline")
	b := s.browse()
	b.open("/dags/pipeline/gantt")
	b.see(".empty", "No runs yet")
	b.open("/dags/pipeline/durations")
	b.see(".empty", "No finished runs yet")

	b.open("/dags/pipeline/graph")
	b.awaitLive()
	b.see(".label", "rows")
	b.eval(`window.isSamePage = true`)
	s.ok("dags", "trigger", "pipeline")
	b.see(withID("task:extract.held")+".state-running", "")
	b.see(withID("task:aside")+".state-success", "")

	b.click(withID("group:extract"), "")
	b.seeNo(withID("task:extract.held"), "")
	b.see(withID("group:extract")+".state-running[aria-expanded=false]", "1/2 running")
	b.seeNo(".node[aria-current]", "")
	b.press(kb.ArrowRight + kb.Enter)
	b.see("#chosen #why", "extract.held")
	b.see("#chosen em", "order_id")
	b.see(withID("task:load")+"[aria-current]:focus", "")
	b.see(withID("task:aside")+":not(.lineage)", "")
	b.click("#chosen a", "Only its lineage")
	b.seeNo(withID("task:aside"), "")
	b.until(`window.isSamePage`)

	b.click(".tabs a", "Gantt")
	b.awaitLive()
	b.see(withID("row:extract.held:-1")+" rect.state-running", "Try 2")
	b.see(withID("row:extract.held:-1")+" rect.state-failed", "Try 1")
	b.see(withID("row:load:-1"), "due in")
	s.put("go", "")
	b.see(withID("row:load:-1")+".critical", "early")
	b.see("#summary", "in all")
	b.click("[name=critical]", "")
	b.until(`[...document.querySelectorAll(".gantt a")].map((a) => a.textContent).join() === "extract.quick,extract.held,load"`)

	b.click(".tabs a", "Durations")
	b.click(withID("series:extract.held")+" a", "")
	b.see(".trend h2", "extract.held")
	b.click(".trend a", "success")
	b.see(".gantt .chosen", "extract.held")

	b.open("/dags/pipeline/graph?task=load")
	b.click("#chosen a", "Code")
	b.see("[data-marked]", `load = BashOperator(task_id="load"`)
	b.see(".code .keyword", "with")
	b.click(".tabs a", "Docs")
	b.see(".markdown strong", "every")
	b.see(withID("doc:load")+" em", "order_id")

	// An edit shows at once, and a chosen run keeps the shape that it had.
	b.click(".tabs a", "Graph")
	b.awaitLive()
	s.putDAG("dags/pipeline.py", pipelineDAG+`    load >> BashOperator(task_id="added", bash_command="true")`)
	b.see(withID("task:added")+".state-none", "")
	b.fill("[name=run]", s.runs("pipeline")[0].ID)
	b.see(".tag", "earlier version")
	b.seeNo(withID("task:added"), "")
}

// layersDAG is a DAG of 500 tasks in 20 layers, with 950 edges.
const layersDAG = `
import random
from airflow.operators.empty import EmptyOperator

with DAG("layers", schedule=None):
    chance, before = random.Random(1), []
    for layer in range(20):
        tasks = [EmptyOperator(task_id=f"model_{layer}_{i}") for i in range(25)]
        for t in tasks if before else ():
            chance.sample(before, 2) >> t
        before = tasks
`

func serveLayers(t testing.TB) *browser {
	s := newSite(t)
	s.putDAG("dags/layers.py", layersDAG)
	s.serve("layers")
	return s.browse()
}

func TestIntegrationUIPansAndZoomsALargeGraph(t *testing.T) {
	t.Parallel()
	b := serveLayers(t)
	b.open("/dags/layers/graph")
	b.awaitLive()
	const (
		view   = `[canvas.scrollLeft, canvas.scrollTop, drawing.style.width].join()`
		fits   = `canvas.scrollWidth <= canvas.clientWidth && canvas.scrollHeight <= canvas.clientHeight`
		inView = `((n) => n.contains(document.elementFromPoint(n.getBoundingClientRect().x + 9, n.getBoundingClientRect().y + 9)))`
	)
	b.until(`document.querySelectorAll(".node").length === 500 && !(` + fits + `)`)
	b.press("0")
	b.until(fits)
	b.press("+++++++")
	b.fill("#find", "MODEL_19_24")
	b.see("#tools", "1 task found")
	b.until(inView + `(document.querySelector(".match"))`)

	// A drag that begins on a task pans, and does not choose it.
	coordinate := func(name string) float64 {
		return check(strconv.ParseFloat(b.eval(`document.querySelector(".match").getBoundingClientRect().`+name), 64))
	}
	x, y, left := coordinate("x")+9, coordinate("y")+9, b.eval(`canvas.scrollLeft`)
	b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(chromedp.MouseMoved, x+30, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, x+30, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.until(`Math.abs(canvas.scrollLeft + 30 - ` + left + `) < 2 && !location.search.includes("task=")`)

	before := b.eval(view)
	b.ok("dags", "trigger", "layers")
	b.until(`document.querySelectorAll(".node.state-success").length === 500`)
	if after := b.eval(view); after != before {
		t.Errorf("the view moved from %s to %s as the states changed", before, after)
	}
}

func BenchmarkGraphPage(bench *testing.B) {
	b := serveLayers(bench)
	b.ok("dags", "trigger", "layers")
	b.awaitRun("layers", "success")
	b.timePage(bench, "/dags/layers/graph", ".node.state-success", 500)
}

func TestIntegrationUIAsksWhatIf(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/sales.py", `
with DAG("sales", schedule="@daily", start_date=datetime(2024, 1, 1), is_paused_upon_creation=True):
    BashOperator(task_id="copy", bash_command="true") >> BashOperator(task_id="load", bash_command="true", sla=timedelta(hours=1))
`)
	s.serve("sales")
	b := s.browse()
	b.open("/dags/sales/what-if?from=2024-05-01")
	b.awaitLive()
	b.see("#outcome", "7 runs would succeed")

	b.fill("#add-duration [name=value]", "90m")
	b.click("#add-duration button", "Add")
	b.see("#misses tr", "2024-05-02 01:00:00")
	b.click(".change a", "")
	b.seeNo("#misses", "")

	b.fill("#add-fail [name=when]", "3")
	b.click("#add-fail button", "Add")
	b.see("#outcome", "6 runs would succeed, 1 run would fail")
	b.see("#alerts", "run failed")
	b.click(".cells .changed.state-upstream_failed", "")
	b.see("#explained", "copy")

	b.fill("#add-set [name=value]", "true")
	b.click("#add-set button", "Add")
	b.see("#outcome", "2 runs would succeed, 1 run would fail, 4 runs would stay blocked")
	b.see("#blocked", "depends_on_past")

	b.allow("status of 400")
	b.fill("#add-set [name=value]", "perhaps")
	b.click("#add-set button", "Add")
	b.see("[data-problem]", "write true or false")
	b.click(`.change a[aria-label*="perhaps"]`, "")
	b.see("#outcome", "6 runs would succeed")
	b.open("/dags/sales/what-if?runs=100000")
	b.see("[data-problem]", "from 1 to 60")
	if runs := s.runs("sales"); len(runs) > 0 {
		t.Errorf("the what-ifs made the runs %v", runs)
	}
}

func TestIntegrationUIPicturesShowMarkupAsText(t *testing.T) {
	t.Parallel()
	// Each field has a tag of its own, and is short enough not to be clipped.
	markup := func(field string) string { return `"'><img src=x id=` + field + `>&lt;` }
	s := newSite(t)
	s.putDAG("dags/<img src=x id=file>.py", `
from airflow import Dataset
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

# </div></title></svg><script>alert("code")</script>
def markup(field):
    return "\"'><img src=x id=" + field + ">&lt;"

def doc(field):
    return markup(field) + "\n\n<script>alert(1)</script>\n\n[a](javascript:alert(1)) ![b](x.png)"

class Odd(BashOperator):
    custom_operator_name = markup("operator")
    ui_color = markup("color")

with DAG("odd", schedule=None, doc_md=doc("doc")):
    with TaskGroup("g", group_display_name=markup("group"), tooltip="</title>" + markup("tooltip"), ui_color="url(x.svg#a)"):
        first = Odd(task_id="정산", task_display_name=markup("name"), doc_md=doc("taskdoc"), bash_command="true", outlets=[Dataset(markup("asset"))])

    @task(map_index_template=markup("index"))
    def fails(n):
        raise ValueError(markup("error"))

    first >> Label(markup("label")) >> fails.expand(n=[1])
`)
	s.serve("odd")
	s.ok("dags", "trigger", "odd")
	s.awaitRun("odd", "failed")
	b := s.browse()
	b.allow("status of 400")
	asked := url.QueryEscape(markup("query"))
	for path, shown := range map[string][]string{
		"graph?task=" + url.QueryEscape("g.정산"):                          {"group", "tooltip", "name", "operator", "label", "taskdoc"},
		"graph?task=fails&groups=folded&q=" + asked + "&except=" + asked: {"group", "error"},
		"gantt?task=" + asked:                                            {"name", "index"},
		"durations?task=" + url.QueryEscape("g.정산"):                      {"name"},
		"docs":                               {"doc", "taskdoc", "name", "operator"},
		"what-if?fail=fails&in=1&task=fails": {"name"},
		"what-if?fail=" + asked + "&set=" + asked: {},
		"code": {},
	} {
		b.open("/dags/odd/" + path)
		for _, field := range shown {
			b.see("main", fmt.Sprintf("<img src=x id=%s>", field))
		}
		if made := b.eval(`document.querySelector("main :is(img, script, [href^=javascript], [fill*=url], [fill*=img])")?.outerHTML`); made != "undefined" {
			t.Errorf("%s has %s", path, made)
		}
	}
	b.open("/dags/odd/code")
	b.see(".code .comment", `</div></title></svg><script>alert("code")</script>`)
	b.see(".listing code", "<img src=x id=file>.py")
	b.open("/dags/odd/what-if?set=pool=" + asked)
	b.see(".change", markup("query"))
}
