"""Sets the scene for a task or a callback, and runs callbacks."""

from __future__ import annotations

import functools
import logging
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

from airflow._authoring.dag import DAG
from airflow._authoring.enums import DagRunState, TaskInstanceState
from airflow._authoring.source import Source
from airflow._execution import context as contexts
from airflow._execution import current
from airflow._execution.context import Context
from airflow._execution.dagrun import DagRun
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import loading, output, problems
from airflow.exceptions import AirflowException, AirflowTaskTerminated
from airflow.utils import timezone

_EVENTS = {"success": "success", "failed": "failure", "up_for_retry": "retry", "skipped": "skipped"}

log = logging.getLogger("airflow.task")


def enter(dag: DAG, instance: dict[str, Any] | None, command: dict[str, Any]) -> current.Attempt:
    """Make this process the one that speaks for that instance."""
    run = DagRun(command["run"], dag)
    ti = TaskInstance._from_record(instance, run) if instance else None
    if ti:
        ti.pid, ti._log_path = os.getpid(), command.get("log_path")
    current.active = current.Attempt(
        run, contexts.build(run, ti, command), instance or {}, command.get("lengths") or {}
    )
    if ti and "item" in command:
        current.active.items[next(iter(command["lengths"])), ti.map_index] = command["item"]
    os.environ.update(contexts.context_to_airflow_vars(current.active.context, in_env_var_format=True))
    # Python reseeds `random` in a fork by itself, and NumPy does not.
    if "numpy.random" in sys.modules and loading.is_shared():
        sys.modules["numpy.random"].seed()
    return current.active


def call(subject: Any, event: str, context: Context) -> None:
    """Run a task's or a DAG's callbacks for an event. One that raises is logged, and the rest still run."""
    callbacks = getattr(subject, f"on_{event}_callback") or ()
    for callback in callbacks if isinstance(callbacks, Iterable) and not callable(callbacks) else [callbacks]:
        guarded(callback, (context,), f"on_{event}_callback {name_of(callback)}", subject._written_at)


def name_of(callback: object) -> str:
    callback = callback.func if isinstance(callback, functools.partial) else callback
    return getattr(callback, "__name__", type(callback).__name__)


def guarded(
    callback: Callable[..., object], arguments: tuple[Any, ...], name: str, place: Source
) -> dict[str, Any] | None:
    """Call it. If it raises, log that and return the problem."""
    output.put_on_disk()
    try:
        callback(*arguments)
    except AirflowTaskTerminated:
        raise
    except BaseException as error:
        log.error("The %s failed", name)
        problem = problems.from_exception(error, place)
        output.write(problem["traceback"])
        return problem
    return None


def has_any_for_end(task: Any) -> bool:
    return bool(
        task.on_success_callback or task.on_failure_callback or task.on_retry_callback or task.on_skipped_callback
    )


def task_ended(ti: TaskInstance, state: str, error: BaseException | None, context: Context) -> None:
    event = _EVENTS.get(state)
    if event is None or not getattr(ti.task, f"on_{event}_callback"):
        return
    ti.state = TaskInstanceState(state)
    ti.end_date = ti.end_date or timezone.convert_to_utc(timezone.utcnow())
    if error is not None:
        context["exception"] = error
    call(ti.task, event, context)


def run_alone(command: dict[str, Any]) -> None:
    """Run a DAG's callback, or that of a task whose own process could not."""
    if "misses" in command:
        from airflow._runtime import missed

        missed.run(command)
        return
    instance, state = command.get("instance") or {}, command["state"]
    dag_id, task_id = command["run"]["dag_id"], instance.get("task_id")
    dag = loading.loaded_dag(dag_id)
    if dag is None or (task_id and not dag.has_task(task_id)):
        log.warning("No callback runs, because the file no longer defines %s", task_id or dag_id)
    elif task_id:
        context = enter(dag, instance, command).context
        cause = command.get("error")
        task_ended(context["ti"], state, AirflowException(cause) if cause else None, context)
    else:
        attempt = enter(dag, command.get("last_instance"), command)
        attempt.run.state = DagRunState(state)
        attempt.context["reason"] = command["run"].get("reason")
        call(dag, _EVENTS[state], attempt.context)
