"""Stops a task before its end: at its execution_timeout, or on SIGTERM."""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import time
from collections.abc import Iterator

from airflow._authoring.operator import BaseOperator
from airflow._authoring.operator_settings import duration
from airflow._execution.timeout import LONGEST_SECONDS, timeout
from airflow._host import host
from airflow._runtime import channel, output, problems, sessions
from airflow.exceptions import AirflowTaskTerminated, AirflowTaskTimeout

_ON_KILL_SECONDS = 60  # it may have a remote job to cancel
_DESCENDANT_GRACE_SECONDS = 1

log = logging.getLogger("airflow.task")


def limit_of(task: BaseOperator) -> tuple[float, str]:
    """Its execution_timeout in seconds, and what to say when that has passed."""
    limit = duration("execution_timeout", task.execution_timeout)
    seconds = min(max(limit.total_seconds(), 0), LONGEST_SECONDS)
    return seconds, f"the task ran for longer than its execution_timeout of {limit}"


@contextlib.contextmanager
def time_limit(task: BaseOperator) -> Iterator[None]:
    if not task.execution_timeout:
        yield
        return
    seconds, overdue = limit_of(task)
    # Python handles a signal only between bytecodes, so the binary stands by in case C code never returns.
    channel.call("watchdog", seconds=seconds)
    try:
        with timeout(seconds, overdue):
            yield
    except AirflowTaskTimeout:
        channel.call("watchdog", seconds=_ON_KILL_SECONDS)
        _call_on_kill(task)
        _end_descendants()
        raise
    finally:
        channel.call("watchdog")


@contextlib.contextmanager
def on_sigterm(task: BaseOperator) -> Iterator[None]:
    """Raise AirflowTaskTerminated in the block. Afterwards SIGTERM is ignored, so that the result gets through."""
    task_process = os.getpid()
    stoppable = True

    def stop(*_: object) -> None:
        nonlocal stoppable
        if os.getpid() != task_process:  # a fork of the task, such as a multiprocessing worker
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        if stoppable:
            stoppable = False
            _call_on_kill(task)
            raise AirflowTaskTerminated("the task was stopped by SIGTERM")

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except AirflowTaskTerminated:
        _end_descendants()
        raise
    finally:
        stoppable = False


def _call_on_kill(task: BaseOperator) -> None:
    try:
        task.on_kill()
    except Exception as error:
        log.error("on_kill failed")
        output.write(problems.from_exception(error, task._written_at)["traceback"])


def _end_descendants() -> None:
    """End the rest of the task's session, so that nothing is still at work when callbacks run."""
    if host.is_interactive:  # the session is the user's
        return
    deadline = time.monotonic() + _DESCENDANT_GRACE_SECONDS
    any_left = sessions.signal_others(signal.SIGTERM)
    while any_left and time.monotonic() < deadline:
        time.sleep(0.005)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        any_left = sessions.signal_others(0)
    if any_left:
        sessions.signal_others(signal.SIGKILL)
