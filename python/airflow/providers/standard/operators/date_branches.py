"""Branches that go by the time or the day of the week."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from airflow.exceptions import AirflowException
from airflow.providers.standard.operators.branch import BaseBranchOperator
from airflow.providers.standard.weekday import WeekDay
from airflow.utils import timezone


class _DateBranch(BaseBranchOperator):
    def __init__(
        self,
        *,
        follow_task_ids_if_true: str | Iterable[str],
        follow_task_ids_if_false: str | Iterable[str],
        use_task_logical_date: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.use_task_logical_date = use_task_logical_date

    def choose_branch(self, context: Any) -> str | Iterable[str]:
        run = context["dag_run"]
        moment = (run.logical_date or run.run_after) if self.use_task_logical_date else timezone.utcnow()
        return self.follow_task_ids_if_true if self._holds_at(moment) else self.follow_task_ids_if_false

    def _holds_at(self, moment: datetime) -> bool:
        raise NotImplementedError


class BranchDateTimeOperator(_DateBranch):
    """Asks whether it is now between two bounds, both included. A bound with no zone is in the DAG's."""

    def __init__(
        self,
        *,
        target_lower: datetime | time | None,
        target_upper: datetime | time | None,
        use_task_execution_date: bool = False,  # the name before Airflow 2.3
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if target_lower is None and target_upper is None:
            raise AirflowException(f"task {self.task_id!r} needs a target_lower, a target_upper or both")
        self.target_lower = target_lower
        self.target_upper = target_upper
        self.use_task_logical_date |= use_task_execution_date

    def _holds_at(self, moment: datetime) -> bool:
        # As in Airflow, a time of day is put on the moment's date in UTC.
        lower, upper = (
            datetime.combine(moment.date(), bound) if isinstance(bound, time) else bound
            for bound in (self.target_lower, self.target_upper)
        )
        start, end = (bound and timezone.coerce_datetime(bound, self.dag.timezone) for bound in (lower, upper))
        has_time_of_day = isinstance(self.target_lower, time) or isinstance(self.target_upper, time)
        if start and end and end < start and has_time_of_day:
            end += timedelta(days=1)
        return (start or moment) <= moment <= (end or moment)


class BranchDayOfWeekOperator(_DateBranch):
    """Asks whether today, in the DAG's zone, is one of some days. A logical date is read in UTC."""

    def __init__(
        self,
        *,
        week_day: str | WeekDay | Iterable[str | WeekDay],
        use_task_execution_day: bool = False,  # the name before Airflow 2.3
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self._days = WeekDay.validate_week_day(week_day)
        self.use_task_logical_date |= use_task_execution_day

    def _holds_at(self, moment: datetime) -> bool:
        day = moment if self.use_task_logical_date else moment.astimezone(self.dag.timezone)
        return day.isoweekday() in self._days
