package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const noPeriodicReloads = "BARAM_RELOAD_INTERVAL=24h"

func emptyDAG(id string) string { return fmt.Sprintf("d = DAG(%s, schedule=None)\n", id) }

func (s *site) awaitImportError(text string, present bool) {
	s.Helper()
	s.await(fmt.Sprintf("the import error %q: %t", text, present), func() bool {
		return strings.Contains(baram(s, s.env, "dags", "list-import-errors").stdout, text) == present
	})
}

func TestEditsTakeEffect(t *testing.T) {
	t.Parallel()
	s := newSite(t, noPeriodicReloads)
	s.put("dags/lib/names.py", `NAME = "aa"`)
	s.put("plugins/suffix.py", `SUFFIX = "1"`)
	s.put("dags/prefix.txt", `x`)
	s.putDAG("dags/d.py", `
from lib.names import NAME
from suffix import SUFFIX
PREFIX = open(os.path.dirname(__file__) + "/prefix.txt").read()
`+emptyDAG("PREFIX + NAME + SUFFIX"))
	s.serve("xaa1")

	s.put("dags/lib/names.py", `NAME = "bb"`) // the same size, and perhaps the same second
	s.awaitListed("xbb1", true)
	s.awaitListed("xaa1", false)
	s.put("plugins/suffix.py", `SUFFIX = "2"`)
	s.awaitListed("xbb2", true)
	s.put("dags/prefix.txt", `y`)
	s.awaitListed("ybb2", true)

	s.put("dags/lib/names.py", "NAME = (")
	s.awaitImportError("names.py:1", true)
	if out := baram(t, s.env, "dags", "trigger", "ybb2"); out.status != 1 || !strings.Contains(out.stderr, "not loaded") {
		t.Errorf("a trigger of a DAG that does not load: %+v", out)
	}
	s.put("dags/lib/names.py", "from lib.later import NAME")
	s.awaitImportError("lib.later", true)
	s.put("dags/lib/later.py", `NAME = "cc"`)
	s.awaitListed("ycc2", true)
	s.ok("dags", "list-import-errors")

	s.put("dags/.airflowignore", "d.py")
	s.awaitListed("ycc2", false)
}

func TestBadFilesHarmNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, noPeriodicReloads, "BARAM_IMPORT_TIMEOUT=0")
	for i := range 4 {
		s.putDAG(fmt.Sprintf("dags/stuck%d.py", i), `mark("stuck pid", os.getpid()); until("never")`)
	}
	s.serve()
	s.await("the stuck loads", func() bool { return len(s.markedPIDs()) == 4 })
	s.putDAG("dags/good.py", emptyDAG(`"good"`))
	s.awaitListed("good", true)

	s.putDAG("dags/stuck0.py", emptyDAG(`"mended"`))
	s.awaitListed("mended", true)
	s.stop(syscall.SIGTERM)
	s.awaitGone(s.markedPIDs()...)
}

func TestDuplicateKeepsTheFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, noPeriodicReloads)
	s.putDAG("dags/z.py", emptyDAG(`"same"`))
	s.serve("same")
	s.putDAG("dags/a.py", emptyDAG(`"same"`))
	s.awaitImportError(`duplicate DAG id "same"`, true)

	s.stop(syscall.SIGTERM)
	s.putDAG("dags/other.py", emptyDAG(`"other"`))
	s.serve("other")
	if out := s.ok("dags", "list").stdout; !strings.Contains(out, "z.py") {
		t.Errorf("the duplicate took over at a restart:\n%s", out)
	}

	if err := os.Remove(s.path("dags/z.py")); err != nil {
		t.Fatal(err)
	}
	s.awaitImportError("duplicate", false)
	s.awaitListed("same", true)
}

func TestOutsideStateIsPickedUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_RELOAD_INTERVAL=100ms", "BARAM_RELOAD_BUDGET=0.5")
	s.putDAG("dags/d.py", "from airflow.models import Variable\n"+emptyDAG(`Variable.get("name")`))
	s.serve()
	s.awaitImportError("name", true)
	s.ok("variables", "set", "name", "one")
	s.awaitListed("one", true)
	s.ok("variables", "set", "name", "two")
	s.awaitListed("two", true)
}

func TestFolderSwappedBySymlink(t *testing.T) {
	t.Parallel()
	s := newSite(t, noPeriodicReloads)
	release := func(name string) {
		s.put(name+"/word.py", fmt.Sprintf("WORD = %q", name))
		s.putDAG(name+"/only_"+name+".py", emptyDAG(fmt.Sprintf("%q", name)))
		s.putDAG(name+"/d.py", `
with DAG("d", schedule=None):
    from word import WORD

    @task
    def first():
        mark("first", WORD)
        until("go")

    first() >> BashOperator(task_id="second", bash_command=f"echo second {WORD} >> $SITE/marks")
`)
		if err := errors.Join(os.Symlink(name, s.path("link")), os.Rename(s.path("link"), s.path("dags"))); err != nil {
			t.Fatal(err)
		}
	}
	release("v1")
	s.serve("d", "v1")
	s.ok("dags", "trigger", "d")
	s.awaitMark("first v1")

	release("v2")
	if err := os.RemoveAll(s.path("v1")); err != nil {
		t.Fatal(err)
	}
	s.awaitListed("v2", true)
	s.awaitListed("v1", false)
	s.put("go", "")
	s.awaitRun("d", "success")
	s.awaitMark("second v2")
}

func TestRunSurvivesItsFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, noPeriodicReloads)
	s.putDAG("dags/d.py", twoSteps)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("first")
	if err := os.Remove(s.path("dags/d.py")); err != nil {
		t.Fatal(err)
	}
	s.put("go", "") // before the loader has noticed, most likely
	s.awaitRun("d", "not loaded")

	s.putDAG("dags/renamed.py", strings.ReplaceAll(twoSteps, "second", "third"))
	s.awaitRun("d", "success")
	s.wantTasks("first success 1\nsecond removed 0\nthird success 1")
}

func TestMovingPartsMakeNoNewVersion(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_RELOAD_INTERVAL=100ms", "BARAM_RELOAD_BUDGET=0.5")
	s.putDAG("dags/d.py", `
mark("load")
with DAG("d", schedule=timedelta(seconds=1), start_date=datetime.utcnow(), catchup=True, doc_md=repr(object()),
         params={"at": str(time.time())}):
    for name in {"a", "b", "c"}:
        BashOperator(task_id=name, bash_command="true")
`)
	s.serve("d")
	s.await("two runs", func() bool {
		return s.query(`SELECT CAST(count(*) >= 6 AS INTEGER) FROM task_instance WHERE state = 'success'`) == "1"
	})
	if versions := s.query(`SELECT count(*) FROM dag_version`); versions != "1" {
		t.Errorf("%s versions", versions)
	}
}
