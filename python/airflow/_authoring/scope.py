"""The DAGs and task groups whose `with` blocks are open."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG
    from airflow._authoring.group import TaskGroup

open_dags: list[DAG] = []
open_groups: list[TaskGroup] = []
# DAGs that count as the file's although no global name may hold them.
registered_dags: list[DAG] = []


def current_dag() -> DAG | None:
    return open_dags[-1] if open_dags else None


def current_group(dag: DAG | None) -> TaskGroup | None:
    if open_groups and (dag is None or open_groups[-1].dag is dag):
        return open_groups[-1]
    return dag.task_group if dag else None


class DagContext:
    get_current_dag = get_current = staticmethod(current_dag)


class TaskGroupContext:
    @staticmethod
    def get_current_task_group(dag: DAG | None = None) -> TaskGroup | None:
        return current_group(dag or current_dag())

    get_current = get_current_task_group


class AirflowParsingContext(NamedTuple):
    dag_id: str | None
    task_id: str | None


def get_parsing_context() -> AirflowParsingContext:
    """Name no DAG and no task, because one load of a file may serve any of them."""
    return AirflowParsingContext(None, None)
