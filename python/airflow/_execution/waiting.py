"""How a try leaves its process in order to wait, and goes on in the next one. See `dag.Wait`."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow._execution import actions, current, encoding
from airflow._execution.timeout import timeout
from airflow._runtime import wire
from airflow.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferralError,
    TaskDeferralTimeout,
    TaskDeferred,
)
from airflow.utils import timezone
from airflow.utils.module_loading import import_string

if TYPE_CHECKING:
    from airflow._execution.trigger import TriggerEvent

# The `next_method` and the errors by which operators that override `resume_execution` know a failed wait.
TRIGGER_FAIL_REPR = "__fail__"
_TIMED_OUT, _FAILED = "Trigger timeout", "Trigger failure"

_OUR_TRIGGERS = ("airflow.triggers.", "airflow.providers.standard.triggers.")

log = logging.getLogger("airflow.task")


class _Deferred(BaseException):
    """A deferral that has been written down, so that nothing about it can still fail."""

    def __init__(self, wait: dict[str, Any]) -> None:
        self.wait = wait


def result_for(error: BaseException) -> dict[str, Any] | None:
    """The result of an attempt that ended with `error`, if that asks to wait."""
    if isinstance(error, AirflowRescheduleException):
        until: Any = error.reschedule_date
        log.info("Rescheduled for %s", until)
        return {"state": "up_for_reschedule", "wait": {"until": wire.write_time(until)}}
    if isinstance(error, TaskDeferred):  # raised by a hook, outside `execute`
        error = _written_down(error)
    return {"state": "deferred", "wait": error.wait} if isinstance(error, _Deferred) else None


def next_method(instance: Mapping[str, Any]) -> str | None:
    method: str | None = instance.get("wait", {}).get("resume", {}).get("method")
    return method


def execute(task: Any, context: Any, instance: Mapping[str, Any]) -> Any:
    """Begin the task's work, or take it up where it deferred."""
    wait = instance.get("wait", {})
    try:
        if actions.is_resuming(instance):
            return actions.resume(task, context, wait)
        if "resume" in wait:
            return _resume_in_time(task, context, wait)
        if task.start_from_trigger and (start := task.start_trigger_args):
            trigger_kwargs = start.trigger_kwargs or {}
            raise _defer(start.trigger_cls, trigger_kwargs, start.next_method, start.next_kwargs, start.timeout)
        return task.execute(context)
    except TaskDeferred as deferral:
        raise _written_down(deferral) from None


