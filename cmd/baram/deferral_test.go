package main

import (
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/tasklog"
)

// waiters has a task that defers to any of the file's triggers, which find it by its generated module name.
const waiters = `
import asyncio
from airflow.models import BaseOperator, Variable
from airflow.triggers.base import BaseTrigger, TriggerEvent

class Patient(BaseTrigger):
    def __init__(self, name):
        self.name = name

    def serialize(self):
        return f"{type(self).__module__}.{type(self).__name__}", {"name": self.name}

    async def appears(self, name):
        while not os.path.exists(os.environ["SITE"] + "/" + name):
            await asyncio.sleep(0.01)

    async def run(self):
        mark("listening", self.name, "pid", os.getpid())
        await self.appears("go")
        yield TriggerEvent(self.name)

    async def cleanup(self):
        mark("cleanup", self.name)

class Wait(BaseOperator):
    def __init__(self, kind=Patient, patience=None, **kwargs):
        super().__init__(**kwargs)
        self.kind, self.patience = kind, patience

    def execute(self, context):
        mark("execute", self.task_id)
        self.defer(trigger=self.kind(self.task_id), method_name="finish", timeout=self.patience)

    def finish(self, context, event):
        mark("got", event)
`

func (s *site) taskLog(taskID string) string {
	files, _ := filepath.Glob(s.path("home/logs/*/*/task_id=" + taskID + ""))
	var all strings.Builder
	for _, folder := range files {
		run := filepath.Dir(folder)
		dagID, runID := strings.TrimPrefix(filepath.Base(filepath.Dir(run)), "dag_id="), strings.TrimPrefix(filepath.Base(run), "run_id=")
		key := dag.InstanceKey{RunKey: dag.RunKey{DagID: dagID, RunID: runID}, TaskID: taskID, MapIndex: dag.Unmapped}
		if log, err := tasklog.New(tasklog.Options{Folder: s.path("home/logs")}).Read(s.Context(), key, 1); err == nil {
			_, _ = io.Copy(&all, log)
			log.Close()
		}
	}
	return all.String()
}

func (s *site) wantLogged(taskID string, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if log := s.taskLog(taskID); !strings.Contains(log, text) {
			s.Errorf("the log of %s lacks %q:\n%s", taskID, text, log)
		}
	}
}

func (s *site) awaitMarks(mark string, count int) {
	s.Helper()
	s.await("more of the mark "+mark, func() bool { return strings.Count(s.marks(), mark) >= count })
}

func TestDeferredTaskSurvivesRestarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/team/d.py", waiters+`
class Curious(Patient):
    async def run(self):
        async for _ in super().run():
            self.log.info("asking for %s", self.task_instance.task_id)
            await asyncio.to_thread(print, "from a thread")
            yield TriggerEvent(Variable.get("a") + await asyncio.to_thread(Variable.get, "a"))

with DAG("d", schedule=None):
    Wait(task_id="t", kind=Curious)
`)
	s.serve("d")
	s.ok("variables", "set", "a", "ha")
	s.ok("dags", "trigger", "d")
	for restarts, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		s.awaitMarks("listening t", restarts+1)
		if wait := s.query(`SELECT wait FROM task_instance WHERE wait LIKE '%classpath%'`); wait == "" || strings.Contains(wait, `"name"`) {
			t.Errorf("want the trigger's arguments encrypted: %s", wait)
		}
		s.stop(signal)
		s.awaitGone(s.markedPIDs()...)
		s.wantTasks("t deferred 1")
		s.serve("d")
	}
	s.put("go", "")
	s.awaitRun("d", "success")
	s.wantTasks("t success 1")
	if marks := s.marks(); strings.Count(marks, "execute t") != 1 || !strings.Contains(marks, "got haha") {
		t.Error("the task should have run once, and resumed with the event")
	}
	s.wantLogged("t", "asking for t", "from a thread")
	s.awaitGone(s.markedPIDs()...) // no trigger is left, so no process is
}

func TestTriggerCleansUpWhenItsWaitIsCutShort(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", waiters+`
with DAG("late", schedule=None):
    Wait(task_id="timeout", patience=timedelta(seconds=1))

