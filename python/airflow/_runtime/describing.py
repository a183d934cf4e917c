"""Writes a file's DAGs as the binary's `dag.DAG`, with every default applied."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from airflow._authoring import assets, recipients
from airflow._authoring.dag import DAG
from airflow._authoring.enums import TriggerRule
from airflow._authoring.group import TaskGroup
from airflow._authoring.operator import BaseOperator
from airflow._authoring.operator_settings import checked, duration, is_sla, moment, whole_number
from airflow._authoring.params import ParamsDict, as_json
from airflow._authoring.source import Source
from airflow._authoring.unset import NOTSET
from airflow._runtime import caveats, executor_config, loading, problems, traits, wire
from airflow._runtime.inputs import InputRecorder
from airflow.configuration import conf

# Settings that a `dag.Task` holds under the same name.
_TASK_VALUES = (
    "owner",
    "trigger_rule",
    "start_date",
    "end_date",
    "retries",
    "retry_delay",
    "max_retry_delay",
    "execution_timeout",
    "pool",
    "pool_slots",
    "queue",
    "priority_weight",
    "weight_rule",
    "max_active_tis_per_dag",
    "max_active_tis_per_dagrun",
)
_TASK_FLAGS = (
    "depends_on_past",
    "wait_for_downstream",
    "ignore_first_depends_on_past",
    "retry_exponential_backoff",
    "is_setup",
    "is_teardown",
    "on_failure_fail_dagrun",
)
_TOO_DEEP = "a param, a schedule or the like holds itself, or is nested past Python's recursion limit. Flatten it."


class _Refused(Exception):
    """A definition is wrong. The one argument is the problem."""


def describe_file(file: str) -> dict[str, Any]:
    recorder = InputRecorder()
    outcome: dict[str, Any]
    try:
        dags = loading.load_dags(file)
        outcome = {"dags": [_blaming(_dag, dag) for dag in dags], "warnings": caveats.find(dags)}
    except _Refused as refusal:
        outcome = {"error": refusal.args[0]}
    except BaseException as error:
        outcome = {"error": problems.from_exception(error, Source(file, 0))}
    return outcome | {"inputs": recorder.inputs(file, failed="error" in outcome)}


def describe_dag(dag: DAG) -> dict[str, Any]:
    """For a caller that holds the DAG itself. A definition that is wrong is a ValueError."""
    try:
        return _blaming(_dag, dag)
    except _Refused as refusal:
        raise ValueError(refusal.args[0]["message"]) from None


def _blaming(describe: Callable[[Any], dict[str, Any]], subject: DAG | BaseOperator) -> dict[str, Any]:
    """Attributes can be set to anything after construction, so they are checked again as they are written."""
    try:
        fields = describe(subject)
    except _Refused:
        raise
    except Exception as error:
        name = f"DAG {subject.dag_id!r}" if isinstance(subject, DAG) else f"task {subject.task_id!r}"
        cause = _TOO_DEEP if isinstance(error, RecursionError) else error
        raise _Refused(problems.at(subject._written_at, f"{name}: {cause}")) from None
    return _present(fields | {"source": subject._written_at._asdict()})


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    """Write times and durations, and leave out what is unset."""
    written: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, datetime):
            written[name] = wire.write_time(value)
        elif isinstance(value, timedelta):
            written[name] = value.total_seconds()
        elif value is not None:
            written[name] = value
    return written


def _text(value: object) -> str | None:
    return str(value) if value else None


def _dag(dag: DAG) -> dict[str, Any]:
    _check_schedule(dag)
    paused = dag.is_paused_upon_creation
    return {
        "dag_id": dag.dag_id,
        "dialect": dag._dialect,
        "schedule": dag.timetable._describe(dag.timezone),
        "timezone": wire.zone_name(dag.timezone),
        "start_date": dag.start_date and moment("start_date", dag.start_date),
        "end_date": dag.end_date and moment("end_date", dag.end_date),
        "assets": assets.condition_of(dag.timetable),
        "asset_details": assets.details_of(dag.timetable, dag.tasks) or None,
        "catchup": bool(dag.catchup),
        "is_paused_upon_creation": conf.getboolean("core", "dags_are_paused_at_creation")
        if paused is None
        else bool(paused),
        **{
            name: whole_number(name, getattr(dag, name), least=0)
            for name in ("max_active_runs", "max_active_tasks", "max_consecutive_failed_dag_runs")
        },
        "fail_fast": bool(dag.fail_fast or dag.fail_stop),
        "dagrun_timeout": duration("dagrun_timeout", dag.dagrun_timeout) if dag.dagrun_timeout else None,
        "deadlines": _deadlines(dag) if dag.deadline else None,
        "callbacks": (_callbacks(dag, "success", "failure") | _sla_callback(dag)) or None,
        "params": _params(dag.params) or None,
        "display_name": None if dag.dag_display_name == dag.dag_id else _text(dag.dag_display_name),
        "render_template_as_native_obj": bool(dag.render_template_as_native_obj) or None,
        "description": _text(dag.description),
        "doc_md": _doc(dag.doc_md, dag),
        "tags": sorted(set(map(str, dag.tags or ()))) or None,
        "tasks": [_blaming(_task, task) for task in dag.tasks],
        "groups": [_group(group) for group in dag.task_group_dict.values()] or None,
    }


def _check_schedule(dag: DAG) -> None:
    has_start = dag.start_date or dag.default_args.get("start_date") or any(task.start_date for task in dag.tasks)
    if dag._has_schedule_argument and dag.timetable.can_be_scheduled and dag.catchup and not has_start:
        raise ValueError("it has a schedule and catches up, but has no start_date. Add one, or set catchup=False.")
    limit = dag.timetable.active_runs_limit
    if limit is not None and dag.max_active_runs > limit:
        raise ValueError(f"the schedule {dag.timetable.summary} needs max_active_runs={limit}")


def _doc(doc_md: object, dag: DAG) -> str | None:
    """`doc_md` is Markdown, or the name of a file that holds it."""
    doc = _text(doc_md)
    if doc and doc.endswith(".md") and os.path.isfile(path := os.path.join(dag.folder, doc)):
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    return doc


def _task_doc(task: BaseOperator) -> str | None:
    """Documentation in another format is shown as it was written."""
    other = task.doc or task.doc_rst or task.doc_yaml or task.doc_json
    return _doc(task.doc_md, task.dag) or (f"~~~~~~~~\n{inspect.cleandoc(str(other))}\n~~~~~~~~" if other else None)


def _color(subject: BaseOperator | TaskGroup, default: str) -> str | None:
    return None if subject.ui_color == default else _text(subject.ui_color)


def _callbacks(subject: object, *events: str) -> dict[str, bool]:
    return {event: True for event in events if getattr(subject, f"on_{event}_callback")}


def _sla_callback(dag: DAG) -> dict[str, bool]:
    return {"sla_miss": True} if dag.sla_miss_callback else {}


def _deadlines(dag: DAG) -> list[dict[str, Any]]:
    from airflow._authoring.deadlines import alerts_of

    return [
        _present({"reference": alert.reference.kind, "at": alert.reference.at, "interval": alert.interval})
        for alert in alerts_of(dag.deadline)
    ]


def _params(params: Any) -> list[dict[str, Any]]:
    return [
        _present({"name": str(name), "schema": as_json(param.schema) or None, "description": _text(param.description)})
        | ({} if param.value is NOTSET else {"default": as_json(param.value)})
        for name, param in ParamsDict(params).items()
    ]


def _group(group: TaskGroup) -> dict[str, Any]:
    parent = group.parent_group and group.parent_group.group_id
    return _present(
        {
            "group_id": group.group_id,
            "parent": parent,
            "label": _text(group.label),
            "tooltip": _text(group.tooltip),
            "ui_color": _color(group, "CornflowerBlue"),
        }
    )


def _task(task: BaseOperator) -> dict[str, Any]:
    dag = task.dag
    if dag.task_dict.get(task.task_id) is not task:
        raise ValueError("its task_id was changed after it joined the DAG. Pass the id to its constructor.")
    _check_role(task)
    values = {name: checked(name, getattr(task, name)) for name in _TASK_VALUES}
    rules_that_fail_fast = (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS)
    if (dag.fail_fast or dag.fail_stop) and values["trigger_rule"] not in rules_that_fail_fast:
        raise ValueError(f"a DAG that stops at its first failure cannot have the trigger rule {task.trigger_rule}")
    labels = {
        child: str(info["label"]) for child, info in dag.edge_info.get(task.task_id, {}).items() if info.get("label")
    }
    has_work = task.on_execute_callback or task.on_success_callback or task.outlets or task._is_mapped_over
    own_params = {name: param for name, param in (task.params or {}).items() if not _is_dags(dag, name, param)}
    alike = _params(dag.params) if own_params else []
    return {
        "task_id": task.task_id,
        "operator": str(task.operator_name),
        "display_name": None if task.task_display_name == task.task_id else _text(task.task_display_name),
        "doc_md": _task_doc(task),
        "ui_color": _color(task, BaseOperator.ui_color),
        "group": task.task_group and task.task_group.group_id,
        "downstream": sorted(task.downstream_task_ids) or None,
        "edge_labels": labels or None,
        "empty": bool(task.inherits_from_empty_operator and not has_work) or None,
        **values,
        **{name: True for name in _TASK_FLAGS if getattr(task, name)},
        "sla": task.sla if is_sla(task.sla) else None,
        **_mail(task),
        **_mapping(task),
        "traits": traits.describe(task),
        "pod": executor_config.describe(task),
        "extra_links": _link_names(task) or None,
        "marker": getattr(task, "_marker", None),
        "outlets": (task.outlets and assets.describe_outlets(task)) or None,
        "callbacks": _callbacks(task, "success", "failure", "retry") or None,
        "params": [param for param in _params(own_params) if param not in alike] or None,
    }


def _link_names(task: BaseOperator) -> list[str]:
    try:
        return sorted({str(link.name) for link in task.operator_extra_links})
    except Exception:  # a property may need a mapped task's arguments, and a link is no reason to refuse a DAG
        return []


def _check_role(task: BaseOperator) -> None:
    if task.is_setup and task.is_teardown:
        raise ValueError("it is both a setup and a teardown. Make it two tasks.")
    if task.on_failure_fail_dagrun and not task.is_teardown:
        raise ValueError("on_failure_fail_dagrun is only for teardowns. Any other task's failure already counts.")
    for child in task.downstream_list if task.is_setup else ():
        if not child.is_teardown and child.trigger_rule != TriggerRule.ALL_SUCCESS:
            raise ValueError(
                f"it is a setup, so {child.task_id!r} after it needs the trigger rule all_success, "
                f"not {child.trigger_rule}"
            )


def _mail(task: BaseOperator) -> dict[str, Any]:
    addresses, _ = recipients.split(task.email)
    wishes = {name: True for name in ("email_on_failure", "email_on_retry") if getattr(task, name)}
    return {"email": addresses, **wishes} if addresses else {}


def _mapping(task: BaseOperator) -> dict[str, Any]:
    expansion, group = task._expansion, task.get_closest_mapped_task_group()
    if expansion is None:
        return {}
    if task.trigger_rule == TriggerRule.ALWAYS and any(expansion.iter_references()):
        raise ValueError("it is mapped over another task's result, so it must wait, and its trigger rule is always")
    return {"expand": expansion.size(), "mapped_group": group and group.group_id}


def _is_dags(dag: DAG, name: str, param: object) -> bool:
    return isinstance(dag.params, ParamsDict) and name in dag.params and dag.params.get_param(name) is param
