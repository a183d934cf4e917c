"""`@setup` and `@teardown`, which go on a plain function or above any flavour of `@task`."""

from __future__ import annotations

import functools
from typing import Any

from airflow._authoring.dag_decorators import TaskGroupFactory
from airflow._authoring.task_decorator import TaskDecorator
from airflow.exceptions import AirflowException
from airflow.providers.standard.decorators import python_task


def setup(function: Any) -> TaskDecorator:
    decorated = _as_task(function)
    decorated.is_setup = True
    return decorated


def teardown(function: Any = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    if function is None:
        return functools.partial(teardown, on_failure_fail_dagrun=on_failure_fail_dagrun)
    decorated = _as_task(function)
    decorated.is_teardown, decorated.on_failure_fail_dagrun = True, on_failure_fail_dagrun
    return decorated


def _as_task(function: Any) -> TaskDecorator:
    if isinstance(function, TaskGroupFactory):
        raise AirflowException("a task group cannot be a setup or a teardown. Mark the tasks inside it.")
    decorated: TaskDecorator = function if isinstance(function, TaskDecorator) else python_task(function)
    return decorated
