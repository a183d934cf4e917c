"""Skips work in runs that are catching up."""

from __future__ import annotations

from typing import Any

from airflow.providers.standard.operators.branch import BaseBranchOperator
from airflow.utils import timezone


class LatestOnlyOperator(BaseBranchOperator):
    """Skips its children unless the run is manual, or by the clock is the most recent one."""

    ui_color = "#e9ffdb"

    def choose_branch(self, context: Any) -> list[str]:
        run, children = context["dag_run"], sorted(self.downstream_task_ids)
        if run.external_trigger:
            return children
        interval = self.dag.get_run_data_interval(run)
        following = self.dag.next_dagrun_info(interval, restricted=False)
        if following is None or interval.end < timezone.utcnow() <= following.data_interval.end:
            return children
        self.log.info("This is not the latest run: the next was due at %s", following.run_after)
        return []
