"""JSON for people and other systems to read: types are not kept."""

from __future__ import annotations

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from airflow.utils import timezone


class WebEncoder(json.JSONEncoder):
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
