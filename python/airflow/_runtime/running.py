"""One attempt at a task, from its context to its result and callbacks."""

from __future__ import annotations

import contextlib
import inspect
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from airflow._authoring.mapped import MappedOperator
from airflow._authoring.operator import BaseOperator, call_hook
from airflow._execution import actions, asset_events, current, handover, mapped_xcoms, waiting, xcom
from airflow._execution.context import Context, advice_for_undated, run_params
from airflow._host import host
from airflow._runtime import callbacks, channel, impersonation, loading, output, problems, stopping
from airflow.exceptions import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    DownstreamTasksSkipped,
)

_NEVER_RETRIED = (AirflowFailException, AirflowSensorTimeout)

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
    if order := result.get("job"):
        try:
            output.flush()
            channel.call("job.hand_over", **order)
            return
        except (channel.CallError, TypeError, ValueError) as refusal:
            result, error = _failure(ti.task, refusal), refusal
    if ti.map_index >= 0:
        result.update(length=int(attempt.has_result), rendered_map_index=ti.rendered_map_index or "")
    output.flush()
    # Only a callback needs the state that the planner chooses, and waiting for it costs a small task much.
    send = channel.call if host.is_interactive or callbacks.has_any_for_end(ti.task) else channel.tell
    try:
        state = send("result", **result, xcoms=attempt.held_xcoms, skip=sorted(attempt.skips))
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
            result = _outcome(task, attempt)
    except BaseException as error:
        _leave_if_forked(task_process, error)
        return _failure(task, error), error
    _leave_if_forked(task_process, SystemExit())
    return result, None


def _outcome(task: BaseOperator, attempt: current.Attempt) -> dict[str, Any]:
    """The result, unless the task fails."""
    ti = attempt.context["ti"]
    try:
        _execute(task, attempt)
    except DownstreamTasksSkipped as skipping:
        attempt.skips.update(item if isinstance(item, str) else item[0] for item in skipping.tasks)
    except AirflowSkipException as reason:
        log.info("Skipped: %s", str(reason) or "no reason was given")
        return {"state": "skipped"}
    except actions.HandOver as handing:
        return {"job": handing.order}
    except BaseException as error:
        if wait := waiting.result_for(error):
            return wait
        raise
    events = asset_events.events_of(ti.task, attempt.context)
    return {"state": "success", **attempt.itemized, **({"asset_events": events} if events else {})}


def _leave_if_forked(task_process: int, ending: BaseException) -> None:
    """A copy that the task made with os.fork unwinds to here too, and must not report."""
    if os.getpid() != task_process:
        output.flush()
        status = (ending.code or 0) if isinstance(ending, SystemExit) else 1
        os._exit(status if isinstance(status, int) else 1)


def _failure(task: BaseOperator, error: BaseException) -> dict[str, Any]:
    problem = problems.from_exception(error, task._written_at)
    output.write(problem["traceback"])
    if advice := advice_for_undated(error, current.attempt().run):
        output.write(advice + "\n")
        problem["message"] += f". {advice}"
    return {"state": "failed", "error": problem, "no_retry": isinstance(error, _NEVER_RETRIED)}


def _execute(task: BaseOperator, attempt: current.Attempt) -> None:
    impersonation.assume(task)
    context = attempt.context
    if task._expansion and attempt.run._dialect == 2:
        context["expanded_ti_count"] = task._expansion.count(context)
    if isinstance(task, MappedOperator):
        task = task._for_instance(context)
    context["params"] = run_params(attempt.run, task).validate()
    vars(task).update(params=context["params"], _constructed=False)  # from here on, a new value draws no edge
    _render(task, attempt)
    attempt.beginning = handover.note_beginning(task)
    with _naming_instance(task, context):
        if attempt.run._dialect == 2:
            _execute_as_airflow_2(task, context)
        else:
            _execute_as_airflow_3(task, context)


def _render(task: BaseOperator, attempt: current.Attempt) -> None:
    try:
        if not task._mapped_as:  # rendering reads its files, and can tell a file's name from another task's value
            task.resolve_template_files()
        task.render_template_fields(attempt.context, task.get_template_env())
    except Exception as error:
        if not actions.is_resuming(attempt.instance):
            raise
        # A built-in operator's job is over, and a failure would have it done again.
        log.warning("Going on with the job's outcome, although the templates no longer render: %s", error)


@contextlib.contextmanager
def _naming_instance(task: BaseOperator, context: Context) -> Iterator[None]:
    """Render `map_index_template` last, since it may use what the task adds to its context."""
    ti = context["ti"]

    def render() -> None:
        if ti.map_index >= 0 and (template := context.get("map_index_template")):
            env = task.dag.get_template_env(force_sandboxed=True)
            ti.rendered_map_index = env.from_string(template).render(context)

    try:
        yield
    except BaseException:
        with contextlib.suppress(Exception):  # the task may not have come as far as what the template needs
            render()
        raise
    render()


def _execute_as_airflow_2(task: BaseOperator, context: Context) -> None:
    _prepare(task, context)
    task_process, value = os.getpid(), None
    try:
        value = _work(task, context)
    except SystemExit as ending:
        if ending.code not in (None, 0) or os.getpid() != task_process:
            raise
    _keep(task, value)
    task.post_execute(context, result=value)


def _execute_as_airflow_3(task: BaseOperator, context: Context) -> None:
    """Here the hooks passed as arguments run even if the class overrides the methods, which get no result."""
    before, after = task._pre_execute_hook, task._post_execute_hook
    task._pre_execute_hook = task._post_execute_hook = None
    _prepare(task, context, before)
    value = _work(task, context)
    call_hook(after, context, value)
    task.post_execute(context)
    _keep(task, value)


def _prepare(task: BaseOperator, context: Context, hook: Callable[..., object] | None = None) -> None:
    if not actions.is_resuming(current.attempt().instance):  # or else the attempt's first process has done this
        call_hook(hook, context)
        task.pre_execute(context)
        callbacks.call(task, "execute", context)


def _work(task: BaseOperator, context: Context) -> Any:
    with stopping.time_limit(task):
        value = waiting.execute(task, context, current.attempt().instance)
        is_generator = inspect.isgenerator(value) and inspect.isgeneratorfunction(task.execute)
        return asset_events.finish(value, context) if is_generator else value


def _keep(task: BaseOperator, value: Any) -> None:
    attempt = current.attempt()
    if not task.do_xcom_push:
        value = None
    if task._is_mapped_over and not task.get_needs_expansion():
        attempt.itemized = mapped_xcoms.itemize(value)
    if value is None:
        return
    if task.multiple_outputs:
        if not isinstance(value, Mapping):
            raise TypeError(f"a task with multiple_outputs must return a dict, not a {type(value).__name__}")
        for key, item in value.items():
            xcom.hold(key, item)
    xcom.hold(xcom.XCOM_RETURN_KEY, value)
    attempt.has_result = True
