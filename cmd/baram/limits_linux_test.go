package main

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var slowLimits = flag.Bool("slow-limits", false, "also try the limits that take seconds to reach")

// capped runs the binary so that each of its processes is killed past 1 GB of data or a minute of CPU.
const capped = `ulimit -d 1000000 && ulimit -t 60 && exec "$0" "$@"`

// cappedSite has its servers and commands run under the caps.
type cappedSite struct{ *site }

func newCappedSite(t *testing.T, env ...string) cappedSite {
	s := newSite(t, env...)
	s.wrapper = []string{"sh", "-c", capped}
	return cappedSite{s}
}

// newSlowSite skips the test, except in make limits.
func newSlowSite(t *testing.T, env ...string) cappedSite {
	if !*slowLimits {
		t.Skip("run make limits")
	}
	return newCappedSite(t, env...)
}

func (s cappedSite) run(args ...string) (said string, status int) {
	cmd := exec.CommandContext(s.Context(), "sh", append([]string{"-c", capped, binary}, args...)...)
	cmd.Env = s.env
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// refuses wants a command to fail, and to say each of the parts between " ... ".
func (s cappedSite) refuses(want string, args ...string) {
	s.Helper()
	if said, status := s.run(args...); status != 1 && status != 2 || !saysAll(said, want) {
		s.Errorf("baram %.200s: status %d, %.600s\nwant %q", strings.Join(args, " "), status, said, want)
	}
}

func saysAll(said, want string) bool {
	for part := range strings.SplitSeq(want, " ... ") {
		if !strings.Contains(said, part) {
			return false
		}
	}
	return !strings.Contains(said, "goroutine ")
}

// putSparse makes a file of NULs that takes no disk.
func (s cappedSite) putSparse(name string, size int64) {
	s.put(name, "")
	if err := os.Truncate(s.path(name), size); err != nil {
		s.Fatal(err)
	}
}

// zipBomb has 2 GB of modules in 2 MB.
func zipBomb(t *testing.T) string {
	var one, all bytes.Buffer
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	archive := zip.NewWriter(&one)
	member, err := archive.Create("m.py")
	must(err)
	_, _ = member.Write(bytes.Repeat([]byte("\n"), 2<<20))
	must(archive.Close())
	packed, err := zip.NewReader(bytes.NewReader(one.Bytes()), int64(one.Len()))
	must(err)
	archive = zip.NewWriter(&all)
	for i := range 1000 {
		packed.File[0].Name = fmt.Sprintf("m%d.py", i)
		must(archive.Copy(packed.File[0]))
	}
	must(archive.Close())
	return all.String()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

const limitsPrelude = `
import functools, itertools
from airflow.datasets import Dataset
from airflow.models import Param, Variable
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth - 1), [])

def tasks(names):
    return [EmptyOperator(task_id=f"t{name}") for name in names]

def groups(depth):
    group = None
    for n in range(depth):
        group = TaskGroup(f"g{n}", prefix_group_id=False, parent_group=group)
    EmptyOperator(task_id="t", task_group=group)

def everyone(left, right):
    children = tasks(range(right))
    for parent in tasks(range(-left, 0)):
        parent >> children
`

// hugeDAGs are what is in the block of a DAG, and what is said of it.
var hugeDAGs = []struct {
	name, body, want string
	slow             bool
}{
	{"groups", `groups(10**6)`, "deeper than the limit of 100 ... side by side", false},
	{"id", `tasks(["x" * 250])`, "the limit is 250", false},
	{"group_name", `TaskGroup("x" * 201)`, "the limit is 200", false},
	{"condition", `with DAG("c", schedule=functools.reduce(lambda c, b: (c | b) & b, [Dataset("b")] * 5000)): pass`, "recursion limit ... Flatten it", false},
	{"definition", `dag.doc_md = "x" * (65 << 20)`, "limit of 64 MiB ... Split the file", false},
	{"default", `dag.params["p"] = nested(10**5)`, "recursion limit ... Flatten it", false},
	{"schema", `Param(1, const=nested(100)).resolve()`, "deeper than the limit of 64 ... flatten it", false},
	{"tasks", `tasks(itertools.count())`, "limit of 50,000 tasks and groups ... expand()", true},
	{"edges", `everyone(10_000, 10_000)`, "limit of 1,000,000 dependencies ... EmptyOperator between", true},
}

const goodDAGs = limitsPrelude + `
with DAG("deep", schedule=None):
    groups(100)

doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)} | {"d60": {}}
with DAG("good", schedule="* * * * *", start_date=datetime(2000, 1, 1), end_date=datetime(2020, 1, 1), catchup=False, params={
    "number": Param(1, minimum=0),
    "words": Param([], items={"pattern": "^(a+)+$"}),
    "references": Param([], items={"$ref": "#/$defs/d0"}, **{"$defs": doubling}),
}):
    EmptyOperator(task_id="t")

with DAG("never", schedule="0 0 30 2 *", start_date=datetime(2000, 1, 1)):
    EmptyOperator(task_id="t")

with DAG("greedy", schedule=None):
    def step(name, work):
        task(task_id=name)(lambda ti=None: work(ti))()

    step("inside", lambda ti: (ti.xcom_push("k" * 512, nested(64)), Variable.set("k" * 250, "v"), print("x" * (1 << 20))))
    step("result", lambda ti: "x" * (65 << 20))
    step("variable", lambda ti: Variable.set("k", "x" * (65 << 20)))
    step("deep", lambda ti: nested(10**5))
    step("xcom_key", lambda ti: ti.xcom_push("k" * 10**6, 1))
    step("variable_key", lambda ti: Variable.set("k" * 10**6, "v"))
    task(task_id="mapped")(lambda a, b, c: None).expand(a=list(range(1000)), b=list(range(1000)), c=list(range(1000)))
`

func TestLimitsLeaveTheServerWorking(t *testing.T) {
	t.Parallel()
	s := newCappedSite(t)
	s.putDAG("dags/good.py", goodDAGs)
	s.putSparse("dags/source.py", 4<<30)
	s.put("dags/bomb.zip", zipBomb(t))
	s.putSparse("dags/sub/.airflowignore", 4<<30)
	wanted := map[string]string{
		"source.py": "4096 MiB of source, and the limit is 32 MiB ... Split it", "bomb.zip": "2000 MiB of source, and the limit is 32 MiB",
		".airflowignore": "limit of 1 MiB ... name folders",
	}
	for _, huge := range hugeDAGs {
		if *slowLimits || !huge.slow {
			s.putDAG("dags/"+huge.name+".py", limitsPrelude+"with DAG('huge', schedule=None) as dag:\n    "+huge.body)
			wanted[huge.name+".py"] = huge.want
		}
	}
	s.serve("good", "deep", "never", "greedy")
	for file, want := range wanted {
		s.awaitSaid("/" + file + ":")
		_, said, _ := strings.Cut(s.said(), "/"+file+":")
		if said, _, _ = strings.Cut(said, "\n"); !saysAll(said, want) {
			t.Errorf("of %s it said %.600q; want %q", file, said, want)
		}
	}

	s.wantTasksRefused()
	s.wantCommandsRefused()
	s.wantImportsRefused()
	s.wantRequestsRefused()

	if got := s.query(`SELECT dag_id FROM run UNION ALL SELECT length(name) || '' FROM secret`); got != "greedy\n250" {
		t.Errorf("the refusals left runs or secrets:\n%s", got)
	}
	s.ok("dags", "trigger", "good", "--logical-date", "2010-01-01", "--run-id", strings.Repeat("r", 250), "--conf", `{"number": 1e999, "a": `+nested(63)+`}`)
	s.awaitRun("good", "success")
	s.ok("dags", "trigger", "deep")
	s.awaitRun("deep", "success")
	if status := s.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("the server exited with status %d", status)
	}
}

func (s cappedSite) wantTasksRefused() {
	s.ok("dags", "trigger", "greedy", "--run-id", "r")
	s.awaitRun("greedy", "failed")
	for task, want := range map[string]string{
		"inside":       "success",
		"result":       "the limit is 64 MiB ... object store",
		"variable":     "the limit is 64 MiB ... object store",
		"deep":         "nested too deeply",
		"xcom_key":     "limit of 512 characters ... its value",
		"variable_key": "limit of 250 characters ... value",
		"mapped":       "the limit is 100000 ... max_map_length",
	} {
		if got := s.query(`SELECT state || ' ' || error FROM task_instance WHERE task_id = '` + task + `'`); !saysAll(got, want) {
			s.Errorf("task %s: %.600s\nwant %q", task, got, want)
		}
	}
}

func (s cappedSite) wantCommandsRefused() {
	trigger := func(conf string) []string { return []string{"dags", "trigger", "good", "--conf", conf} }
	long := strings.Repeat("x", 100_000)
	s.refuses("deeper than the limit of 64 ... flatten it", trigger(`{"a": `+nested(64)+`}`)...)
	s.refuses("deeper than the limit of 64 ... flatten it", trigger(`{"a": `+nested(50_000)+`}`)...)
	s.refuses("exponent of 999 ... as text", trigger(`{"number": 1e9999999}`)...)
	s.refuses("10000 digits ... as text", trigger(`{"number": `+strings.Repeat("9", 10_001)+`}`)...)
	s.refuses("does not match", trigger(`{"words": ["`+strings.Repeat("a", 50)+`!"]}`)...)
	s.refuses("limit of 1s ... simplify", trigger(`{"references": [1]}`)...)
	s.refuses("limit of 1s ... simplify", trigger(`{"words": [`+strings.Repeat(`"`+strings.Repeat("a", 50)+`!",`, 2000)+`""]}`)...)
	s.refuses(`"`+long[:250]+`" cannot ... up to 250`, "dags", "trigger", "good", "--run-id", long)
	s.refuses("the limit is 1000\n", "dags", "note", "greedy", "r", long)
	s.refuses("from 1 to 1000\n", "dags", "next-execution", "good", "-n", "1000000000")
	s.refuses("more than 100000 runs ... split it", "backfill", "create", "--dag-id", "good", "--from-date", "2000-01-01", "--to-date", "2020-01-01")
	s.refuses("1 to 1000\n", "backfill", "create", "--dag-id", "good", "--from-date", "2000-01-01", "--to-date", "2000-01-01", "--max-active-runs", "1001")
	s.refuses("more than 20000 runs ... shorten it", "simulate", s.path("dags/good.py"), "--dag", "good", "--from", "2000-01-01", "--to", "2020-01-01")
	s.refuses("repeat count", "tasks", "clear", "greedy", "--yes", "-t", "((a{1000}){1000}){1000}")
	s.refuses("1 to 250", "connections", "add", long, "--conn-type", "generic")
	s.refuses("limit of 250", "variables", "set", long, "v")
	s.refuses("from 0 to 10000,", "audit", "--limit", "10001")
	s.refuses("at most 1000 alerts", append([]string{"alerts", "resend"}, slices.Repeat([]string{"1"}, 1001)...)...)
	s.refuses("1 to 256 characters", "users", "create", "-r", "viewer", "--use-random-password", "-u", long)
	s.refuses("at most 512 bytes", "users", "create", "-r", "viewer", "--use-random-password", "-u", "u", "-e", long)
	s.refuses("at most 200 bytes", "tokens", "create", "-u", "admin", "--label", long)
}

func (s cappedSite) wantImportsRefused() {
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for n := 1; n < 50; n++ {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", n, n-1)
	}
	s.putSparse("huge.json", 4<<30)
	s.put("aliases.yaml", aliases.String())
	s.put("deep.json", `{"first": 1, "a": `+nested(1_000_000)+`}`)
	s.put("deep.yaml", "first: 1\na: "+nested(64))
	s.put("deeper.yaml", "first: 1\na: "+nested(1_000_000))
	for file, want := range map[string]string{
		"huge.json": "limit of 16 MiB ... split it", "aliases.yaml": "aliases ... limit of 16 MiB",
		"deep.json": "limit of 64 ... flatten", "deep.yaml": "limit of 64 ... flatten", "deeper.yaml": "limit of 64 ... flatten",
	} {
		s.refuses(want, "variables", "import", s.path(file))
	}
}

// newOperator makes an admin, and returns how to make a request as that user. The answer is the status and the body.
func (s cappedSite) newOperator() (ask func(method, path, body string) string) {
	s.ok("users", "create", "-u", "operator", "-r", "Admin", "-p", "the right password")
	token := strings.TrimSpace(s.ok("tokens", "create", "-u", "operator").stdout)
	return func(method, path, body string) string {
		status, reply := s.request("Bearer "+token, method, path, body)
		return fmt.Sprintf("%d %s", status, reply)
	}
}

func (s cappedSite) wantRequestsRefused() {
	ask := s.newOperator()
	text := func(length int) string { return `"` + strings.Repeat("x", length) + `"` }
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for _, c := range []struct{ method, path, body, want string }{
		{"POST", "/api/v2/variables", strings.Repeat(" ", 8<<20+1), "413 ... 8388608 bytes"},
		{"POST", "/auth/token", strings.Repeat(" ", 16<<10+1), "413 ... 16384 bytes"},
		{"POST", "/api/v2/variables", nested(1_000_000), "422 ... 64 deep"},
		{"GET", "/api/v2/dags?dag_id_pattern=" + strings.Repeat("%25", 11_000), "", "414 ... 32768 bytes"},
		{"GET", "/api/v2/dags?dag_id_pattern=" + strings.Repeat("x", 80_000), "", "431"},
		{"GET", "/api/v2/dags?limit=1000000000", "", "200"},
		{"GET", "/api/v2/dags?" + strings.Repeat("order_by=dag_id&", 1000), "", "400 ... at most 10 fields"},
		{"PATCH", "/api/v2/variables", `{"actions": ` + many(`{"action": "delete", "entities": []}`, 10_000) + `}`, `422 ... = 100"`},
		{"PATCH", "/api/v2/variables", `{"actions": [{"action": "delete", "entities": ` + many(`"k"`, 100_000) + `}]}`, `422 ... = 1000"`},
		{"GET", "/api/baram/sla/misses?offset=1000000000", "", "400 ... at most 100000;"},
		{"GET", "/api/baram/events?" + strings.Repeat("dag_id=good&", 101), "", `422 ... = 100"`},
		{"POST", "/api/v2/connections", `{"conn_type": "generic", "connection_id": ` + text(201) + `}`, `422 ... = 200"`},
		{"POST", "/api/v2/pools", `{"slots": 1, "name": ` + text(257) + `}`, `422 ... = 256"`},
		{"POST", "/api/baram/silences", `{"until": "2200-01-01T00:00:00Z", "dags": ` + text(251) + `}`, `422 ... = 250"`},
		{"POST", "/api/baram/silences", `{"until": "2200-01-01T00:00:00Z", "dags": "*", "reason": ` + text(1001) + `}`, `422 ... = 1000"`},
		{"POST", "/api/baram/users", `{"username": "u", "role": "viewer", "password": ` + text(1025) + `}`, "at most 1024 bytes"},
		{"POST", "/api/baram/users", `{"username": "u", "role": "viewer", "dags": ` + many(`"a*"`, 101) + `}`, "the 100 allowed"},
		{"POST", "/api/baram/users", `{"username": "u", "role": "viewer", "dags": [` + text(251) + `]}`, "at most 250 characters ... shorten"},
	} {
		if got := ask(c.method, c.path, c.body); !saysAll(got, c.want) {
			s.Errorf("%s %.80s: %.600s\nwant %q", c.method, c.path, got, c.want)
		}
	}
	for tries := 0; !strings.HasPrefix(ask("POST", "/auth/token", `{"username": "operator", "password": "mistyped"}`), "429"); tries++ {
		if tries > 10 {
			s.Fatal("wrong passwords are not throttled")
		}
	}
}

func TestLimitsOfSettings(t *testing.T) {
	t.Parallel()
	doubling, sections := "[core]\nk0 = x\n", "[DEFAULT]\na = 1\n"
	for n := 1; n <= 10; n++ {
		doubling += fmt.Sprintf("k%d = %s\n", n, strings.Repeat(fmt.Sprintf("%%(k%d)s", n-1), 100))
	}
	for n := range 1001 {
		sections += fmt.Sprintf("[s%d]\n", n)
	}
	for _, c := range []struct{ file, text, want string }{
		{"home/baram.toml", "", "limit of 4 MiB"},
		{"home/baram.toml", "a = " + nested(100_000), "limit of 64"},
		{"home/baram.toml", strings.Repeat("a.", 100_000) + "a = 1", "limit of 64"},
		{"airflow.cfg", "", "limit of 4 MiB"},
		{"airflow.cfg", doubling, "limit of 4 MiB ... references that multiply"},
		{"airflow.cfg", sections, "limit of 1000 sections"},
		{"airflow.cfg", "[core]\nparallelism = $LOOP\n" + strings.Repeat(" x\n", 500_000), "core.parallelism is"},
	} {
		s := newCappedSite(t, "LOOP="+strings.Repeat("$LOOP", 1000))
		s.env = append(s.env, "AIRFLOW_HOME="+s.dir)
		if s.put(c.file, c.text); c.text == "" {
			s.putSparse(c.file, 4<<30)
		}
		s.refuses(c.want, "pools", "list")
	}
}

// Each file has a server of its own, since all of them together take more than the cap on memory.
func TestLimitsCanBeReached(t *testing.T) {
	for id, file := range map[string]string{
		"tasks":  limitsPrelude + "with DAG('tasks', schedule=None):\n    tasks(range(50_000))",
		"edges":  limitsPrelude + "with DAG('edges', schedule=None):\n    everyone(1000, 1000)",
		"d9999":  limitsPrelude + "for n in range(10_000):\n    with DAG(f'd{n}', schedule=None): tasks([0])",
		"source": strings.Repeat("#"+strings.Repeat("x", 1022)+"\n", 32<<10-1) + emptyDAG(`"source"`),
	} {
		t.Run(id, func(t *testing.T) {
			s := newSlowSite(t, "BARAM_IMPORT_TIMEOUT=0")
			s.putDAG("dags/large.py", file)
			s.serve()
			s.await("it to be loaded", func() bool { return s.query(`SELECT dag_id FROM dag WHERE dag_id = '`+id+`'`) == id })
			s.ok("dags", "trigger", id)
			s.awaitRun(id, "success")
		})
	}
}

func TestLimitsAllowTheLongestChainToLoad(t *testing.T) {
	s := newSlowSite(t)
	s.putDAG("dags/chain.py", limitsPrelude+"with DAG('chain', schedule=None):\n    functools.reduce(lambda a, b: a >> b, tasks(range(50_000)))")
	s.serve("chain")
}
