"""Finds a trigger's class, and tells when the code that this process has imported is out of date."""

from __future__ import annotations

import importlib
import os
import sys
import time
from types import ModuleType
from typing import Any

from airflow._authoring import source
from airflow._runtime import channel, loading
from airflow.utils.module_loading import import_string


class TriggerClasses:
    def __init__(self) -> None:
        self._began = time.time_ns()
        self._found: dict[tuple[str, str], Any] = {}
        self._dag_files: set[str] = set()
        self._stamps: dict[str, object] = {}

    def find(self, classpath: str, dag_file: str) -> Any:
        if (classpath, dag_file) not in self._found:
            channel.call("trigger.importing")
            importlib.invalidate_caches()
            try:
                self._found[classpath, dag_file] = self._import(classpath, dag_file)
            finally:
                channel.call("trigger.imported")
        return self._found[classpath, dag_file]

    def _import(self, classpath: str, dag_file: str) -> Any:
        try:
            return import_string(classpath)
        except ImportError:
            pass
        # The DAG file may define the class, or add the class's folder to sys.path.
        if dag_file not in self._dag_files:
            loading.load_dags(dag_file)
            self._dag_files.add(dag_file)
        module, _, name = classpath.rpartition(".")
        if module == os.path.splitext(os.path.basename(dag_file))[0]:
            for file, loaded in _imported_files():
                if file == dag_file:
                    if not hasattr(loaded, name):
                        raise ImportError(f"module {module!r} has nothing named {name!r}")
                    return getattr(loaded, name)
        return import_string(classpath)

    def are_stale(self) -> bool:
        """Whether a file of the user's has changed since it was imported. A file's first stamp is taken here."""
        files = {file for file, _ in _imported_files() if not source.is_installed(file) or source.is_users(file)}
        for file in filter(os.path.exists, files | self._dag_files):  # a zip's members do not exist as files
            status = os.stat(file)
            stamp = status.st_ino, status.st_size, status.st_ctime_ns
            if self._stamps.setdefault(file, stamp) != stamp or status.st_ctime_ns > self._began:
                return True
        return False


def _imported_files() -> list[tuple[str, ModuleType]]:
    # Through `vars`, since a lazy module would load on being asked.
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [(file, module) for module in modules if isinstance(file := vars(module).get("__file__"), str)]
