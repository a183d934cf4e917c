"""Names that providers take from here because older Pythons lacked them."""

from functools import cache, cached_property
from typing import Literal, ParamSpec, Protocol, TypedDict, TypeGuard, runtime_checkable

__all__ = [
    "Literal",
    "ParamSpec",
    "Protocol",
    "TypeGuard",
    "TypedDict",
    "cache",
    "cached_property",
    "runtime_checkable",
]
