"""Does once, in the fork server, what every task would otherwise do for itself."""

from __future__ import annotations

import contextlib
import gc
import logging
import tempfile
from datetime import datetime
from typing import Any

import pendulum

from airflow import _finder
from airflow._authoring.dag import DAG
from airflow._execution import context, encoding
from airflow._execution.dagrun import DagRun
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import immortal, policies
from airflow.exceptions import AirflowException
from airflow.providers.standard.decorators import task
from airflow.providers.standard.operators.bash import BashOperator

# Python specialises a function's bytecode in place over its first few dozen calls.
_REHEARSALS = 40
# A bad setting or a full disk is reported by the load or the task that meets it.
_REPORTED_LATER = (AirflowException, OSError, ValueError, KeyError)


def warm_up() -> None:
    _finder.import_common()
    with contextlib.suppress(*_REPORTED_LATER):
        datetime.strptime("2024-01-01", "%Y-%m-%d")
        pendulum.now("Europe/Paris").format("YYYY-MM-DD")
        for _ in range(_REHEARSALS):
            _rehearse()
        tempfile.gettempdir()
        policies.any_installed()
    gc.collect()
    immortal.keep_everything()


def claim_pages() -> None:
    """Have a fork that was made ahead of need copy the pages that a load will write to, while nobody waits for it."""
    with contextlib.suppress(*_REPORTED_LATER):
        _rehearse()


def _rehearse() -> None:
    """Go through the steps of a load and of a task, short of any that have an effect."""
    with DAG("rehearsal", schedule=None, start_date=pendulum.datetime(2024, 1, 1), auto_register=False) as dag:
        step = task(lambda value=None: value, task_id="step")
        step(step()) >> BashOperator(task_id="shell", bash_command="echo {{ ds }}", retries=1)
        mapped: Any = step.expand(value=[1]).operator
    mapped.unmap({"value": 1})
    date = "2024-01-01T00:00:00Z"
    run = DagRun(
        {
            "dag_id": dag.dag_id,
            "run_id": "",
            "run_type": "manual",
            "state": "running",
            "run_after": date,
            "logical_date": date,
        },
        dag,
    )
    ti = TaskInstance._from_record({"task_id": "shell", "state": "running"}, run)
    values = context.build(run, ti, {})
    ti.render_templates(values)
    encoding.encode(ti.task.get_env(values))
    logging.root.handlers[0].format(logging.makeLogRecord({"msg": ""}))
