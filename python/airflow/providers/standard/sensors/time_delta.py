"""Waits for a length of time."""

from __future__ import annotations

import time
from datetime import datetime, timedelta
from typing import Any

from airflow._authoring.sensor import BaseSensorOperator, is_deferrable
from airflow._execution import current
from airflow.providers.standard.triggers.temporal import DateTimeTrigger, TimeDeltaTrigger
from airflow.utils import timezone


class TimeDeltaSensor(BaseSensorOperator):
    """Counts from the end of the run's data interval or, if it has none, from when the run was due."""

    def __init__(
        self, *, delta: timedelta, deferrable: bool | None = None, end_from_trigger: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.delta = delta
        self.deferrable = is_deferrable(deferrable)
        self.end_from_trigger = end_from_trigger

    def _target(self, context: Any) -> datetime:
        target: datetime = (context.get("data_interval_end") or context["dag_run"].run_after) + self.delta
        return target

    def poke(self, context: Any) -> bool:
        self.log.info("Waiting until %s", self._target(context))
        return timezone.utcnow() > self._target(context)

    def execute(self, context: Any) -> Any:
        if not self.deferrable:
            return super().execute(context)
        target, is_airflow_3 = self._target(context), current.dialect() == 3
        if timezone.utcnow() > target:
            return True
        self.defer(
            trigger=DateTimeTrigger(target, end_from_trigger=self.end_from_trigger),
            method_name="execute_complete",
            timeout=timedelta(seconds=self.timeout) if is_airflow_3 else None,
        )

    def execute_complete(self, context: Any, event: Any = None) -> None:
        pass


class TimeDeltaSensorAsync(TimeDeltaSensor):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deferrable = True


class WaitSensor(BaseSensorOperator):
    """Counts from the task's start. A number is minutes."""

    def __init__(self, *, time_to_wait: timedelta | int, deferrable: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_to_wait = time_to_wait if isinstance(time_to_wait, timedelta) else timedelta(minutes=time_to_wait)
        self.deferrable = is_deferrable(deferrable)

    def execute(self, context: Any) -> None:
        if self.deferrable:
            trigger = TimeDeltaTrigger(self.time_to_wait, end_from_trigger=True)
            self.defer(trigger=trigger, method_name="execute_complete")
        time.sleep(self.time_to_wait.total_seconds())
