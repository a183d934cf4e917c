"""Classes for `json.dumps` and `json.loads`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from airflow._execution import encoding
from airflow.utils import timezone


class WebEncoder(json.JSONEncoder):
    """Writes for people and other systems to read: types are not kept."""

    def default(self, o: Any) -> Any:
        if isinstance(o, datetime) and timezone.is_naive(o):
            o = timezone.convert_to_utc(o)
        if isinstance(o, date):
            return o.isoformat()
        if isinstance(o, Decimal):
            return int(o) if o == o.to_integral_value() else float(o)
        if isinstance(o, bytes):
            return o.decode(errors="backslashreplace")
        if isinstance(o, set | frozenset):
            return list(o)
        return super().default(o)


AirflowJsonEncoder = WebEncoder


class XComEncoder(json.JSONEncoder):
    """Writes whatever an XCom can hold, so that `XComDecoder` gives it back with its types."""

    def iterencode(self, o: Any, _one_shot: bool = False) -> Iterator[str]:
        return super().iterencode(encoding.encode(o), _one_shot)


class XComDecoder(json.JSONDecoder):
    def decode(self, s: str, *args: Any) -> Any:
        return encoding.decode(super().decode(s, *args))
