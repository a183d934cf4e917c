"""Waits for a day of the week."""

from __future__ import annotations

from typing import Any

from airflow._authoring.sensor import BaseSensorOperator
from airflow.providers.standard.weekday import WeekDay
from airflow.utils import timezone


class DayOfWeekSensor(BaseSensorOperator):
    """Looks at today in UTC, or with `use_task_logical_date` at the run's date."""

    def __init__(
        self,
        *,
        week_day: Any,
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,  # the name before Airflow 2.4
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day
        self._week_day_num = WeekDay.validate_week_day(week_day)

    def poke(self, context: Any) -> bool:
        run = context["dag_run"]
        day = (run.logical_date or run.run_after) if self.use_task_logical_date else timezone.utcnow()
        self.log.info("Waiting for %s; the day is %s", self.week_day, WeekDay(day.isoweekday()).name)
        return day.isoweekday() in self._week_day_num
