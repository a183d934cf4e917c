"""Times and zones as the protocol writes them."""

from __future__ import annotations

import functools
import re
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import Any

import pendulum

from airflow.utils import timezone

_UTC = fixed_zone.utc
# Before Python 3.11, fromisoformat takes no Z, and not every length of fraction.
_TIME = re.compile(r"(.{19})\.?(\d*)Z?(.*)")


def write_time(moment: datetime) -> str:
    return timezone.convert_to_utc(moment).isoformat()


@functools.lru_cache(maxsize=64)  # a run's dates are mostly the same few
def read_time(text: str | None) -> Any:
    """A pendulum DateTime in UTC, or None for no time and for Go's zero time."""
    if not text or text.startswith("0001-"):
        return None
    # pendulum.parse would take a tenth of a small task's time, to allow for forms that the binary never writes.
    whole, fraction, offset = _TIME.findall(text)[0]
    at = datetime.fromisoformat(f"{whole}.{fraction:0<6.6}{offset or '+00:00'}").astimezone(_UTC)
    return pendulum.DateTime(at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond, pendulum.UTC)


def zone_name(zone: tzinfo, at: datetime | None = None) -> str:
    """The IANA name, or for a zone that has none, its offset at that time, such as +09:00."""
    # zoneinfo and pendulum 3 call it `key`, pytz `zone` and pendulum 2 `name`. A fixed zone's name is a mere label.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if not name and not hasattr(zone, "offset"):
        name = getattr(zone, "name", None)
    if name:
        return str(name)
    minutes = (zone.utcoffset(at or datetime.now()) or timedelta()) // timedelta(minutes=1)
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60)) if minutes else "UTC"
