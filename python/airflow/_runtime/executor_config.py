"""What a task's executor_config says of the pod that it runs in."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._host import host

_KEYS = ("pod_override", "pod_template_file")


def describe(task: BaseOperator) -> dict[str, Any] | None:
    """A `dag.PodSettings`, for a task that gets a pod."""
    config = task.executor_config
    if not config or task.queue not in host.pod_queues:
        return None
    if not isinstance(config, Mapping):
        raise TypeError(f"executor_config must be a dict, not {config!r}")
    settings: dict[str, Any] = {}
    if path := config.get("pod_template_file"):
        settings["pod_template_file"] = os.fspath(path)
    if override := config.get("pod_override"):
        settings["pod_override"], _ = _as_manifest(override)
    return settings or None


def _as_manifest(override: Any) -> tuple[Any, list[str]]:
    """Also what the conversion would have logged, since a file that loads has no log."""
    from airflow._builtin.kubernetes import models

    complaints: list[str] = []

    def divert(record: logging.LogRecord) -> bool:
        complaints.append(record.getMessage())
        return False

    models.log.addFilter(divert)
    try:
        return models.serialize(models.convert(override, "V1Pod", "pod_override")), complaints
    finally:
        models.log.removeFilter(divert)


def caveats(task: BaseOperator) -> Iterator[str]:
    if not task.executor_config:
        return
    if task.queue not in host.pod_queues:
        yield f"executor_config has no effect, since the queue {task.queue!r} is not one of queues under [pods]"
        return
    for key in task.executor_config:
        if key not in _KEYS:
            yield f"executor_config[{key!r}] has no effect: baram reads only {' and '.join(_KEYS)}"
    if override := task.executor_config.get("pod_override"):
        yield from _as_manifest(override)[1]
