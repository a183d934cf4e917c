"""Loads a folder of DAG files into the calling process, as a team's tests do."""

from __future__ import annotations

import graphlib
import os
import sys
import time
from datetime import timedelta
from typing import Any, NamedTuple

from airflow._authoring import source
from airflow._authoring.dag import DAG
from airflow._authoring.source import Source
from airflow._execution.log import LoggingMixin
from airflow._host import host
from airflow._runtime import channel, describing, loading, problems
from airflow._unsupported import method_not_yet
from airflow.configuration import conf
from airflow.exceptions import AirflowDagCycleException, AirflowException

# A DAG file may make a DagBag of the folder that it is in.
_being_loaded: set[str] = set()


def check_cycle(dag: DAG) -> None:
    try:
        graphlib.TopologicalSorter({task.task_id: task.upstream_task_ids for task in dag.tasks}).prepare()
    except graphlib.CycleError as error:
        raise AirflowDagCycleException(f"DAG {dag.dag_id!r} has a cycle: {' >> '.join(error.args[1])}") from None


class FileLoadStat(NamedTuple):
    file: str
    duration: timedelta
    dag_num: int
    task_num: int
    dags: str
    warning_num: int = 0


class DagBag(LoggingMixin):
    """With `read_dags_from_db`, nothing is loaded until `get_dag` asks baram which file has the DAG."""

    def __init__(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        include_examples: bool = False,
        safe_mode: bool | None = None,
        read_dags_from_db: bool = False,
        store_serialized_dags: bool = False,
        load_op_links: bool = True,
        collect_dags: bool = True,
        known_pools: set[str] | None = None,
        bundle_path: Any = None,
    ) -> None:
        self.dag_folder = dag_folder or host.dags_folder
        self.read_dags_from_db = read_dags_from_db or store_serialized_dags
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        self.dagbag_stats: list[FileLoadStat] = []
        if collect_dags and not self.read_dags_from_db:
            self.collect_dags(safe_mode=safe_mode)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def size(self) -> int:
        return len(self.dags)

    def get_dag(self, dag_id: str, session: Any = None) -> DAG | None:
        if self.read_dags_from_db and dag_id not in self.dags:
            known = channel.call("dag.get", dag_id=dag_id)
            if known and known.get("fileloc"):
                self._load(known["fileloc"])
        return self.dags.get(dag_id)

    def collect_dags(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        only_if_updated: bool = True,
        include_examples: bool = False,
        safe_mode: bool | None = None,
    ) -> None:
        folder = os.path.abspath(dag_folder or self.dag_folder)
        if os.path.isdir(folder) and folder not in sys.path:
            sys.path.append(folder)  # as it would be if baram served it
        _adopt_project(folder if os.path.isdir(folder) else os.path.dirname(folder))
        for file in _candidates(folder, safe_mode):
            began = time.monotonic()
            dags = self._load(file)
            took = timedelta(seconds=time.monotonic() - began)
            tasks, ids = sum(dag.task_count for dag in dags), str([dag.dag_id for dag in dags])
            self.dagbag_stats.append(FileLoadStat(file.removeprefix(folder), took, len(dags), tasks, ids))
        self.dagbag_stats.sort(key=lambda stat: stat.duration, reverse=True)

    def process_file(
        self, filepath: str | os.PathLike[str] | None, only_if_updated: bool = True, safe_mode: bool = True
    ) -> list[DAG]:
        return self._load(os.path.abspath(filepath)) if filepath and os.path.isfile(filepath) else []

    def bag_dag(self, dag: DAG, root_dag: DAG | None = None) -> None:
        """Add a DAG, unless the scheduler would refuse it."""
        check_cycle(dag)
        describing.describe_dag(dag)
        earlier = self.dags.get(dag.dag_id, dag).fileloc
        if earlier != dag.fileloc:
            raise AirflowException(f"DAG {dag.dag_id!r} is also defined in {earlier}. Rename one of them.")
        self.dags[dag.dag_id] = dag

    def _load(self, file: str) -> list[DAG]:
        if file in _being_loaded:
            return []
        _being_loaded.add(file)
        self.import_errors.pop(file, None)
        try:
            dags = loading.collect_dags(file)
            for dag in dags:
                self.bag_dag(dag)
        except (Exception, SystemExit) as error:
            self.import_errors[file] = problems.from_exception(error, Source(file, 0))["traceback"]
            return []
        finally:
            _being_loaded.remove(file)
        return dags

    def dagbag_report(self) -> str:
        return "\n".join(
            f"{stat.file}: {stat.dag_num} DAGs, {stat.task_num} tasks, {stat.duration}" for stat in self.dagbag_stats
        )

    sync_to_db = collect_dags_from_db = method_not_yet("sharing a DagBag with the database", "DagBag")


def _adopt_project(dags_folder: str) -> None:
    """Unless an Airflow home is in use, use the plugins and config beside the folder, as `baram check` does."""
    project = os.path.dirname(dags_folder)
    has_home = os.environ.get("AIRFLOW_HOME") or _has_extensions(host.airflow_home)
    if not host.is_interactive or has_home or not _has_extensions(project):
        return
    host.airflow_home, host.dags_folder = project, dags_folder
    host.paths = [dags_folder, os.path.join(project, "config"), conf.get("core", "plugins_folder")]
    sys.path += [path for path in host.paths if path not in sys.path]
    source.is_users.cache_clear()


def _has_extensions(home: str) -> bool:
    return any(os.path.isdir(os.path.join(home, name)) for name in ("config", "plugins"))


def _candidates(path: str, safe_mode: bool | None) -> list[str]:
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    safe = conf.getboolean("core", "dag_discovery_safe_mode") if safe_mode is None else bool(safe_mode)
    return channel.call("dag.files", folder=path, safe_mode=safe) or []
