"""What templates reach as `macros`."""

from __future__ import annotations

import json
import sys
import time
import uuid
from datetime import datetime, timedelta
from importlib import import_module
from importlib.machinery import ModuleSpec
from random import random
from types import ModuleType
from typing import Any

import dateutil.parser
import dateutil.relativedelta
import dateutil.tz
import pendulum

__all__ = [
    "datetime",
    "datetime_diff_for_humans",
    "dateutil",
    "ds_add",
    "ds_format",
    "ds_format_locale",
    "json",
    "random",
    "time",
    "timedelta",
    "uuid",
]


def ds_add(ds: object, days: float) -> str:
    """Move a YYYY-MM-DD date by some days."""
    if not days:
        return str(ds)
    return (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days)).date().isoformat()


def ds_format(ds: object, input_format: str, output_format: str) -> str:
    """Rewrite a date from one strftime format to another."""
    return format(datetime.strptime(str(ds), input_format), output_format)


def ds_format_locale(ds: object, input_format: str, output_format: str, locale: Any = None) -> str:
    """Rewrite a date in a Babel format and locale. It needs the Babel package."""
    dates = import_module("babel.dates")
    moment = datetime.strptime(str(ds), input_format)
    return str(dates.format_datetime(moment, output_format, locale=locale or dates.LC_TIME or "en_US"))


def datetime_diff_for_humans(dt: datetime, since: Any = None) -> str:
    """Say in words how far `dt` is from `since`, or from now."""
    return pendulum.instance(dt).diff_for_humans(since)


def __getattr__(name: str) -> Any:
    if name == "yaml":
        return import_module("yaml")
    if not name.startswith("_") and _of_plugin(name):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"there is no macro, and no plugin with macros, named {name!r}")


def _of_plugin(name: str) -> ModuleType | None:
    from airflow.plugins_manager import macros_of

    return macros_of(name)


class _PluginFinder:
    """Makes each plugin's macros a submodule of this one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        module = _of_plugin(name.rpartition(".")[2]) if path is __path__ else None
        return module and ModuleSpec(name, self, loader_state=module)  # type: ignore[arg-type, return-value]

    def create_module(self, spec: ModuleSpec) -> Any:
        return spec.loader_state

    def exec_module(self, module: ModuleType) -> None:
        pass


__path__: list[str] = []
sys.meta_path.append(_PluginFinder())