with DAG("doomed", schedule=None, fail_fast=True):
    Wait(task_id="bystander")

    @task
    def fails():
        until("fail")
        raise ValueError

    fails()
`)
	s.serve("late", "doomed")
	s.ok("dags", "trigger", "late")
	s.ok("dags", "trigger", "doomed")
	s.awaitMark("listening bystander")
	s.put("fail", "")
	s.awaitMark("cleanup bystander")
	s.awaitMark("cleanup timeout")
	s.awaitRun("late", "failed")
	s.wantLogged("timeout", "The trigger was stopped", "did not fire before the deferral's timeout")
	s.awaitGone(s.markedPIDs()...)
}

func TestBadTriggersCostOthersNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", waiters+`
class Blocks(Patient):
    async def run(self):
        mark("listening", self.name)
        await self.appears("block")
        until("unblock")
        yield TriggerEvent(self.name)

class Crashes(Patient):
    async def run(self):
        mark("listening", self.name)
        await self.appears("crash")
        os.write(2, b"last words")
        os._exit(7)
        yield

with DAG("d", schedule=None):
    Wait(task_id="blocks", kind=Blocks)
    Wait(task_id="first")
    Wait(task_id="crashes", kind=Crashes)
    Wait(task_id="second")
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMarks("listening", 4)
	if pids := s.markedPIDs(); pids[0] != pids[1] {
		t.Errorf("the triggers should share a process, and have %v", pids)
	}

	s.put("block", "")
	s.awaitMarks("listening", 8)
	s.put("crash", "")
	s.await("the crashing trigger to fail", func() bool {
		return s.query(`SELECT state FROM task_instance WHERE task_id = 'crashes'`) == "failed"
	})
	s.put("go", "")
	s.awaitMark("got first")
	s.awaitMark("got second")
	s.put("unblock", "")
	s.awaitRun("d", "failed")
	s.wantTasks("blocks success 1\ncrashes failed 1\nfirst success 1\nsecond success 1")
	s.wantLogged("blocks", `until("unblock")`, "it blocked the event loop")
	s.wantLogged("crashes", "last words", "3 times; the last one exited with status 7")
}

func TestLaterTriggersRunEditedCode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const helper = `
from airflow.triggers.base import BaseTrigger, TriggerEvent

class Versioned(BaseTrigger):
    def __init__(self, name=None): ...
    def serialize(self):
        return "helper.Versioned", {}
    async def run(self):
        yield TriggerEvent("version 1")
`
	s.put("dags/helper.py", helper)
	s.putDAG("dags/d.py", waiters+`
from helper import Versioned

with DAG("keeps_the_process", schedule=None):
    Wait(task_id="old")

with DAG("d", schedule=None):
    Wait(task_id="t", kind=Versioned)
`)
	s.serve("d", "keeps_the_process")
	s.ok("dags", "trigger", "keeps_the_process")
	s.awaitMark("listening old")
	s.ok("dags", "trigger", "d")
	s.awaitMark("got version 1")
	s.put("dags/helper.py", strings.Replace(helper, "version 1", "version 2", 1))
	s.ok("dags", "trigger", "d")
	s.awaitMark("got version 2")
	if starts := strings.Count(s.marks(), "listening old"); starts != 1 {
		t.Errorf("the edit should leave the waiting trigger alone, which started %d times", starts)
	}
}

func TestEventOutlastsADatabaseOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", waiters+`
with DAG("d", schedule=None):
    Wait(task_id="wait")
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("listening")
	allow := s.refuseWrites("task_instance", "disk is full")
	s.put("go", "")
	s.awaitSaid("disk is full")
	allow()
	s.awaitRun("d", "success")
}
