"""Finding things by their dotted names."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any


def import_string(dotted_path: str) -> Any:
    module, _, name = dotted_path.rpartition(".")
    if not module:
        raise ImportError(f"{dotted_path!r} must have the form module.name")
    try:
        return getattr(import_module(module), name)
    except AttributeError:
        raise ImportError(f"module {module!r} has nothing named {name!r}") from None


def qualname(o: Any) -> str:
    """The dotted name of a class or function, or of any other object's class."""
    named = o if hasattr(o, "__qualname__") else type(o)
    return f"{named.__module__}.{named.__qualname__}"


def iter_namespace(ns: ModuleType) -> Iterator[Any]:
    """The modules directly inside a package."""
    import pkgutil

    return pkgutil.iter_modules(ns.__path__, f"{ns.__name__}.")
