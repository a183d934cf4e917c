"""Does once, in the fork server, what every task would otherwise do for itself."""

from __future__ import annotations

import contextlib
import io
import logging
import tempfile
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import pendulum

from airflow import _finder
from airflow._authoring.dag import DAG
from airflow._execution import context, encoding, trial, xcom
from airflow._execution.dagrun import DagRun
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import channel, describing, heap, loading, policies, running, syntax_caveats, task_caveats, wire
from airflow.configuration import conf
from airflow.exceptions import AirflowException
from airflow.providers.standard.decorators import task
from airflow.providers.standard.operators.bash import BashOperator

# Python specialises a function's bytecode in place over its first calls.
_REHEARSALS = 10
# Every fork also runs these, which a rehearsal cannot.
_UNREHEARSED = {f"airflow._runtime.{name}" for name in ("forkserver", "commands", "loading", "bytecode", "policies")}
# A bad setting or a full disk is reported by the load or the task that meets it.
_REPORTED_LATER = (AirflowException, OSError, ValueError, KeyError)

_DATE = "2024-01-01T00:00:00.000001Z"
_RUN = {"dag_id": "rehearsal", "run_id": "", "run_type": "manual", "state": "running"}
_RUN |= {"run_after": _DATE, "logical_date": _DATE}


def warm_up() -> None:
    _finder.import_common()
    with contextlib.suppress(*_REPORTED_LATER):
        datetime.strptime("2024-01-01", "%Y-%m-%d")
        pendulum.now("Europe/Paris").format("YYYY-MM-DD")
        # An attempt would import the team's XCom backend into the fork server, or switch its user.
        may_attempt = not (xcom.has_backend() or conf.get("core", "default_impersonation", ""))
        for done in range(_REHEARSALS):
            # The first time also fills caches, with code that a fork does not run.
            with heap.gathering_code(_UNREHEARSED) if done == 1 else contextlib.nullcontext():
                dag = _rehearse_load()
                loading.unshareable()
                if may_attempt:
                    _rehearse_attempt(dag)
            describing.describe_dag(dag)
            task_caveats.find([dag])
            find_spec("no_such_module")
            _rehearse_template(dag)
        tempfile.gettempdir()
        policies.any_installed()
        policies.had_local_settings()
    syntax_caveats.note_preloaded()
    heap.prepare_for_forks()


def _rehearse_load() -> DAG:
    with DAG("rehearsal", schedule=None, start_date=pendulum.datetime(2024, 1, 1), auto_register=False) as dag:
        step = task(lambda value=None: value, task_id="step", execution_timeout=None)
        first = step()
        step(first) >> BashOperator(task_id="shell", bash_command="echo {{ ds }}", retries=1)
        step.override(task_id="mapped").expand(value=first)
    return dag


def _rehearse_template(dag: DAG) -> None:
    wire.read_time.cache_clear()
    run = DagRun(_RUN, dag)
    values = context.build(run, TaskInstance._from_record({"task_id": "shell", "state": "running"}, run), {})
    values["ti"].render_templates(values)
    encoding.encode(values["task"].get_env(values))


def _rehearse_attempt(dag: DAG) -> None:
    instance = {"dag_id": dag.dag_id, "task_id": "mapped", "map_index": 0, "state": "running", "try_number": 1}
    command = {"instance": instance, "run": _RUN, "lengths": {"step": 1}, "item": 1}
    answers = {"next": command, "result": {"state": "success"}}
    handler: Any = logging.root.handlers[0]
    log = handler.setStream(io.StringIO())
    try:
        with channel.scripted(answers), loading.lend(dag), trial.as_if_forked(dag, None):
            running.run_attempt(channel.call("next"))
    finally:
        handler.setStream(log)
