"""Warnings about SLAs, deadlines and mail that would tell nobody."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from airflow._authoring import recipients
from airflow._authoring.dag import DAG
from airflow._authoring.operator_settings import is_sla, listed
from airflow._authoring.source import Source
from airflow._runtime import callbacks, problems

_ARGUMENTS = ("dag", "task_list", "blocking_task_list", "slas", "blocking_tis")


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    """Each warning once, at the first place that earns it."""
    first: dict[str, Source] = {}
    for dag in dags:
        for message in (*_of_sla_callbacks(dag), *_of_deadlines(dag)):
            first.setdefault(message, dag._written_at)
        for task in dag.tasks:
            if task.sla and not is_sla(task.sla):
                first.setdefault(f"sla={task.sla!r} is ignored. Give a timedelta above zero.", task._written_at)
            for item in recipients.split(task.email)[1]:
                first.setdefault(f"email has {item!r}, which is not an address and gets no mail", task._written_at)
    return [problems.at(place, message) for message, place in first.items()]


def _of_sla_callbacks(dag: DAG) -> Iterator[str]:
    if not any(task.sla for task in dag.tasks):
        return  # one factory often gives every DAG the callback
    if dag.default_args.get("sla_miss_callback") and not dag.sla_miss_callback:
        yield "an sla_miss_callback in default_args is never called. Pass it to DAG(...)."
    for callback in listed(dag.sla_miss_callback):
        try:
            inspect.signature(callback).bind(*_ARGUMENTS)
        except TypeError:
            name = callbacks.name_of(callback)
            yield f"the sla_miss_callback {name} will fail when it is called. It must take ({', '.join(_ARGUMENTS)})."
        except ValueError:  # it is built in, and has no signature
            pass


def _of_deadlines(dag: DAG) -> Iterator[str]:
    if not dag.deadline:
        return
    from airflow._authoring.deadlines import alerts_of

    for alert in alerts_of(dag.deadline):
        try:
            alert.callback._function()
        except Exception as error:
            yield f"the deadline's callback {alert.callback.path} will fail when it is called: {error}"
