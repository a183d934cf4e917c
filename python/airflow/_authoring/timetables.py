"""Timetables. A built-in one describes its schedule to the binary, which does the arithmetic.

Their methods are for users' subclasses, which the planner consults through `_runtime.custom_timetables`.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple, TypeAlias

import pendulum
from dateutil.relativedelta import relativedelta

from airflow._runtime import channel, wire
from airflow._unsupported import not_yet
from airflow.configuration import scheduler_flag
from airflow.exceptions import AirflowTimetableInvalid
from airflow.utils.timezone import convert_to_utc, parse_timezone, utcnow

Delta: TypeAlias = timedelta | relativedelta

_ANSWERS = ("next_dagrun_info", "infer_manual_data_interval", "generate_run_id")
_STEPS = ("_get_next", "_get_prev", "_align_to_next", "_align_to_prev", "_skip_to_latest", "_calc_first_run")

# The time that the planner asks about, which for `baram check --now` is not the present.
clock: ContextVar[pendulum.DateTime | None] = ContextVar("clock", default=None)


def now() -> pendulum.DateTime:
    return clock.get() or convert_to_utc(utcnow())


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


def write_interval(interval: DataInterval) -> dict[str, str]:
    return {"data_interval_start": wire.write_time(interval.start), "data_interval_end": wire.write_time(interval.end)}


def read_interval(record: dict[str, Any]) -> Any:
    """A DataInterval, or None if the record has none."""
    start, end = (wire.read_time(record.get(f"data_interval_{side}")) for side in ("start", "end"))
    return DataInterval(start, end) if end else None


def _write_delta(delta: Delta) -> Any:
    return delta.total_seconds() if isinstance(delta, timedelta) else _span(delta)


def _read_delta(written: Any) -> Delta:
    return relativedelta(**written) if isinstance(written, dict) else timedelta(seconds=written)


class Timetable:
    """The base of all timetables. One that users derive from it defines `next_dagrun_info` and its manual twin."""

    description = ""
    periodic = True
    can_be_scheduled = True
    run_ordering: Sequence[str] = ("data_interval_end", "logical_date")
    active_runs_limit: int | None = None
    _kind: str | None = None

    @property
    def summary(self) -> str:
        return type(self).__name__

    def validate(self) -> None:
        """Raise AirflowTimetableInvalid to keep the DAG from loading."""

    def serialize(self) -> dict[str, Any]:
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls()

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        times = {"earliest": restriction.earliest, "latest": restriction.latest, "now": now()}
        run = channel.call(
            "schedule.after",
            schedule=self._built_in_for("next_dagrun_info"),
            catchup=bool(restriction.catchup),
            **{name: wire.write_time(time) for name, time in times.items() if time},
            **(write_interval(last_automated_data_interval) if last_automated_data_interval else {}),
        )
        return DagRunInfo(wire.read_time(run["run_after"]), read_interval(run)) if run else None

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        arguments = {"schedule": self._built_in_for("infer_manual_data_interval"), "from": wire.write_time(run_after)}
        interval: DataInterval = read_interval(channel.call("schedule.manual", **arguments))
        return interval

    def generate_run_id(self, *, run_type: str, data_interval: DataInterval | None, **times: Any) -> str:
        return f"{run_type}__{(times.get('logical_date') or times['run_after']).isoformat()}"

    def _built_in(self) -> dict[str, Any]:
        """The `dag.Schedule` of the built-in class that this is, or derives from."""
        return {"kind": self._kind}

    def _built_in_for(self, method: str) -> dict[str, Any]:
        if self._kind is None:
            raise NotImplementedError(f"the timetable {type(self).__name__} must define {method}")
        return self._built_in()

    def _users_classes(self) -> list[type]:
        return [cls for cls in type(self).__mro__[:-1] if not cls.__module__.startswith("airflow._")]

    def _overrides(self, *methods: str) -> bool:
        return any(method in vars(cls) for cls in self._users_classes() for method in methods)

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        """The `dag.Schedule` that this stands for."""
        if not self.can_be_scheduled and not self._overrides("infer_manual_data_interval"):
            return {"kind": "none"}
        if self._kind and not self._overrides(*_ANSWERS, *_STEPS):
            return self._built_in()
        from airflow._runtime.custom_timetables import revision_of

        return {"kind": "custom", "summary": str(self.summary), "revision": revision_of(self)}


class _TrivialTimetable(Timetable):
    periodic = False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)


class NullTimetable(_TrivialTimetable):
    _kind = "none"
    summary = "None"
    can_be_scheduled = False


class OnceTimetable(_TrivialTimetable):
    _kind = "once"
    summary = "@once"


class ContinuousTimetable(_TrivialTimetable):
    _kind = "continuous"
    summary = "@continuous"
    active_runs_limit = 1


class _Ticks:
    """The steps of a repeating schedule. Users' classes call and override them, so the names are Airflow's."""

    def _get_next(self, current: pendulum.DateTime) -> pendulum.DateTime:
        raise NotImplementedError

    def _get_prev(self, current: pendulum.DateTime) -> pendulum.DateTime:
        raise NotImplementedError

    def _align_to_next(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return current

    def _align_to_prev(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return current

    def _beat(self) -> dict[str, Any]:
        """The fields of `dag.Schedule` that say when it ticks."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))


