"""Timetables that are made from a list: of times, or of cron expressions."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import Any

import pendulum

from airflow._authoring.timetables import CronTriggerTimetable, Delta, Timetable
from airflow._runtime import wire
from airflow.exceptions import AirflowTimetableInvalid


class EventsTimetable(Timetable):
    """Runs at each of the times. With `restrict_to_events`, a manual run stands for the latest of them."""

    _kind = "events"

    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        self.event_dates = list(event_dates)
        for event in self.event_dates:
            if not isinstance(event, datetime):
                raise AirflowTimetableInvalid(f"each of event_dates must be a datetime, and {event!r} is not")
        self.event_dates.sort()
        self.restrict_to_events = restrict_to_events
        self.description = description or f"{len(self.event_dates)} events"

    @property
    def summary(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return self.summary

    def serialize(self) -> dict[str, Any]:
        return {
            "event_dates": [event.isoformat() for event in self.event_dates],
            "restrict_to_events": self.restrict_to_events,
            "description": self.description,
        }

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        events = map(pendulum.DateTime.fromisoformat, data["event_dates"])
        return cls(events, data["restrict_to_events"], description=data.get("description"))

    def _built_in(self) -> dict[str, Any]:
        return {
            "kind": self._kind,
            "summary": self.summary,
            "events": [wire.write_time(event) for event in self.event_dates],
            "restrict_to_events": bool(self.restrict_to_events),
        }


class MultipleCronTriggerTimetable(Timetable):
    """Runs whenever one of the expressions ticks, and once if several do."""

    _kind = "multi_cron_trigger"

    def __init__(
        self,
        *crons: str,
        timezone: str | tzinfo,
        interval: Delta = timedelta(),
        run_immediately: bool | timedelta = False,
    ) -> None:
        if not crons:
            raise ValueError("MultipleCronTriggerTimetable needs at least one cron expression")
        self._timetables = [
            CronTriggerTimetable(cron, timezone=timezone, interval=interval, run_immediately=run_immediately)
            for cron in crons
        ]
        self.description = ", ".join(crons)

    @property
    def summary(self) -> str:
        return ", ".join(self._expressions())

    def _expressions(self) -> list[str]:
        return [timetable._expression for timetable in self._timetables]

    def serialize(self) -> dict[str, Any]:
        shared = self._timetables[0].serialize()
        del shared["expression"]
        return shared | {"expressions": self._expressions()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls(*data["expressions"], **CronTriggerTimetable._options(data))

    def _built_in(self) -> dict[str, Any]:
        shared = self._timetables[0]._built_in()
        del shared["cron"]
        return shared | {"kind": self._kind, "crons": self._expressions()}
