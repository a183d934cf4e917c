"""Renders an instance's template fields or its links, and runs nothing of its task."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from airflow._authoring.mapped import MappedOperator
from airflow._authoring.operator import BaseOperator
from airflow._authoring.params import as_json
from airflow._execution.context import Context
from airflow._runtime import callbacks, loading, problems


def answer(command: dict[str, Any]) -> dict[str, Any]:
    """The outcome of a `render` command."""
    return _ask(command, _fields)


def links(command: dict[str, Any]) -> dict[str, Any]:
    """The outcome of a `links` command."""
    return _ask(command, _links)


def _ask(command: dict[str, Any], question: Callable[[BaseOperator, Context], dict[str, Any]]) -> dict[str, Any]:
    instance = command["instance"]
    dag = loading.loaded_dag(instance["dag_id"])
    if dag is None or not dag.has_task(instance["task_id"]):
        return {"error": {"message": f"the file no longer defines task {instance['task_id']!r}"}}
    task = dag.get_task(instance["task_id"])
    try:
        context = callbacks.enter(dag, instance, command).context
        if isinstance(task, MappedOperator):
            task = task._for_instance(context)
        return question(task, context)
    except BaseException as error:
        return {"error": problems.from_exception(error, task._written_at)}


def _render(task: BaseOperator, context: Context) -> None:
    if not task._mapped_as:
        task.resolve_template_files()
    task.render_template_fields(context, task.get_template_env())


def _fields(task: BaseOperator, context: Context) -> dict[str, Any]:
    _render(task, context)
    return {"fields": [{"name": name, "value": _shown(getattr(task, name))} for name in task.template_fields]}


def _shown(value: Any) -> Any:
    is_plain = value is None or isinstance(value, str | int | float | Mapping | list | tuple | set)
    return as_json(value) if is_plain else str(value)


def _links(task: BaseOperator, context: Context) -> dict[str, Any]:
    with contextlib.suppress(Exception):  # most links need no field
        _render(task, context)
    named = task.operator_extra_link_dict
    return {"links": [{"name": str(name), **_address(named[name], task, context)} for name in task.extra_links]}


def _address(link: Any, task: BaseOperator, context: Context) -> dict[str, str]:
    try:
        if "dttm" in inspect.signature(link.get_link).parameters:  # as before Airflow 2.3
            url = link.get_link(task, context["logical_date"])
        else:
            url = link.get_link(task, ti_key=context["ti"].key)
    except Exception as error:
        return {"problem": f"{type(error).__name__}: {error}"}
    return {"url": str(url or "")}
