"""What tasks and task groups have in common: a place in a DAG, and neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow._authoring.edges import DependencyMixin
from airflow.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG
    from airflow._authoring.group import TaskGroup
    from airflow._authoring.operator import BaseOperator


class DAGNode(DependencyMixin):
    _dag: DAG | None = None
    task_group: TaskGroup | None = None

    @property
    def node_id(self) -> str:
        raise NotImplementedError

    @property
    def dag(self) -> DAG:
        if self._dag is None:
            raise AirflowException(f"{self!r} is in no DAG. Create it inside `with DAG(...)`, or pass dag= to it.")
        return self._dag

    @dag.setter
    def dag(self, dag: DAG) -> None:
        self._join(dag)

    def _join(self, dag: DAG) -> None:
        self._dag = dag

    def has_dag(self) -> bool:
        return self._dag is not None

    def get_dag(self) -> DAG | None:
        return self._dag

    @property
    def dag_id(self) -> str:
        return self._dag.dag_id if self._dag else "adhoc_airflow"

    @property
    def upstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=False)

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        raise NotImplementedError

    def get_direct_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.get_task(task_id) for task_id in sorted(self.get_direct_relative_ids(upstream))]

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        """The ids of all descendants, or of all ancestors."""
        found: set[str] = set()
        pending = set(self.get_direct_relative_ids(upstream))
        while pending:
            task_id = pending.pop()
            found.add(task_id)
            pending |= self.dag.get_task(task_id).get_direct_relative_ids(upstream) - found
        return found

    def get_flat_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.get_task(task_id) for task_id in sorted(self.get_flat_relative_ids(upstream))]
