"""Does once, in the fork server, what every task would otherwise do for itself."""

from __future__ import annotations

import contextlib
import io
import logging
import os
import random
import sys
import tempfile
import threading
import weakref
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import pendulum

from airflow import _finder
from airflow._authoring import source
from airflow._authoring.dag import DAG
from airflow._execution import context, encoding, trial, xcom
from airflow._execution.dagrun import DagRun
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import (
    bytecode,
    channel,
    describing,
    heap,
    loading,
    policies,
    running,
    syntax_caveats,
    task_caveats,
    wire,
)
from airflow.configuration import conf
from airflow.exceptions import AirflowException

# Python specialises a function's bytecode in place over its first calls.
_DESCRIPTIONS = 10
# A class is written to for each of its first 30 instances.
_TASKS = 30
# Every fork also runs these, which a rehearsal cannot.
_UNREHEARSED = {f"airflow._runtime.{name}" for name in ("forkserver", "commands", "loading", "bytecode", "policies")}
# A bad setting or a full disk is reported by the load or the task that meets it.
_REPORTED_LATER = (AirflowException, OSError, ValueError, KeyError)

_DAG_FILE = os.path.join(os.path.dirname(__file__), "warming_dag.py")
_DATE = "2024-01-01T00:00:00.000001Z"
_RUN = {"dag_id": "rehearsal", "run_id": "", "run_type": "manual", "state": "running"}
_RUN |= {"run_after": _DATE, "logical_date": _DATE}


def warm_up() -> None:
    _finder.import_common()
    dag = None
    with contextlib.suppress(*_REPORTED_LATER):
        _fill_caches()
    with contextlib.suppress(*_REPORTED_LATER):
        dag = _rehearse()
    syntax_caveats.note_preloaded()
    with heap.preparing_for_forks(), contextlib.suppress(*_REPORTED_LATER):
        if dag:
            _rehearse_task(dag)
        bytecode.forget(_DAG_FILE)  # the cache is for users' files


def _fill_caches() -> None:
    datetime.strptime("2024-01-01", "%Y-%m-%d")
    pendulum.now("Europe/Paris").format("YYYY-MM-DD")
    tempfile.gettempdir()
    policies.any_installed()
    policies.had_local_settings()


def _rehearse() -> DAG:
    dag = _rehearse_load()
    for _ in range(_DESCRIPTIONS):
        describing.describe_dag(dag)
        task_caveats.find([dag])
        find_spec("no_such_module")
        _rehearse_template(_rehearse_load())
    _rehearse_task(dag)  # the first time runs code that a fork does not
    with heap.gathering_code(_UNREHEARSED):
        _rehearse_task(dag)
    for _ in range(_TASKS):
        _rehearse_task(dag)
    return dag


def _rehearse_task(dag: DAG) -> None:
    _rehearse_birth_and_exit()
    # An attempt would import the team's XCom backend into the fork server, or switch its user.
    if not (xcom.has_backend() or conf.get("core", "default_impersonation", "")):
        _rehearse_attempt(dag)
    _rehearse_load()


def _rehearse_birth_and_exit() -> None:
    """Call the standard library's hooks for a fork and for an exit."""
    if threading.active_count() > 1:  # one that sitecustomize started would be taken for dead
        return
    with contextlib.suppress(AttributeError):  # a later Python may have other private names
        random.seed()
        threading._after_fork()  # type: ignore[attr-defined]
        logging._after_at_fork_child_reinit_locks()  # type: ignore[attr-defined]
        handler = logging.StreamHandler()
        logging.shutdown([weakref.ref(handler)])


def _rehearse_load() -> DAG:
    source.set_dag_file(_DAG_FILE)
    try:
        dag: DAG = loading.run_file(_DAG_FILE).build()
    finally:
        source.set_dag_file("")
        sys.modules.pop(loading.module_name(_DAG_FILE), None)
    loading.unshareable()
    return dag


def _rehearse_template(dag: DAG) -> None:
    run = DagRun(_RUN, dag)
    values = context.build(run, TaskInstance._from_record({"task_id": "shell", "state": "running"}, run), {})
    values["ti"].render_templates(values)
    encoding.encode(values["task"].get_env(values))


def _rehearse_attempt(dag: DAG) -> None:
    wire.read_time.cache_clear()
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
