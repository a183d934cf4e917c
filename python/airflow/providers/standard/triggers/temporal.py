"""Triggers that fire at a time. The planner keeps these as timers, so `run` serves only subclasses."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any

from airflow._execution import waiting
from airflow._execution.trigger import BaseTrigger, TaskSuccessEvent, TriggerEvent
from airflow._runtime import wire
from airflow.utils import timezone

_LONGEST_SLEEP_SECONDS = 60  # the clock may be set meanwhile


class DateTimeTrigger(BaseTrigger):
    """Fires at `moment`, which is also the event."""

    def __init__(self, moment: datetime, *, end_from_trigger: bool = False) -> None:
        super().__init__()
        if not isinstance(moment, datetime):
            raise TypeError(f"moment must be a datetime, not {moment!r}")
        if timezone.is_naive(moment):
            raise ValueError(f"the moment {moment} needs a time zone")
        self.moment = timezone.convert_to_utc(moment)
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.DateTimeTrigger", {"moment": self.moment, "end_from_trigger": self.end_from_trigger}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        import asyncio  # too heavy for a task that only defers

        while (left := self.moment.timestamp() - time.time()) > 0:
            await asyncio.sleep(min(left, _LONGEST_SLEEP_SECONDS))
        yield self._event()

    def _event(self) -> TriggerEvent:
        return TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)

    def _as_wait(self) -> dict[str, Any]:
        return {"until": wire.write_time(self.moment), "resume": {"event": waiting.write_event(self._event())}}


class TimeDeltaTrigger(DateTimeTrigger):
    """Fires that long after it was made, however often it is restarted."""

    def __init__(self, delta: timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(timezone.utcnow() + delta, end_from_trigger=end_from_trigger)
