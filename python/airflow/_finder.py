"""Makes modules out of the table in `_aliases`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from airflow import _aliases

TYPE_CHECKING = False  # importing typing would double the cost of `import airflow`
if TYPE_CHECKING:
    from typing import Any


def _index_paths() -> dict[str, dict[str, str]]:
    """Give each module, and each package above it, its public names and what we call them."""
    modules: dict[str, dict[str, str]] = {}
    for paths, names in [*_aliases.PATHS.items(), (" ".join(MOVED), "")]:
        ours = {name.partition("=")[0]: name.rpartition("=")[2] for name in names.split()}
        for path in paths.split():
            module = "airflow" if path == "." else f"airflow.{path}"
            modules.setdefault(module, {}).update(ours)
            while module := module.rpartition(".")[0]:
                modules.setdefault(module, {})
    return modules


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: key for key, names in table.items() for name in names.split()}


MOVED = _by_name(_aliases.MOVED)
MODULES = _index_paths()
_HOMES = _by_name(_aliases.HOMES)


def _resolve(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"airflow.{_HOMES[name]}"), name)
    if name in _aliases.WHOLE_MODULES:
        return import_module(f"airflow.{_aliases.WHOLE_MODULES[name]}")
    return import_module("airflow._unsupported").placeholder(name)


def exports(module: str) -> Callable[[str], Any]:
    """Make a module's `__getattr__`, which imports a name's home on first use."""
    names = MODULES.get(module, {})

    def find(name: str) -> Any:
        if name in names:
            value = vars(sys.modules[module])[name] = _resolve(names[name])
            return value
        # Old DAGs say `import airflow` and then `airflow.utils.dates.days_ago`.
        if not name.startswith("_"):
            try:
                return import_module(f"{module}.{name}")
            except ModuleNotFoundError as error:
                if error.name != f"{module}.{name}":
                    raise
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def _forward(module: ModuleType, provider: ModuleType) -> None:
    """Give an old path the contents of the provider's module, under their old names too."""
    names = MODULES[provider.__name__] if isinstance(provider, _AliasModule) else vars(provider)
    public = {name: getattr(provider, name) for name in list(names) if not name.startswith("_")}
    renamed = {old: public[new] for old, new in _aliases.RENAMED.items() if new in public}
    vars(module).update(renamed | public)


class _AliasModule(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `decorators.task_group` must not hide the function of that name.
        if not (isinstance(value, _AliasModule) and name in MODULES[self.__name__]):
            super().__setattr__(name, value)


class _AliasFinder:
    """Comes last among the finders, so it is asked only for what no file provides."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in MODULES or name.removeprefix("airflow.") in _aliases.SAME_MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name.partition(".")[0] == "kubernetes":
            from airflow._builtin.kubernetes import library

            return library.find_spec(name)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AliasModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        path = name.removeprefix("airflow.")
        if original := _aliases.SAME_MODULES.get(path):
            sys.modules[name] = import_module(f"airflow.{original}")
        elif provider := MOVED.get(path):
            _forward(module, import_module(f"airflow.providers.{provider}"))
        else:
            vars(module).update(__getattr__=exports(name), __all__=list(MODULES[name]))


class _PreferredFinder(_AliasFinder):
    """Comes first, and hides an installed provider's modules behind the built-in ones that a setting prefers.

    Its hooks stay, since other providers build on them.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        # A package above the built-in modules has no names.
        if name.startswith("airflow.providers.") and MODULES.get(name) and ".hooks." not in name:
            from airflow._host import host

            if name.startswith(tuple(f"airflow.providers.{provider}." for provider in host.prefer_built_in)):
                return super().find_spec(name)
        return None


def install() -> None:
    sys.meta_path.insert(0, _PreferredFinder())
    sys.meta_path.append(_AliasFinder())


def import_common() -> None:
    """Import the paths of the common names and bind them, so that no forked process has to."""
    for path in _aliases.SAME_MODULES:
        import_module(f"airflow.{path}")
    for path, names in MODULES.items():
        for name, ours in names.items():
            if ours in _aliases.COMMON_NAMES:
                getattr(import_module(path), name)
