"""Waits for a time of day."""

from __future__ import annotations

import functools
from datetime import datetime, time
from typing import Any

from airflow._authoring.sensor import BaseSensorOperator, is_deferrable
from airflow.providers.standard.triggers.temporal import DateTimeTrigger
from airflow.utils import timezone


class TimeSensor(BaseSensorOperator):
    """The time is today's, in the DAG's zone, whatever the run's date."""

    def __init__(
        self,
        *,
        target_time: time,
        deferrable: bool | None = None,
        start_from_trigger: bool = False,
        end_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,  # Airflow takes it, and does not use it either
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(target_time, time):
            raise TypeError(f"target_time must be a time of day, as in datetime.time(6, 30), not {target_time!r}")
        self.target_time = target_time
        self.deferrable = is_deferrable(deferrable)
        self.start_from_trigger = start_from_trigger
        self.end_from_trigger = end_from_trigger

    @functools.cached_property
    def target_datetime(self) -> datetime:
        zone = self.dag.timezone
        return timezone.convert_to_utc(datetime.combine(datetime.now(zone).date(), self.target_time, zone))

    def poke(self, context: Any) -> bool:
        self.log.info("Waiting until %s", self.target_datetime)
        return timezone.utcnow() > self.target_datetime

    def execute(self, context: Any) -> None:
        if self.deferrable or self.start_from_trigger:
            trigger = DateTimeTrigger(self.target_datetime, end_from_trigger=self.end_from_trigger)
            self.defer(trigger=trigger, method_name="execute_complete")
        super().execute(context)

    def execute_complete(self, context: Any, event: Any = None) -> None:
        pass


class TimeSensorAsync(TimeSensor):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deferrable = True
