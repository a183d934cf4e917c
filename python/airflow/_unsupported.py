"""Stand-ins for what baram lacks: they import cleanly, and say why they fail when used."""

from __future__ import annotations

import contextlib
import functools
import inspect
from abc import ABCMeta
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from airflow import _aliases
from airflow.exceptions import NotSupportedError


def not_yet(feature: str) -> NotSupportedError:
    return NotSupportedError(f"baram does not support {feature} yet")


def method_not_yet(feature: str, name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise not_yet(f"{feature} ({name})")

    return refuse


def _refusal(name: str) -> NotSupportedError:
    for feature, names in _aliases.NOT_YET.items():
        if name in names.split():
            return not_yet(f"{feature} ({name})")
    reason = next(reason for reason, names in _aliases.REFUSED.items() if name in names.split())
    return NotSupportedError(f"{name} {reason}.")


class _Placeholder(ABCMeta):
    """A class, so that it can be subclassed and named in annotations by a helper that no DAG calls."""

    _stands_for: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise _refusal(cls._stands_for)

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _refusal(cls._stands_for)


@functools.cache
def placeholder(name: str) -> Any:
    return _Placeholder(name, (), {"_stands_for": name, "template_fields": (), "template_ext": ()})


NEW_SESSION = None


@contextlib.contextmanager
def create_session(scoped: bool = True) -> Iterator[Any]:
    yield placeholder("Session")


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    """Pass a session that fails only if it is used, since many functions just hand theirs on."""
    position = list(inspect.signature(function).parameters).index("session")

    @functools.wraps(function)
    def with_session(*args: Any, **kwargs: Any) -> Any:
        if len(args) <= position:
            kwargs.setdefault("session", placeholder("Session"))
        return function(*args, **kwargs)

    return with_session
