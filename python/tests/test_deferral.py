from datetime import datetime, timedelta, timezone

import pytest
from standin import DATE, in_dag

WAITER = """
from airflow.triggers.base import *
from airflow.triggers.temporal import DateTimeTrigger
class Mine(BaseTrigger):
    def serialize(self):
        return "dag.Mine", {"since": timedelta(1), "odd": [b"x"]}
    async def run(self):
        yield TriggerEvent(1)
class Waiter(BaseOperator):
    def __init__(self, trigger=Mine(), patience=None, **kwargs):
        super().__init__(**kwargs)
        self.trigger, self.patience = trigger, patience
    def execute(self, context):
        self.defer(trigger=self.trigger, method_name="finish", kwargs={"pair": (1, 2)}, timeout=self.patience)
    def finish(self, context, event, pair):
        return repr((event, pair))
    def on_kill(self):
        print("killed")
"""


def resumed(binary, wait, task_id="t", instance=(), **wakeup):
    return binary.run(task_id, instance={"wait": wait | {"wakeup": wakeup}, **dict(instance)})


@pytest.mark.parametrize(("dialect", "timeout"), [(2, "TaskDeferralError"), (3, "TaskDeferralTimeout")])
def test_each_way_in_which_a_deferral_ends(binary, dialect, timeout):
    binary.write(in_dag(WAITER + "Waiter(task_id='t')", dialect=dialect))
    deferred = binary.run()
    wait = deferred.result["wait"]
    assert wait["trigger"]["kwargs"]["odd"] == ["b'x'"]
    assert "passed on as text" in deferred.log
    assert "deadline" not in wait

    assert resumed(binary, wait, event={"payload": None}).value == "(None, (1, 2))"
    assert resumed(binary, wait, timed_out=True).error.startswith(timeout)
    broken = resumed(binary, wait, error="KeyError: 1")
    assert broken.error == "TaskDeferralError: the trigger failed: KeyError: 1"
    assert not broken.result["no_retry"]

    assert resumed(binary, wait, event={"state": "skipped", "xcoms": {}}).result["state"] == "skipped"
    assert resumed(binary, wait, event={"state": "failed", "xcoms": {}}).result["no_retry"]
    assert resumed(binary, wait, event={"state": "success", "xcoms": {"rows": 3}}).value is None
    assert (binary.xcoms[0]["key"], binary.xcoms[0]["value"]) == ("rows", 3)


def test_the_deadline_is_the_earlier_of_the_two_timeouts(binary):
    binary.write(
        in_dag(
            WAITER + "Waiter(task_id='t', patience=timedelta(days=9))\nWaiter(task_id='hasty', patience=60)",
            "default_args={'execution_timeout': timedelta(hours=1)}",
        )
    )
    start = datetime.now(timezone.utc)
    waits = {
        name: binary.run(name, instance={"start_date": start.isoformat()}).result["wait"] for name in ("t", "hasty")
    }
    deadlines = {name: datetime.fromisoformat(wait["deadline"]) for name, wait in waits.items()}
    assert start + timedelta(seconds=60) <= deadlines["hasty"] < deadlines["t"] == start + timedelta(hours=1)

    overdue = resumed(binary, waits["t"], instance={"start_date": DATE}, timed_out=True)
    assert overdue.error.startswith("AirflowTaskTimeout")
    assert "killed" in overdue.log


def test_timers_starting_from_a_trigger_and_a_trigger_that_is_none(binary):
    tasks = """
Waiter(task_id="timer", trigger=DateTimeTrigger(pendulum.datetime(2030, 1, 1, 9, tz="Asia/Seoul")))
Waiter(task_id="ends", trigger=DateTimeTrigger(pendulum.datetime(2030, 1, 1), end_from_trigger=True))
Waiter(task_id="wrong", trigger=Mine)
class Eager(Waiter):
    start_from_trigger = True
    start_trigger_args = StartTriggerArgs("lib.Other", "finish", {"n": 1}, {"pair": 0})
Eager(task_id="eager")
"""
    binary.write(in_dag(WAITER + tasks))
    timer = binary.run("timer").result["wait"]
    assert timer["until"] == "2030-01-01T00:00:00+00:00"
    assert "trigger" not in timer
    assert resumed(binary, timer, "timer").value.startswith("(DateTime(2030, 1, 1, 0, 0")
    assert resumed(binary, binary.run("ends").result["wait"], "ends").value is None
    assert "an instance of a subclass of BaseTrigger" in binary.run("wrong").error

    eager = binary.run("eager").result["wait"]
    assert eager["trigger"] == {"classpath": "lib.Other", "kwargs": {"n": 1}}
    assert resumed(binary, eager, "eager", event={"payload": "e"}).value == "('e', 0)"


@pytest.mark.parametrize("dialect", [2, 3])
def test_triggering_another_dag(binary, dialect):
    body = """
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator
        def trigger(task_id, **kwargs):
            TriggerDagRunOperator(task_id=task_id, trigger_dag_id="o", **kwargs)
        trigger("t", execution_date="{{ ds }}", conf='{"a": 1}', trigger_run_id="x", reset_dag_run=True)
        trigger("dateless", logical_date=None)
        trigger("polite", skip_when_already_exists=True)
        trigger("careful", fail_when_dag_is_paused=True)
        trigger("defers", wait_for_completion=True, deferrable=True)
        """
    binary.write(in_dag(body, dialect=dialect))
    run = {"dag_id": "o", "run_id": "x", "run_type": "manual", "state": "queued", "run_after": DATE}
    binary.answers["run.trigger"] = lambda _: {"run": run}

    request = dict(binary.run().calls)["run.trigger"]
    assert request.pop("origin") == dict(binary.run().calls)["run.trigger"]["origin"]
    assert request == {
        "dag_id": "o",
        "run_id": "x",
        "conf": {"a": 1},
        "logical_date": "2024-05-01T00:00:00+00:00",
        "reset": True,
    }
    assert (binary.xcoms[0]["key"], binary.xcoms[0]["value"]) == ("trigger_run_id", "x")
    assert ("logical_date" in dict(binary.run("dateless").calls)["run.trigger"]) == (dialect == 2)

    wait = binary.run("defers").result["wait"]
    events = {tuple(outcome["states"]): outcome["event"] for outcome in wait["watch"]["outcomes"]}
    assert wait["watch"]["run_ids"] == ["x"]
    assert resumed(binary, wait, "defers", event=events["success",]).value is None
    assert (
        "run 'x' of DAG 'o' reached the state failed" in resumed(binary, wait, "defers", event=events["failed",]).error
    )

    binary.answers.update({"run.trigger": lambda _: {"exists": run}, "dag.get": lambda _: {"is_paused": True}})
    assert binary.run("polite").result["state"] == "skipped"
    assert binary.run("dateless").result["no_retry"] == (dialect == 3)
    assert "DAG 'o' is paused" in binary.run("careful").error