def resume_execution(task: Any, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
    """The body of `BaseOperator.resume_execution`."""
    kwargs = next_kwargs or {}
    if next_method != TRIGGER_FAIL_REPR:
        return getattr(task, next_method)(context, **kwargs)
    if kwargs.get("error") != _TIMED_OUT:
        raise TaskDeferralError("the trigger failed: " + "".join(kwargs.get("traceback") or ["no cause is known"]))
    kind = TaskDeferralTimeout if current.dialect() == 3 else TaskDeferralError
    raise kind("the trigger did not fire before the deferral's timeout")


def write_event(event: TriggerEvent) -> dict[str, Any]:
    if state := getattr(event, "task_instance_state", None):
        return {"state": encoding.encode(state), "xcoms": _encode(getattr(event, "xcoms", None) or {})}
    return {"payload": _encode(event.payload)}


def _encode(value: Any) -> Any:
    """As for an XCom, except that what has no encoding becomes text. Providers put exceptions in events."""
    try:
        return encoding.encode(value)
    except TypeError:
        return encoding.encode(_with_text_for_unknown(value))


def _with_text_for_unknown(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_text_for_unknown(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(_with_text_for_unknown, value))
    try:
        encoding.encode(value)
    except TypeError:
        log.warning("A %s cannot be kept while a task waits, so it is passed on as text", type(value).__qualname__)
        return str(value)
    return value


def _written_down(deferral: Any) -> _Deferred:
    if not hasattr(deferral.trigger, "serialize") or isinstance(deferral.trigger, type):
        raise TypeError(f"a task defers to an instance of a subclass of BaseTrigger, not to {deferral.trigger!r}")
    classpath, kwargs = deferral.trigger.serialize()
    return _defer(classpath, kwargs, deferral.method_name, deferral.kwargs, deferral.timeout)


def _defer(
    classpath: str,
    trigger_kwargs: dict[str, Any],
    method: str | None,
    method_kwargs: dict[str, Any] | None,
    patience: timedelta | float | None,
) -> _Deferred:
    if not isinstance(classpath, str) or not isinstance(trigger_kwargs, Mapping):
        raise TypeError(f"a trigger's serialize() must return its class's dotted path and a dict, not {classpath!r}")
    wait = _as_planned(classpath, trigger_kwargs) or {
        "trigger": {"classpath": classpath, "kwargs": _encode(trigger_kwargs)}
    }
    wait["resume"] = {"method": method, "kwargs": _encode(method_kwargs or {}), **wait.get("resume", {})}

    deadlines = [end] if (end := _end_of_try()) else []
    if patience is not None:
        deadlines.append(timezone.utcnow() + (patience if isinstance(patience, timedelta) else timedelta(0, patience)))
    if deadlines:
        wait["deadline"] = wire.write_time(min(deadlines))
    log.info("Deferred to %s", classpath)
    return _Deferred(wait)


def _as_planned(classpath: str, kwargs: dict[str, Any]) -> dict[str, Any] | None:
    """The wait for one of our triggers that the planner stands in for, with no process."""
    kind = import_string(classpath) if classpath.startswith(_OUR_TRIGGERS) else None
    wait: dict[str, Any] | None = kind(**kwargs)._as_wait() if kind and hasattr(kind, "_as_wait") else None
    return wait


def _end_of_try() -> datetime | None:
    ti = current.get_current_context()["ti"]
    limit = ti.task.execution_timeout
    return (ti.start_date or timezone.utcnow()) + limit if limit else None


def _resume_in_time(task: Any, context: Any, wait: Mapping[str, Any]) -> Any:
    end = _end_of_try()
    if end is None:
        return _resume(task, context, wait)
    overrun = f"the task and its wait took longer than its execution_timeout of {task.execution_timeout}"
    seconds_left = end.timestamp() - timezone.utcnow().timestamp()
    if seconds_left <= 0:
        raise AirflowTaskTimeout(overrun)
    with timeout(seconds_left, overrun):
        return _resume(task, context, wait)


def _resume(task: Any, context: Any, wait: Mapping[str, Any]) -> Any:
    resume, wakeup = wait["resume"], wait.get("wakeup", {})
    if wakeup.get("timed_out"):
        return task.resume_execution(TRIGGER_FAIL_REPR, {"error": _TIMED_OUT}, context)
    if cause := wakeup.get("error"):
        return task.resume_execution(TRIGGER_FAIL_REPR, {"error": _FAILED, "traceback": [cause]}, context)

    event = wakeup.get("event") or resume["event"]
    if "state" in event:
        return _end_as_told(event, context)
    if not resume["method"]:
        raise TaskDeferralError("the trigger fired with a plain event, and the deferral has no method_name to take it")
    kwargs = {**encoding.decode(resume["kwargs"]), "event": encoding.decode(event["payload"])}
    context["ti"].next_kwargs = kwargs
    return task.resume_execution(resume["method"], kwargs, context)


def _end_as_told(event: Mapping[str, Any], context: Any) -> None:
    for key, value in encoding.decode(event["xcoms"]).items():
        context["ti"].xcom_push(key, value)
    if event["state"] == "skipped":
        raise AirflowSkipException("the trigger skipped the task")
    if event["state"] != "success":
        raise AirflowFailException("the trigger failed the task")
