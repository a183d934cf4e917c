"""XCom values as JSON.

Plain JSON passes through unchanged. Anything else becomes `{"__type__": TAG, "value": ...}`.
"""

from __future__ import annotations

import dataclasses
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from importlib import import_module
from math import isfinite
from typing import Any
from uuid import UUID

import pendulum

from airflow._execution import current
from airflow._execution.sequences import LazySequence
from airflow._runtime import wire
from airflow.configuration import conf

_TAG = "__type__"


def _tagged(tag: str, value: Any, **details: Any) -> dict[str, Any]:
    return {_TAG: tag, "value": value, **details}


def encode(value: Any) -> Any:
    if isinstance(value, Enum):
        return encode(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else _tagged("float", str(float(value)))
    if isinstance(value, list | LazySequence):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        items = {_key(key): encode(item) for key, item in value.items()}
        return _tagged("dict", items) if _TAG in items else items
    for kind in (tuple, set, frozenset):
        if isinstance(value, kind):
            return _tagged(kind.__name__, [encode(item) for item in value])
    if isinstance(value, datetime):
        zone = {"zone": wire.zone_name(value.tzinfo, value)} if value.tzinfo else {}
        return _tagged("datetime", datetime.isoformat(value), **zone)
    if isinstance(value, timedelta):
        return _tagged("timedelta", timedelta.__floordiv__(value, timedelta(microseconds=1)))
    for scalar in (date, time, Decimal, UUID):
        if isinstance(value, scalar):
            return _tagged(scalar.__name__.lower(), str(value))
    if isinstance(value, bytes) and conf.getboolean("core", "enable_xcom_pickling"):  # SSHOperator then returns them
        return _tagged("bytes", b64encode(value).decode())
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return encode(value.item())
    return _encode_object(value)


def _key(key: Any) -> str:
    """Keys become strings, as each Airflow spells them."""
    if isinstance(key, Enum):
        key = key.value
    return json.dumps(key) if (key is None or isinstance(key, bool)) and current.dialect() == 2 else str(key)


def _encode_object(value: Any) -> dict[str, Any]:
    kind = type(value)
    if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
        fields = value.serialize()
    elif dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind) if field.init}
    elif hasattr(kind, "__attrs_attrs__"):
        fields = {field.name.lstrip("_"): getattr(value, field.name) for field in kind.__attrs_attrs__ if field.init}
    elif hasattr(kind, "model_validate"):
        fields = value.model_dump(mode="json", by_alias=True)
    else:
        raise TypeError(
            f"an XCom cannot hold a value of type {kind.__qualname__}. Use JSON types, dates, decimals, tuples, sets "
            "or dataclasses, or store the data elsewhere and pass on its address. If the task's return value is not "
            "needed, set do_xcom_push=False."
        )
    version = getattr(kind, "__version__", 0)
    return _tagged("object", encode(fields), module=kind.__module__, name=kind.__qualname__, version=version)


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    tag = value.get(_TAG)
    if tag is None or tag == "dict":
        return {key: decode(item) for key, item in (value["value"] if tag else value).items()}
    if tag == "object":
        return _decode_object(value)
    if tag == "datetime":
        return _decode_datetime(value["value"], value.get("zone"))
    return _READERS[tag](decode(value["value"]))


_READERS: dict[str, Callable[[Any], Any]] = {
    "bytes": b64decode,
    "date": date.fromisoformat,
    "decimal": Decimal,
    "float": float,
    "frozenset": frozenset,
    "set": set,
    "time": time.fromisoformat,
    "timedelta": lambda microseconds: timedelta(microseconds=microseconds),
    "tuple": tuple,
    "uuid": UUID,
}


def _decode_datetime(text: str, zone: str | None) -> datetime:
    """A time with a zone comes back as pendulum's, which is also a datetime."""
    moment = datetime.fromisoformat(text)
    if zone is None:
        return moment
    if re.match(r"[+-]\d", zone):
        return pendulum.instance(moment)
    return pendulum.instance(moment.astimezone(timezone.utc)).in_timezone(zone)


def _decode_object(tagged: dict[str, Any]) -> Any:
    kind, fields = _find_class(tagged["module"], tagged["name"]), decode(tagged["value"])
    if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
        return kind.deserialize(fields, tagged["version"])
    if dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__"):
        return kind(**fields)
    return kind.model_validate(fields)


def _find_class(module: str, name: str) -> Any:
    try:
        found: Any = import_module(module)
        for part in name.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError):
        # A class defined inside a function, such as a `@dag` one, has no path but may well exist.
        found = _search_subclasses(module, name)
    if not isinstance(found, type):
        raise TypeError(
            f"an XCom holds a {name}, and this task has no such class. "
            "Define it at the top level of the DAG file, or in a module that both tasks can import."
        )
    return found


def _search_subclasses(module: str, name: str) -> type | None:
    pending: list[type] = [object]
    while pending:
        kind = pending.pop()
        if kind.__qualname__ == name and kind.__module__ == module:
            return kind
        pending += type.__subclasses__(kind)
    return None
