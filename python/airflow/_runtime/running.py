"""One attempt at a task, from its context to its result and callbacks."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._execution import current, xcom
from airflow._execution.context import Context, run_params
from airflow._runtime import callbacks, channel, loading, output, problems, stopping
from airflow.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    DownstreamTasksSkipped,
    TaskDeferred,
)

_NEVER_RETRIED = (AirflowFailException, AirflowSensorTimeout, AirflowRescheduleException, TaskDeferred)

log = logging.getLogger("airflow.task")


def run_attempt(command: dict[str, Any]) -> None:
    instance = command["instance"]
    dag = loading.loaded_dag(instance["dag_id"])
    if dag is None or not dag.has_task(instance["task_id"]):
        message = f"the file no longer defines task {instance['task_id']!r} of DAG {instance['dag_id']!r}"
        output.write(message + "\n")
        _report({"state": "failed", "error": {"message": message}})
        return

    attempt = callbacks.enter(dag, instance, command)
    ti = attempt.context["ti"]
    result, error = _attempt(ti.task, attempt)
    output.flush()
    try:
        state = channel.call("result", **result, xcoms=attempt.held_xcoms, skip=sorted(attempt.skips))
    except channel.CallError as refusal:  # an XCom is too large, say
        error, state = refusal, _report(_failure(ti.task, refusal))
    else:
        state = state and state.get("state")
    attempt.held_xcoms.clear()
    if state:
        callbacks.task_ended(ti, state, error, attempt.context)


def _report(result: dict[str, Any]) -> Any:
    try:
        return (channel.call("result", **result) or {}).get("state")
    except channel.CallError:  # the binary has stopped, and its recovery will settle the attempt
        return None


def _attempt(task: BaseOperator, attempt: current.Attempt) -> tuple[dict[str, Any], BaseException | None]:
    task_process = os.getpid()
    try:
        with stopping.on_sigterm(task):
            _execute(task, attempt)
    except BaseException as error:
        _leave_if_forked(task_process, error)
        if isinstance(error, DownstreamTasksSkipped):
            attempt.skips.update(item if isinstance(item, str) else item[0] for item in error.tasks)
        elif isinstance(error, AirflowSkipException):
            log.info("Skipped: %s", str(error) or "no reason was given")
            return {"state": "skipped"}, None
        else:
            return _failure(task, error), error
    _leave_if_forked(task_process, SystemExit())
    return {"state": "success"}, None


def _leave_if_forked(task_process: int, ending: BaseException) -> None:
    """A copy that the task made with os.fork unwinds to here too, and must not report."""
    if os.getpid() != task_process:
        output.flush()
        status = (ending.code or 0) if isinstance(ending, SystemExit) else 1
        os._exit(status if isinstance(status, int) else 1)


def _failure(task: BaseOperator, error: BaseException) -> dict[str, Any]:
    problem = problems.from_exception(error, task._source)
    output.write(problem["traceback"])
    return {"state": "failed", "error": problem, "no_retry": isinstance(error, _NEVER_RETRIED)}


def _execute(task: BaseOperator, attempt: current.Attempt) -> None:
    context = attempt.context
    context["params"] = run_params(attempt.run, task).validate()
    vars(task).update(params=context["params"], _constructed=False)  # from here on, a new value draws no edge
    task.resolve_template_files()
    task.render_template_fields(context, task.get_template_env())
    if attempt.run._dialect == 2:
        _execute_as_airflow_2(task, context)
    else:
        _execute_as_airflow_3(task, context)


def _execute_as_airflow_2(task: BaseOperator, context: Context) -> None:
    task.pre_execute(context)
    callbacks.call(task, "execute", context)
    task_process, value = os.getpid(), None
    try:
        with stopping.time_limit(task):
            value = task.execute(context)
    except SystemExit as ending:
        if ending.code not in (None, 0) or os.getpid() != task_process:
            raise
    _keep(task, value)
    task.post_execute(context, result=value)


def _execute_as_airflow_3(task: BaseOperator, context: Context) -> None:
    """Here the hooks passed as arguments run even if the class overrides the methods, which get no result."""
    before, after = task._pre_execute_hook, task._post_execute_hook
    task._pre_execute_hook = task._post_execute_hook = None
    if before:
        before(context)
    task.pre_execute(context)
    callbacks.call(task, "execute", context)
    with stopping.time_limit(task):
        value = task.execute(context)
    if after:
        after(context, value)
    task.post_execute(context)
    _keep(task, value)


def _keep(task: BaseOperator, value: Any) -> None:
    if value is None or not task.do_xcom_push:
        return
    if task.multiple_outputs:
        if not isinstance(value, Mapping):
            raise TypeError(f"a task with multiple_outputs must return a dict, not a {type(value).__name__}")
        for key, item in value.items():
            xcom.hold(key, item)
    xcom.hold(xcom.XCOM_RETURN_KEY, value)
