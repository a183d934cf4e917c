"""Small functions that DAGs and providers borrow from Airflow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from airflow import _finder
from airflow._authoring.unset import NOTSET
from airflow.exceptions import AirflowException

__getattr__ = _finder.exports(__name__)

_KEY = re.compile(r"[\w.-]+")


def validate_key(k: object, max_length: int = 250) -> None:
    """Check the id of a DAG or a task."""
    if not isinstance(k, str):
        raise TypeError(f"an id must be a string, not {k!r}")
    if len(k) > max_length:
        raise AirflowException(f"the id {k!r} has {len(k)} characters, and the limit is {max_length}")
    if not _KEY.fullmatch(k):
        raise AirflowException(f"{k!r} is not a valid id: use only letters, digits, dashes, dots and underscores")


def is_container(obj: object) -> bool:
    return isinstance(obj, Iterable) and not isinstance(obj, str)


def as_tuple(obj: Any) -> tuple[Any, ...]:
    return tuple(obj) if is_container(obj) else (obj,)


def chunks(items: Sequence[Any], chunk_size: int) -> Iterator[Sequence[Any]]:
    if chunk_size < 1:
        raise ValueError(f"chunk_size must be at least 1, not {chunk_size}")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def exactly_one(*args: object) -> bool:
    return sum(map(bool, args)) == 1


def at_most_one(*args: object) -> bool:
    return sum(arg is not NOTSET and bool(arg) for arg in args) <= 1


def as_flattened_list(iterable: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for inner in iterable for item in inner]


def convert_camel_to_snake(camel_str: str) -> str:
    return re.sub(r"(?!^)[A-Z]+", r"_\g<0>", camel_str).lower()


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Drop None from dicts and lists at every depth, or in the mode "truthy" all that is false."""
    if mode not in ("strict", "truthy"):
        raise ValueError(f"mode must be 'strict' or 'truthy', not {mode!r}")

    def stays(value: Any) -> bool:
        return value is not None if mode == "strict" else bool(value)

    if isinstance(val, dict):
        return {key: pruned for key, item in val.items() if stays(pruned := prune_dict(item, mode))}
    if isinstance(val, list):
        return [pruned for item in val if stays(pruned := prune_dict(item, mode))]
    return val


def merge_dicts(dict1: dict[Any, Any], dict2: dict[Any, Any]) -> dict[Any, Any]:
    """Lay `dict2` over `dict1` at every depth, changing neither."""
    nested = {
        key: merge_dicts(dict1[key], value)
        for key, value in dict2.items()
        if isinstance(value, dict) and isinstance(dict1.get(key), dict)
    }
    return dict1 | dict2 | nested
