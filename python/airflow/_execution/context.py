"""The context that templates, callables and callbacks get."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from jinja2 import UndefinedError

from airflow import macros
from airflow._authoring.params import ParamsDict
from airflow._authoring.templating import FILTERS
from airflow._authoring.unset import NOTSET
from airflow._execution import asset_events, current
from airflow._execution.connection import Connection
from airflow._execution.variable import Variable
from airflow._runtime import wire
from airflow.configuration import conf
from airflow.exceptions import AirflowNotFoundException

if TYPE_CHECKING:
    from airflow._execution.dagrun import DagRun
    from airflow._execution.taskinstance import TaskInstance

# The keys of both dialects. A `@task` function may name any of them without being passed it.
KNOWN_CONTEXT_KEYS = frozenset(
    """
    conf conn dag dag_run data_interval_end data_interval_start ds ds_nodash exception execution_date
    expanded_ti_count inlet_events inlets logical_date macros map_index_template next_ds next_ds_nodash
    next_execution_date outlet_events outlets params prev_data_interval_end_success
    prev_data_interval_start_success prev_ds prev_ds_nodash prev_end_date_success prev_execution_date
    prev_execution_date_success prev_start_date_success reason run_id task task_instance task_instance_key_str
    task_reschedule_count templates_dict test_mode ti tomorrow_ds tomorrow_ds_nodash triggering_asset_events
    triggering_dataset_events try_number ts ts_nodash ts_nodash_with_tz var yesterday_ds yesterday_ds_nodash
    """.split()  # noqa: SIM905 (a list would take fifty lines)
)

log = logging.getLogger("airflow.task")


class Context(dict[str, Any]):
    pass


def context_merge(context: dict[str, Any], *args: Any, **kwargs: Any) -> None:
    context.update(*args, **kwargs)


class _Accessor:
    """Looks things up by attribute, as in `var.value.region`."""

    def get(self, key: str, default: Any = NOTSET) -> Any:
        raise NotImplementedError

    def __getattr__(self, key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(key)
        return self.get(key, NOTSET)


class _Variables(_Accessor):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def get(self, key: str, default: Any = NOTSET) -> Any:
        return Variable.get(key, default, deserialize_json=self._as_json)


class _Connections(_Accessor):
    def get(self, key: str, default: Any = None) -> Any:
        try:
            return Connection.get(key)
        except AirflowNotFoundException:
            if default is NOTSET:
                raise
            return default


def run_params(run: DagRun, task: Any) -> ParamsDict:
    """The DAG's params, under the task's, under the run's conf. They are not yet checked."""
    params = ParamsDict(run.dag.params)
    if task is not None and task.params:
        params.overlay(task.params)
    if run.conf and conf.getboolean("core", "dag_run_conf_overrides_params"):
        params.overlay(run.conf)
    return params


def build(run: DagRun, ti: TaskInstance | None, command: Mapping[str, Any]) -> Context:
    """The context for a `run` or `callback` command. Only a DAG's callback can lack an instance."""
    params = run_params(run, ti and ti.task)
    context = Context(
        dag=run.dag,
        dag_run=run,
        run_id=run.run_id,
        params={name: None if param.value is NOTSET else param.value for name, param in params.items()},
        macros=macros,
        var={"value": _Variables(as_json=False), "json": _Variables(as_json=True)},
        conn=_Connections(),
        **asset_events.context_entries(run, ti and ti.task),
    )
    success = command.get("previous_success") or {}
    for name in ("start_date", "end_date"):
        context[f"prev_{name}_success"] = wire.read_time(success.get(name))
    if run.logical_date:
        context.update(
            {name: write(run.logical_date) for name, write in FILTERS.items()}, logical_date=run.logical_date
        )
        for name in ("data_interval_start", "data_interval_end"):
            context[name] = getattr(run, name) or run.logical_date
            context[f"prev_{name}_success"] = wire.read_time(success.get(name))
    if ti:
        context.update(
            task_reschedule_count=ti._reschedules,
            ti=ti,
            task_instance=ti,
            task=ti.task,
            task_instance_key_str=f"{ti.dag_id}__{ti.task_id}__{context.get('ds_nodash', run.run_id)}",
            inlets=getattr(ti.task, "inlets", []),
            outlets=getattr(ti.task, "outlets", []),
            map_index_template=getattr(ti.task, "map_index_template", None),
        )
    if run._dialect == 3:
        return context
    context.update(conf=conf, test_mode=False, expanded_ti_count=None)
    context["prev_execution_date_success"] = wire.read_time(success.get("logical_date"))
    if run.logical_date:
        context.update(_legacy_dates(run, run.logical_date, command))
    return context


def advice_for_undated(error: BaseException, run: DagRun) -> str | None:
    """For a template, a lookup or a parameter that wanted a date which the context lacks."""
    names = (*FILTERS, "logical_date", "data_interval_start", "data_interval_end")
    if run.logical_date or not isinstance(error, UndefinedError | KeyError | TypeError):
        return None
    if not any(repr(name) in str(error) for name in names):
        return None
    return "This run has no logical date. Trigger it with --logical-date, or use dag_run.run_after."


def _legacy_dates(run: DagRun, logical_date: datetime, command: Mapping[str, Any]) -> dict[str, Any]:
    today = date(logical_date.year, logical_date.month, logical_date.day)
    neighbours = _neighbours(run, command)
    days = neighbours | {"yesterday": today - timedelta(days=1), "tomorrow": today + timedelta(days=1)}
    dates = {f"{name}_{form}": FILTERS[form](day) for name, day in days.items() for form in ("ds", "ds_nodash")}
    moments = {f"{name}_execution_date": moment for name, moment in neighbours.items()}
    return {"execution_date": logical_date, **moments, **dates}


def _neighbours(run: DagRun, command: Mapping[str, Any]) -> dict[str, Any]:
    """The logical dates on either side of the run's. The binary sends those of the timetables that it knows."""
    if run.external_trigger:
        return {"prev": run.logical_date, "next": run.logical_date}
    sent = {"prev": command.get("previous_logical_date"), "next": command.get("next_logical_date")}
    if any(sent.values()) or not run.dag._has_custom_timetable:
        return {name: wire.read_time(text) for name, text in sent.items()}
    from airflow._runtime import custom_timetables

    found = {}
    for name, ask in (("prev", custom_timetables.date_before), ("next", custom_timetables.date_after)):
        try:
            found[name] = ask(run)
        except Exception as error:  # most tasks never use these dates
            log.warning("%s_ds and %s_execution_date are undefined, since the timetable raised %r", name, name, error)
    return found


def context_to_airflow_vars(context: Mapping[str, Any], in_env_var_format: bool = False) -> dict[str, str]:
    """What identifies the task, named like `AIRFLOW_CTX_DAG_ID` or like `airflow.ctx.dag_id`."""
    task, ti, run = context.get("task"), context.get("task_instance"), context.get("dag_run")
    email, logical_date = getattr(task, "email", None), getattr(run, "logical_date", None)
    values = {
        "dag_email": email if not email or isinstance(email, str) else ",".join(map(str, email)),
        "dag_owner": getattr(task, "owner", None),
        "dag_id": getattr(ti, "dag_id", None),
        "task_id": getattr(ti, "task_id", None),
        "execution_date" if current.dialect() == 2 else "logical_date": logical_date and logical_date.isoformat(),
        "try_number": getattr(ti, "try_number", None),
        "dag_run_id": getattr(run, "run_id", None),
    }
    return {
        f"AIRFLOW_CTX_{name.upper()}" if in_env_var_format else f"airflow.ctx.{name}": str(value)
        for name, value in values.items()
        if value
    }
