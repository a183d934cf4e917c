"""The days of the week, as operators and sensors take them."""

from __future__ import annotations

import enum
from collections.abc import Iterable


class WeekDay(enum.IntEnum):
    """Numbered like `date.isoweekday`."""

    MONDAY = 1
    TUESDAY = 2
    WEDNESDAY = 3
    THURSDAY = 4
    FRIDAY = 5
    SATURDAY = 6
    SUNDAY = 7

    @classmethod
    def get_weekday_number(cls, week_day_str: str) -> WeekDay:
        if not isinstance(week_day_str, str) or week_day_str.upper() not in cls.__members__:
            raise AttributeError(f"{week_day_str!r} is no day of the week. Write 'Monday' or WeekDay.MONDAY, say.")
        return cls[week_day_str.upper()]

    @classmethod
    def convert(cls, day: str | WeekDay) -> WeekDay:
        return day if isinstance(day, WeekDay) else cls.get_weekday_number(day)

    @classmethod
    def validate_week_day(cls, week_day: str | WeekDay | Iterable[str | WeekDay]) -> set[WeekDay]:
        if isinstance(week_day, str | WeekDay):
            return {cls.convert(week_day)}
        if not isinstance(week_day, Iterable):
            raise TypeError(f"week_day must be a day's name, a WeekDay or several of them, not {week_day!r}")
        return set(map(cls.convert, week_day))
