"""How a built-in operator has Go do its work, and gets the outcome. See "Jobs" in docs/protocol.md."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import Any

from airflow._execution import current, encoding
from airflow._execution.handover import Beginning
from airflow._host import host
from airflow._runtime import channel, output, wire
from airflow.exceptions import AirflowException, AirflowTaskTimeout
from airflow.utils import timezone

# Within the five seconds that the binary allows after an execution_timeout. It sees to the rest itself.
_STOP_SECONDS = 3


class HandOver(BaseException):
    """Ends the process, and leaves the attempt to the binary."""

    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order


def perform(
    task: Any,
    context: Any,
    kind: str,
    spec: Mapping[str, Any],
    *,
    then: str,
    kwargs: Mapping[str, Any] | None = None,
    deferrable: bool = False,
) -> Any:
    """Have Go do a job, then return `task.<then>(context, value, **kwargs)`, in a new process if it can be.

    Call it as the last statement of `execute`. A job that fails raises AirflowException.
    """
    beginning = _beginning_of(task)
    if beginning is None or (not deferrable and beginning.needs_process()):
        return getattr(task, then)(context, run(kind, spec), **(kwargs or {}))
    note = {"then": then, "kwargs": encoding.encode(dict(kwargs or {}))}
    order = {"kind": kind, "spec": spec, "resume": note}
    if task.execution_timeout:
        began = context["ti"].start_date if deferrable else None
        order["deadline"] = wire.write_time((began or timezone.utcnow()) + task.execution_timeout)
    if deferrable:
        order["deferral"] = task.task_type
    else:  # a deferral's note is not encrypted, and nobody expects attributes to outlast one
        note["attributes"] = beginning.changes()
    raise HandOver(order)


def run(kind: str, spec: Mapping[str, Any]) -> Any:
    """Have Go do a job while this process waits."""
    return wait(start(kind, spec))


def start(kind: str, spec: Mapping[str, Any]) -> str:
    if current.active is None and not host.is_interactive:
        raise AirflowException(f"baram's built-in {kind} works only inside a task or a callback. Move this call there.")
    output.flush()
    job: str = channel.call("job.start", kind=kind, spec=spec)
    return job


def wait(job: str) -> Any:
    """Return a job's value. If a timeout or a signal interrupts this, the job is stopped."""
    outcome = None
    try:
        while outcome is None:
            outcome = channel.call("job.wait", id=job)
    except BaseException:
        stop(job)
        raise
    return _value_of(outcome)


def stop(job: str) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    try:
        while channel.call("job.stop", id=job) is None and time.monotonic() < deadline:
            pass
    except channel.CallError:  # it has just ended, or the binary has
        pass


def is_resuming(instance: Mapping[str, Any]) -> bool:
    return "then" in instance.get("wait", {}).get("resume", {})


def resume(task: Any, context: Any, wait: Mapping[str, Any]) -> Any:
    """Go on where `perform` left off, in the process that gets the job's outcome."""
    outcome, note = wait.get("wakeup", {}), wait["resume"]
    vars(task).update({name: encoding.decode(value) for name, value in note.get("attributes", {}).items()})
    if outcome.get("timed_out"):
        raise AirflowTaskTimeout(f"the task ran for longer than its execution_timeout of {task.execution_timeout}")
    return getattr(task, note["then"])(context, _value_of(outcome), **encoding.decode(note["kwargs"]))


def unsupported(owner: str, what: str, *, provider: str) -> AirflowException:
    """The error for an argument or a method that only the real provider has."""
    package = "apache-airflow-providers-" + provider.replace(".", "-")
    advice = f"Install {package} into the Python that baram uses"
    if provider in host.prefer_built_in and not owner.endswith("Hook"):  # that setting hides no hook
        advice += f', and take "{provider}" out of prefer_built_in'
    return AirflowException(f"baram's built-in {owner} does not support {what}. {advice}.")


def _value_of(outcome: Mapping[str, Any]) -> Any:
    if error := outcome.get("error"):
        raise AirflowException(error)
    return outcome.get("event")


def _beginning_of(task: Any) -> Beginning | None:
    """None unless this is the attempt's own task, in its first process. Another task may have made the operator."""
    attempt = current.active
    if attempt is None or host.is_interactive or is_resuming(attempt.instance):
        return None
    beginning = attempt.beginning
    return beginning if beginning and beginning.task is task and attempt.context["ti"].pid == os.getpid() else None
