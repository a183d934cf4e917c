"""Calls a user's function with just the keyword arguments that it asks for."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from types import FunctionType
from typing import Any

_function_signature = functools.lru_cache(maxsize=256)(inspect.signature)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    # Other callables may be unhashable.
    return _function_signature(function) if isinstance(function, FunctionType) else inspect.signature(function)


def determine_kwargs(func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    parameters = signature_of(func).parameters
    named = [name for name, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    for name in named[: len(args)]:
        if name in kwargs and parameters[name].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD:
            raise ValueError(
                f"the parameter {name!r} gets a positional argument, and also a value from the task's context "
                "or op_kwargs. Rename it, or pass it by keyword."
            )
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return dict(kwargs)
    return {name: kwargs[name] for name in named if name in kwargs}


def refuse_unknown_arguments(func: Callable[..., Any], names: Collection[str]) -> None:
    try:
        signature_of(func).bind_partial(**dict.fromkeys(names))
    except TypeError as error:
        raise TypeError(f"the arguments do not fit {getattr(func, '__name__', func)}(): {error}") from None


def make_kwargs_callable(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **determine_kwargs(func, args, kwargs))

    return call


class KeywordParameters:
    """`determine_kwargs` in the form that providers call."""

    def __init__(self, kwargs: Mapping[str, Any]) -> None:
        self._kwargs = kwargs

    @classmethod
    def determine(cls, func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> KeywordParameters:
        return cls(determine_kwargs(func, args, kwargs))

    def unpacking(self) -> Mapping[str, Any]:
        return self._kwargs

    serializing = unpacking