class CronMixin(_Ticks):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        if not isinstance(cron, str):
            raise AirflowTimetableInvalid(f"a cron expression must be a string, not {cron!r}")
        self._expression = self.description = cron
        self._timezone = parse_timezone(timezone) if isinstance(timezone, str | int) else timezone

    @property
    def summary(self) -> str:
        return self._expression

    def _beat(self) -> dict[str, Any]:
        return {"cron": self._expression, "timezone": wire.zone_name(self._timezone)}

    def _serialize_beat(self) -> dict[str, Any]:
        return {"expression": self._expression, "timezone": wire.zone_name(self._timezone)}

    def _step(self, current: datetime, back: bool) -> pendulum.DateTime:
        arguments = {"schedule": {"kind": "cron_trigger", **self._beat()}, "from": wire.write_time(current)}
        tick: pendulum.DateTime | None = wire.read_time(channel.call("schedule.step", back=back, **arguments))
        if tick is None:
            raise AirflowTimetableInvalid(f"{self._expression!r} has no tick {'before' if back else 'after'} {current}")
        return tick

    def _get_next(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return self._step(current, back=False)

    def _get_prev(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return self._step(current, back=True)

    def _align_to_next(self, current: pendulum.DateTime) -> pendulum.DateTime:
        following = self._get_next(current)
        return current if self._get_prev(following) == current else following

    def _align_to_prev(self, current: pendulum.DateTime) -> pendulum.DateTime:
        preceding = self._get_prev(current)
        return current if self._get_next(preceding) == current else preceding


class DeltaMixin(_Ticks):
    def __init__(self, delta: Delta) -> None:
        self._delta = delta
        parts = _span(delta).values()
        if min(parts) < 0 or not any(parts):
            raise AirflowTimetableInvalid(f"a schedule must be longer than zero, and {delta!r} is not")

    @property
    def summary(self) -> str:
        return str(self._delta)

    def _beat(self) -> dict[str, Any]:
        return {"every": _span(self._delta)}

    def _get_next(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return convert_to_utc(current + self._delta)

    def _get_prev(self, current: pendulum.DateTime) -> pendulum.DateTime:
        return convert_to_utc(current - self._delta)


class _SteppedTimetable(_Ticks, Timetable):
    """The binary cannot call a step that a subclass has changed, so then the run is put together here."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last = last_automated_data_interval
        if self._kind and not self._overrides(*_STEPS):
            return super().next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        return self._from_steps(last, restriction)

    def _from_steps(self, last: DataInterval | None, restriction: TimeRestriction) -> DagRunInfo | None:
        raise NotImplementedError

    def _built_in(self) -> dict[str, Any]:
        return super()._built_in() | self._beat()

    def _describe(self, dag_timezone: tzinfo) -> dict[str, Any]:
        return {"timezone": wire.zone_name(dag_timezone)} | super()._describe(dag_timezone)


class _DataIntervalTimetable(_SteppedTimetable):
    def _skip_to_latest(self, earliest: pendulum.DateTime | None) -> pendulum.DateTime:
        """Where the newest complete interval began, unless `earliest` is later."""
        start = self._get_prev(self._latest_tick())
        return max(start, self._align_to_next(earliest)) if earliest else start

    def _latest_tick(self) -> pendulum.DateTime:
        return self._align_to_prev(now())

    def _from_steps(self, last: DataInterval | None, restriction: TimeRestriction) -> DagRunInfo | None:
        earliest, latest, catchup = restriction
        floors = [self._align_to_prev(last.end)] if last else []
        if not catchup:
            floors.append(self._skip_to_latest(earliest))
        elif earliest:
            floors.append(self._align_to_next(earliest))
        start = max(floors, default=None)
        if start is None or (latest and start > latest):
            return None
        return DagRunInfo.interval(start, self._get_next(start))

    def infer_manual_data_interval(self, run_after: pendulum.DateTime) -> DataInterval:
        end = self._align_to_prev(run_after)
        return DataInterval(self._get_prev(end), end)


class _TriggerTimetable(_SteppedTimetable):
    _interval: Delta = timedelta()
    _run_immediately: bool | timedelta = False

    def _calc_first_run(self) -> pendulum.DateTime:
        """The first tick of a DAG with neither a start date nor a history."""
        first: Any = Timetable.next_dagrun_info(
            self, last_automated_data_interval=None, restriction=TimeRestriction(None, None, True)
        )
        return self._align_to_next(first.run_after)

    def _from_steps(self, last: DataInterval | None, restriction: TimeRestriction) -> DagRunInfo | None:
        earliest, latest, catchup = restriction
        floors = [self._get_next(last.end)] if last else []
        if earliest and not (last and catchup):
            floors.append(self._align_to_next(earliest))
        tick = max(floors) if floors else self._calc_first_run()
        if not catchup:
            tick = max(tick, self._align_to_prev(now()))
        return None if latest and tick > latest else DagRunInfo.interval(convert_to_utc(tick - self._interval), tick)

    def _built_in(self) -> dict[str, Any]:
        schedule = super()._built_in() | {"interval": _span(self._interval)}
        if isinstance(self._run_immediately, timedelta):
            schedule["run_immediately"] = {"within": self._run_immediately.total_seconds()}
        elif self._run_immediately:
            schedule["run_immediately"] = {"always": True}
        return schedule


class CronDataIntervalTimetable(CronMixin, _DataIntervalTimetable):
    """Runs at each tick, for the interval since the tick before."""

    _kind = "cron_interval"

    def serialize(self) -> dict[str, Any]:
        return self._serialize_beat()

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls(data["expression"], data["timezone"])


class CronTriggerTimetable(CronMixin, _TriggerTimetable):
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
        self._interval = interval
        self._run_immediately = run_immediately

    def serialize(self) -> dict[str, Any]:
        soon = self._run_immediately
        return self._serialize_beat() | {
            "interval": _write_delta(self._interval),
            "run_immediately": soon if isinstance(soon, bool) else soon.total_seconds(),
        }

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls(data["expression"], **cls._options(data))

    @staticmethod
    def _options(data: dict[str, Any]) -> dict[str, Any]:
        soon = data.get("run_immediately", False)
        return {
            "timezone": data["timezone"],
            "interval": _read_delta(data["interval"]),
            "run_immediately": soon if isinstance(soon, bool) else timedelta(seconds=soon),
        }


class DeltaDataIntervalTimetable(DeltaMixin, _DataIntervalTimetable):
    """Runs at the end of each period, for that period."""

    _kind = "delta_interval"

    def _latest_tick(self) -> pendulum.DateTime:
        newest: Any = Timetable.next_dagrun_info(
            self, last_automated_data_interval=None, restriction=TimeRestriction(None, None, False)
        )
        tick: pendulum.DateTime = newest.data_interval.end
        return tick

    def serialize(self) -> dict[str, Any]:
        return {"delta": _write_delta(self._delta)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls(_read_delta(data["delta"]))


class DeltaTriggerTimetable(DeltaMixin, _TriggerTimetable):
    """Runs once a period, with a data interval that reaches back by `interval`."""

    _kind = "delta_trigger"

    def __init__(self, delta: Delta, *, interval: Delta = timedelta()) -> None:
        super().__init__(delta)
        self._interval = interval

    def serialize(self) -> dict[str, Any]:
        return {"delta": _write_delta(self._delta), "interval": _write_delta(self._interval)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls(_read_delta(data["delta"]), interval=_read_delta(data["interval"]))


def timetable_for(schedule: Any, timezone: tzinfo, dialect: int) -> Timetable:
    """Read a DAG's `schedule` argument."""
    if isinstance(schedule, Timetable):
        schedule.validate()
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
