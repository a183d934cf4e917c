"""Stands in for `kubernetes.client` where that library is not installed, with the models of a pod and no more."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from airflow._builtin.kubernetes import models
from airflow._builtin.kubernetes.fields import FIELDS

_PACKAGES = ("kubernetes", "kubernetes.client", "kubernetes.client.models")
# The library has a module for each model, such as `v1_env_var`.
_MODULES = {kind.lower() for kind in FIELDS}

ADVICE = (
    f"baram has only the models of a pod in place of the kubernetes library. Install it into {sys.executable} for more."
)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in FIELDS and self.__name__ != "kubernetes":
            return models.model(name)
        if find_spec(f"{self.__name__}.{name}"):
            return import_module(f"{self.__name__}.{name}")
        if name == "__all__" and self.__name__ != "kubernetes":
            return list(FIELDS)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}. {ADVICE}")


class _Loader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def is_in_use() -> bool:
    return any(isinstance(sys.modules.get(name), _StandIn) for name in _PACKAGES)


def find_spec(name: str) -> ModuleSpec | None:
    """Asked only for what no file provides. A folder of DAGs named `kubernetes` is no obstacle."""
    package, _, last = name.rpartition(".")
    is_model = package == _PACKAGES[-1] and last.replace("_", "") in _MODULES and last.islower() and is_in_use()
    return ModuleSpec(name, _Loader(), is_package=True) if name in _PACKAGES or is_model else None  # type: ignore[arg-type]
