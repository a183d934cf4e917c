"""How a task skips others."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._execution import current, xcom
from airflow._execution.log import LoggingMixin
from airflow.exceptions import AirflowException, DownstreamTasksSkipped

XCOM_SKIPMIXIN_KEY = "skipmixin_key"
XCOM_SKIPMIXIN_SKIPPED = "skipped"
XCOM_SKIPMIXIN_FOLLOWED = "followed"


class SkipMixin(LoggingMixin):
    """The skips take effect with the task's result. In Airflow 3, skipping also ends a task that is not mapped."""

    def skip(self, *args: Any, tasks: Iterable[Any] | None = None, **ignored: Any) -> None:
        """Takes Airflow 2's `(dag_run, execution_date, tasks)` and Airflow 3's `(ti, tasks)`."""
        if tasks is None:
            tasks = args[1] if len(args) == 2 else args[2]
        if task_ids := [task.task_id for task in tasks if isinstance(task, BaseOperator)]:
            xcom.hold(XCOM_SKIPMIXIN_KEY, {XCOM_SKIPMIXIN_SKIPPED: task_ids})
            self._skip_ids(task_ids)

    def skip_all_except(self, ti: Any, branch_task_ids: str | Iterable[str] | None) -> None:
        """Skip each direct child that is neither chosen nor downstream of a chosen task."""
        task: BaseOperator = ti.task
        followed: set[str] = set()
        for chosen in branch_ids(branch_task_ids):
            if not task.dag.has_task(chosen):
                raise AirflowException(
                    f"the branch chose {chosen!r}, and DAG {task.dag_id!r} has no such task. "
                    f"The tasks after {task.task_id!r} are: {', '.join(sorted(task.downstream_task_ids))}."
                )
            followed |= {chosen, *task.dag.get_task(chosen).get_flat_relative_ids()}
        if children := task.downstream_task_ids:
            xcom.hold(XCOM_SKIPMIXIN_KEY, {XCOM_SKIPMIXIN_FOLLOWED: sorted(children & followed)})
            self._skip_ids(sorted(children - followed))

    def _skip_ids(self, task_ids: list[str]) -> None:
        if not task_ids:
            return
        self.log.info("Skipping %s", ", ".join(task_ids))
        if current.dialect() == 3 and not (current.active and current.active.instance.get("map_index", -1) >= 0):
            raise DownstreamTasksSkipped(tasks=task_ids)
        current.attempt().skips.update(task_ids)


def branch_ids(choice: Any) -> list[str]:
    """What a branch returned, as a list of ids."""
    if choice is None:
        return []
    chosen = list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    if not all(isinstance(item, str) for item in chosen):
        raise AirflowException(f"a branch must return a task id, a list of task ids or None, not {choice!r}")
    return chosen
