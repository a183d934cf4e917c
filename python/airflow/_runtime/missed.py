"""Runs the callbacks of a missed SLA or deadline, and reports how they ended."""

from __future__ import annotations

import contextlib
import inspect
import uuid
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from airflow._authoring.operator_settings import listed
from airflow._execution import context as contexts
from airflow._execution.calling import determine_kwargs
from airflow._execution.dagrun import DagRun
from airflow._execution.notifier import BaseNotifier
from airflow._execution.slamiss import SlaMiss
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import callbacks, channel, loading, wire

_TRIGGERED_BY = {"scheduled": "timetable", "backfill": "backfill", "asset_triggered": "asset"}

# Each callback's name, the function to call and its arguments.
_Calls = list[tuple[str, Callable[..., object], tuple[Any, ...]]]


class _Blocker(TaskInstance):
    """An instance that a late run waits for. It may belong to another run."""

    @property
    def execution_date(self) -> Any:
        """Callbacks format this without a check, so it has a value in a run with no logical date."""
        return self.logical_date or self.dag_run.run_after

    def get_template_context(self, session: Any = None, ignore_param_exceptions: bool = True) -> contexts.Context:
        return contexts.build(self.dag_run, self, {})


def run(command: dict[str, Any]) -> None:
    calls: _Calls = []
    failures = []
    if dag := loading.loaded_dag(command["run"]["dag_id"]):
        late = callbacks.enter(dag, None, command).run
        calls = _sla_calls(late, command) if command["state"] == "sla_missed" else _deadline_calls(late, command)
        failures = [
            f"{name}: {problem['message']}"
            for name, function, arguments in calls
            if (problem := callbacks.guarded(function, arguments, f"callback {name}", dag._written_at))
        ]
    state = "success" if len(failures) < len(calls) else "failed"
    message = "; ".join(failures) if calls else "the file no longer defines the callback"
    with contextlib.suppress(channel.CallError):  # the binary has stopped
        channel.call("result", state=state, error={"message": message})


def _sla_calls(late: DagRun, command: dict[str, Any]) -> _Calls:
    slas = [
        SlaMiss(
            task_id=miss["task_id"],
            dag_id=miss["dag_id"],
            run_id=miss["run_id"],
            execution_date=wire.read_time(miss.get("logical_date")) or late.run_after,
            timestamp=wire.read_time(miss["noticed_at"]),
            deadline=wire.read_time(miss["deadline"]),
        )
        for miss in command["misses"]
    ]
    runs = {record["run_id"]: DagRun(record, late.dag) for record in command["blocking_runs"]}
    blocking_tis = [_Blocker._from_record(record, runs[record["run_id"]]) for record in command["blocking"]]
    arguments = (late.dag, _lines(slas), _lines(blocking_tis), slas, blocking_tis)
    return [(callbacks.name_of(callback), callback, arguments) for callback in listed(late.dag.sla_miss_callback)]


def _lines(items: list[Any]) -> str:
    return "\n".join(f"{item.task_id} on {item.execution_date.isoformat()}" for item in items)


def _deadline_calls(late: DagRun, command: dict[str, Any]) -> _Calls:
    alerts = listed(late.dag.deadline)
    return [
        (alerts[number].callback.name, _call_deadline, (alerts[number].callback, late, miss))
        for miss in command["misses"]
        if (number := miss.get("alert", 0)) < len(alerts)
    ]


def _call_deadline(callback: Any, late: DagRun, miss: dict[str, Any]) -> None:
    from airflow._authoring.deadlines import AsyncCallback

    identity = uuid.uuid5(uuid.NAMESPACE_OID, repr((late.dag_id, late.run_id, miss.get("alert", 0))))
    context = {
        "dag_run": _as_in_rest_api(late),
        "deadline": {"id": str(identity), "deadline_time": wire.read_time(miss["deadline"])},
    }
    function = callback._function()
    outcome = function(**(callback.kwargs or {}), **determine_kwargs(function, (), {"context": context}))
    if isinstance(outcome, BaseNotifier):
        outcome.context = context
        if not isinstance(callback, AsyncCallback):
            outcome(context)
            return
    if inspect.isawaitable(outcome):
        import asyncio  # slow to import, and most callbacks do without

        asyncio.run(_awaiting(outcome))


async def _awaiting(awaitable: Awaitable[object]) -> None:
    await awaitable


def _as_in_rest_api(run: DagRun) -> dict[str, Any]:
    """Airflow gives a deadline's callback the run as JSON, with these keys."""
    times = ("logical_date", "queued_at", "start_date", "end_date", "data_interval_start", "data_interval_end")
    return {
        "dag_run_id": run.run_id,
        "dag_id": run.dag_id,
        "dag_display_name": run.dag.dag_display_name,
        **{name: _json_time(getattr(run, name)) for name in (*times, "run_after")},
        "duration": (run.end_date - run.start_date).total_seconds() if run.start_date and run.end_date else None,
        "run_type": run.run_type.value,
        "state": run.state.value,
        "triggered_by": _TRIGGERED_BY.get(run.run_type.value),
        "conf": run.conf,
        "dag_versions": [],
        **dict.fromkeys(("last_scheduling_decision", "triggering_user_name", "note", "bundle_version")),
    }


def _json_time(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
