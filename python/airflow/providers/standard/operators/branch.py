"""The base of tasks that choose which of their children run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._execution.skipping import SkipMixin, branch_ids


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Any, branches_to_execute: str | Iterable[str] | None) -> Any:
        """Follow the tasks named. The id of a group stands for its first tasks."""
        if isinstance(branches_to_execute, Iterator):
            branches_to_execute = list(branches_to_execute)
        ti = context["ti"]
        groups = ti.task.dag.task_group_dict
        task_ids = []
        for chosen in branch_ids(branches_to_execute):
            task_ids += [task.task_id for task in groups[chosen].roots] if chosen in groups else [chosen]
        self.skip_all_except(ti, task_ids)
        return branches_to_execute


class BaseBranchOperator(BaseOperator, BranchMixIn):
    def choose_branch(self, context: Any) -> str | Iterable[str] | None:
        raise NotImplementedError(f"{self.task_type} must define choose_branch(self, context)")

    def execute(self, context: Any) -> Any:
        return self.do_branch(context, self.choose_branch(context))
