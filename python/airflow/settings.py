"""The few of Airflow's global settings that DAGs read."""

from __future__ import annotations

import json as json
from collections.abc import Callable
from typing import Any

from airflow import _finder
from airflow._execution.log import LOG_FORMAT as LOG_FORMAT
from airflow._host import host
from airflow.configuration import conf
from airflow.utils import timezone

# Looked up on use, because this module may be imported before the binary has sent its settings.
_SETTINGS: dict[str, Callable[[], Any]] = {
    "AIRFLOW_HOME": lambda: host.airflow_home,
    "DAGS_FOLDER": lambda: host.dags_folder,
    "PLUGINS_FOLDER": lambda: conf.get("core", "plugins_folder"),
    "TIMEZONE": timezone.default_timezone,
}
_exported = _finder.exports(__name__)


def pod_mutation_hook(pod: Any) -> None:
    """Let the cluster policies of this name change a pod before it is started."""
    from airflow._runtime import policies

    for hook in policies.hooks(policies.load(), "pod_mutation_hook"):
        hook(pod)


def __getattr__(name: str) -> Any:
    return _SETTINGS[name]() if name in _SETTINGS else _exported(name)
