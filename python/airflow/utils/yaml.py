"""PyYAML, which the providers that use this module install. Its `dump` writes only plain data."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("yaml"), "safe_dump" if name == "dump" else name)
