"""Dates with time zones. A naive date is in `[core] default_timezone`."""

from __future__ import annotations

import datetime as dt
from typing import Any, overload

import pendulum
import pendulum.tz

from airflow.configuration import conf

utc = pendulum.tz.UTC


def parse_timezone(name: str | int) -> Any:
    """Find a zone by its IANA name, or by its offset in seconds."""
    return pendulum.tz.fixed_timezone(name) if isinstance(name, int) else pendulum.timezone(name)


def local_timezone() -> Any:
    return pendulum.tz.local_timezone()


def default_timezone() -> Any:
    name = conf.get("core", "default_timezone")
    return local_timezone() if name == "system" else parse_timezone(name)


def is_naive(value: dt.datetime) -> bool:
    return value.utcoffset() is None


def is_localized(value: dt.datetime) -> bool:
    return not is_naive(value)


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def utc_epoch() -> dt.datetime:
    return dt.datetime(1970, 1, 1, tzinfo=utc)


def datetime(*args: Any, **kwargs: Any) -> dt.datetime:
    return dt.datetime(*args, **{"tzinfo": default_timezone(), **kwargs})


def parse(string: str, timezone: Any = None, *, strict: bool = False) -> Any:
    return pendulum.parse(string, tz=timezone or default_timezone(), strict=strict)


def from_timestamp(timestamp: float, tz: Any = utc) -> pendulum.DateTime:
    return pendulum.from_timestamp(timestamp, tz)


@overload
def convert_to_utc(value: dt.datetime) -> pendulum.DateTime: ...
@overload
def convert_to_utc(value: None) -> None: ...
def convert_to_utc(value: dt.datetime | None) -> pendulum.DateTime | None:
    if value is None or (isinstance(value, pendulum.DateTime) and value.tzinfo is utc):
        return value
    if is_naive(value):
        value = pendulum.instance(value, default_timezone())
    return pendulum.instance(value.astimezone(utc))


def make_aware(value: dt.datetime | None, timezone: Any = None) -> Any:
    """Give a naive time a zone. A time that a clock change repeats is taken as the later one."""
    if value is None:
        return None
    if is_localized(value):
        raise ValueError(f"{value} already has a time zone")
    zone, later = timezone or default_timezone(), value.replace(fold=1)
    # pytz and pendulum zones each have their own way to settle such a time.
    attach = getattr(zone, "localize", None) or getattr(zone, "convert", None)
    return attach(later) if attach else later.replace(tzinfo=zone)


def make_naive(value: dt.datetime, timezone: Any = None) -> dt.datetime:
    if is_naive(value):
        raise ValueError(f"{value} has no time zone to remove")
    local = value.astimezone(timezone or default_timezone())
    return dt.datetime.combine(local.date(), local.time())


def coerce_datetime(v: dt.datetime | None, tz: Any = None) -> pendulum.DateTime | None:
    if v is None:
        return None
    return pendulum.instance(make_aware(v, tz) if is_naive(v) else v)
