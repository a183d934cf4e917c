"""Waits for a date and time."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import Any

from airflow._authoring.operator_settings import moment
from airflow._authoring.sensor import BaseSensorOperator
from airflow.providers.standard.triggers.temporal import DateTimeTrigger
from airflow.utils import timezone


class DateTimeSensor(BaseSensorOperator):
    template_fields: Collection[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(target_time, str | datetime):
            raise TypeError(f"target_time must be a datetime or a string, not {target_time!r}")
        self.target_time = target_time if isinstance(target_time, str) else target_time.isoformat()

    @property
    def _moment(self) -> datetime:
        return moment("target_time", self.target_time)

    def poke(self, context: Any) -> bool:
        self.log.info("Waiting until %s", self.target_time)
        return timezone.utcnow() > self._moment


class DateTimeSensorAsync(DateTimeSensor):
    def __init__(
        self,
        *,
        start_from_trigger: bool = False,
        end_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,  # Airflow takes it, and does not use it either
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.start_from_trigger = start_from_trigger
        self.end_from_trigger = end_from_trigger

    def execute(self, context: Any) -> None:
        trigger = DateTimeTrigger(self._moment, end_from_trigger=self.end_from_trigger)
        self.defer(trigger=trigger, method_name="execute_complete")

    def execute_complete(self, context: Any, event: Any = None) -> None:
        pass
