"""Warnings about tasks that count on something which this machine lacks."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import Any

from airflow._authoring.dag import DAG
from airflow._authoring.operator import BaseOperator
from airflow._host import host
from airflow._runtime import executor_config, problems
from airflow.configuration import conf


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    """Each warning once, at the first task that earns it."""
    first: dict[str, BaseOperator] = {}
    default_queue = conf.get("operators", "default_queue")
    for task in (task for dag in dags for task in dag.tasks):
        arguments = vars(task).get("partial_kwargs", vars(task))
        if task.queue not in (default_queue, *host.pod_queues) and not host.has_workers:
            first.setdefault(
                f"[workers] is not set up, so a task in the queue {task.queue!r} runs on this machine", task
            )
        for message in (*_of_command(arguments), *executor_config.caveats(task)):
            first.setdefault(message, task)
    return [problems.at(task._written_at, message) for message, task in first.items()]


def _of_command(arguments: dict[str, Any]) -> Iterator[str]:
    command, env = arguments.get("bash_command"), arguments.get("env")
    has_own_path = isinstance(env, dict) and "PATH" in env
    if (
        isinstance(command, str)
        and command.lstrip().startswith("airflow ")
        and not has_own_path
        and not shutil.which("airflow")
    ):
        yield "this will fail when it runs: there is no `airflow` command on PATH. See `baram --help` for baram's."
