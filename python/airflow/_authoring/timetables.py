"""Timetables. They only describe a schedule: the binary does the arithmetic."""

from __future__ import annotations

from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple, TypeAlias

import pendulum
from dateutil.relativedelta import relativedelta

from airflow._runtime import wire
from airflow._unsupported import not_yet
from airflow.configuration import scheduler_flag
from airflow.exceptions import AirflowTimetableInvalid
from airflow.utils.timezone import parse_timezone

Delta: TypeAlias = timedelta | relativedelta


class DataInterval(NamedTuple):
    start: pendulum.DateTime
    end: pendulum.DateTime

    @classmethod
    def exact(cls, at: pendulum.DateTime) -> DataInterval:
        return cls(at, at)


class TimeRestriction(NamedTuple):
    earliest: pendulum.DateTime | None
    latest: pendulum.DateTime | None
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: pendulum.DateTime
    data_interval: DataInterval

    @classmethod
    def exact(cls, at: pendulum.DateTime) -> DagRunInfo:
        return cls(at, DataInterval(at, at))

    @classmethod
    def interval(cls, start: pendulum.DateTime, end: pendulum.DateTime) -> DagRunInfo:
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> pendulum.DateTime:
        return self.data_interval.start


def _span(delta: Delta) -> dict[str, float]:
    if isinstance(delta, timedelta):
        return {"seconds": delta.total_seconds()}
    if not isinstance(delta, relativedelta):
        raise AirflowTimetableInvalid(f"an interval must be a timedelta or a relativedelta, not {delta!r}")
    clock = {name: getattr(delta, name) for name in ("hours", "minutes", "seconds", "microseconds")}
    if delta != relativedelta(years=delta.years, months=delta.months, days=delta.days, **clock):
        raise not_yet(f"a schedule with fixed fields, such as {delta!r},")
    days, part_of_day = divmod(delta.days, 1)
    seconds = timedelta(days=part_of_day, **clock).total_seconds()
    return {"months": delta.years * 12 + delta.months, "days": int(days), "seconds": seconds}


class Timetable:
    description = ""
    periodic = True
    can_be_scheduled = True
    active_runs_limit: int | None = None
    _kind: str

    @property
    def summary(self) -> str:
        return type(self).__name__

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        """The `dag.Schedule` that this stands for."""
        return {"kind": self._kind}


class NullTimetable(Timetable):
    _kind = "none"
    summary = "None"
    periodic = can_be_scheduled = False


class OnceTimetable(Timetable):
    _kind = "once"
    summary = "@once"
    periodic = False


class ContinuousTimetable(Timetable):
    _kind = "continuous"
    summary = "@continuous"
    periodic = False
    active_runs_limit = 1


class _CronTimetable(Timetable):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        if not isinstance(cron, str):
            raise AirflowTimetableInvalid(f"a cron expression must be a string, not {cron!r}")
        self._expression = cron
        self._timezone = parse_timezone(timezone) if isinstance(timezone, str) else timezone

    @property
    def summary(self) -> str:
        return self._expression

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        return {"kind": self._kind, "cron": self._expression, "timezone": wire.zone_name(self._timezone)}


class CronDataIntervalTimetable(_CronTimetable):
    """Runs at each tick, for the interval since the tick before."""

    _kind = "cron_interval"


class CronTriggerTimetable(_CronTimetable):
    """Runs at each tick, with a data interval that reaches back by `interval`."""

    _kind = "cron_trigger"

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo,
        interval: Delta = timedelta(),
        run_immediately: bool | timedelta = False,
    ) -> None:
        super().__init__(cron, timezone)
        self._interval = _span(interval)
        self._run_immediately = run_immediately

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        schedule = super()._describe(dag_timezone) | {"interval": self._interval}
        if isinstance(self._run_immediately, timedelta):
            schedule["run_immediately"] = {"within": self._run_immediately.total_seconds()}
        elif self._run_immediately:
            schedule["run_immediately"] = {"always": True}
        return schedule


class _DeltaTimetable(Timetable):
    def __init__(self, delta: Delta) -> None:
        self._delta = delta
        self._every = _span(delta)
        if min(self._every.values()) < 0 or not any(self._every.values()):
            raise AirflowTimetableInvalid(f"a schedule must be longer than zero, and {delta!r} is not")

    @property
    def summary(self) -> str:
        return str(self._delta)

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        return {"kind": self._kind, "every": self._every, "timezone": wire.zone_name(dag_timezone)}


class DeltaDataIntervalTimetable(_DeltaTimetable):
    """Runs at the end of each period, for that period."""

    _kind = "delta_interval"


class DeltaTriggerTimetable(_DeltaTimetable):
    """Runs once a period, with a data interval that reaches back by `interval`."""

    _kind = "delta_trigger"

    def __init__(self, delta: Delta, *, interval: Delta = timedelta()) -> None:
        super().__init__(delta)
        self._interval = _span(interval)

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        return super()._describe(dag_timezone) | {"interval": self._interval}


def timetable_for(schedule: Any, timezone: tzinfo, dialect: int) -> Timetable:
    """Read a DAG's `schedule` argument."""
    if isinstance(schedule, Timetable):
        if type(schedule).__module__ != __name__ or type(schedule) is Timetable:
            raise not_yet(f"custom timetables ({type(schedule).__name__})")
        return schedule
    if schedule is None or schedule == []:
        return NullTimetable()
    if schedule == "@once":
        return OnceTimetable()
    if schedule == "@continuous":
        return ContinuousTimetable()
    cron_intervals = scheduler_flag("create_cron_data_intervals", default=dialect == 2)
    if isinstance(schedule, str):
        return (CronDataIntervalTimetable if cron_intervals else CronTriggerTimetable)(schedule, timezone=timezone)
    if isinstance(schedule, Delta):
        # Airflow 3.1 lets the setting for cron strings decide this too.
        intervals = scheduler_flag("create_delta_data_intervals", default=dialect == 2 or cron_intervals)
        return DeltaDataIntervalTimetable(schedule) if intervals else DeltaTriggerTimetable(schedule)
    advice = " To run once at a given time, pass '@once' and a start_date." if isinstance(schedule, datetime) else ""
    raise ValueError(f"schedule must be a cron string, a timedelta, a timetable or None, not {schedule!r}.{advice}")
