"""Cluster policies: the functions of `airflow_local_settings`, and of packages with an `airflow.policy` entry point."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from airflow._host import host
from airflow.exceptions import AirflowClusterPolicySkipDag

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG

_LOCAL_SETTINGS = "airflow_local_settings"


def hookimpl(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Marks a policy or a listener in Airflow. Here a policy is known by its name alone."""
    return function or hookimpl


@functools.cache
def any_installed() -> bool:
    """Asked at every load, and importlib.metadata would take longer to import than a task takes to run."""
    for folder in set(sys.path).difference(host.paths):
        for path in glob.glob(f"{glob.escape(folder)}/*-info/entry_points.txt"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                if b"[airflow.policy]" in file.read():
                    return True
    return False


@functools.cache
def had_local_settings() -> bool:
    """Asked once, for the ways to be found other than as a file or a folder on the path."""
    return find_spec(_LOCAL_SETTINGS) is not None


def _has_local_settings() -> bool:
    # A search in vain would be an eighth of a small file's load.
    places = (f"{folder or os.curdir}/{_LOCAL_SETTINGS}" for folder in sys.path)
    may_have = had_local_settings() or any(os.access(place + end, os.F_OK) for place in places for end in (".py", ""))
    return may_have and find_spec(_LOCAL_SETTINGS) is not None


def load() -> list[Any]:
    """The modules that hold policies, in the order that they apply."""
    modules = [import_module(_LOCAL_SETTINGS)] if _LOCAL_SETTINGS in sys.modules or _has_local_settings() else []
    if any_installed():
        from importlib.metadata import entry_points

        modules += [entry.load() for entry in entry_points(group="airflow.policy")]
    return modules


def hooks(modules: list[Any], name: str) -> list[Callable[..., Any]]:
    return [getattr(module, name) for module in modules if name in getattr(module, "__all__", dir(module))]


def admit(dag: DAG, modules: list[Any]) -> bool:
    """Let the policies change a DAG. False means that one skipped it, and a violation is raised."""
    try:
        for dag_policy in hooks(modules, "dag_policy"):
            dag_policy(dag)
        for task_policy in hooks(modules, "task_policy"):
            for task in dag.tasks:
                task_policy(task)
    except AirflowClusterPolicySkipDag:
        return False
    return True
