"""Warnings about imports of Airflow inside functions, which would fail only once a task calls them."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from airflow._authoring.dag import DAG
from airflow._authoring.source import Source
from airflow._finder import MODULES, MOVED
from airflow._runtime import problems

_INDENTED_IMPORT = re.compile(rb"^[ \t]+(from|import) +airflow\b", re.MULTILINE)
# Operators and decorators that run their function in another Python, which has other packages.
_ELSEWHERE = re.compile("virtualenv|external_?python|docker|kubernetes", re.IGNORECASE)
# Importing these would run plugins or DAG files.
_NOT_TRIED = ("airflow.macros.", "airflow.example_dags.")


def find(dags: list[DAG], sources: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """The first import with each fault in a file."""
    for file, text in sources.items():
        if not _INDENTED_IMPORT.search(text):
            continue
        first: dict[str, int] = {}
        for line, module, name in _imports(ast.parse(text, file), set(_run_elsewhere(dags)), in_function=False):
            try:
                _try_import(module, name)
            except ImportError as error:
                first.setdefault(problems.from_exception(error, Source(file, line))["message"], line)
        for message, line in first.items():
            yield problems.at(Source(file, line), f"this will fail when it runs: {message}")


def _run_elsewhere(dags: list[DAG]) -> Iterator[str]:
    """The names of the functions that tasks hand to another Python."""
    for task in (task for dag in dags for task in dag.tasks):
        if any(_ELSEWHERE.search(cls.__name__) for cls in vars(task).get("operator_class", type(task)).__mro__):
            yield getattr(vars(task).get("partial_kwargs", vars(task)).get("python_callable"), "__name__", "")


def _imports(parent: ast.AST, elsewhere: set[str], in_function: bool) -> Iterator[tuple[int, str, str | None]]:
    """Leaves out those under a condition or a handler, whose author may expect them to fail."""
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.If() | ast.Try(handlers=[_, *_]) | ast.expr():
                pass
            case ast.With() if any("suppress" in ast.unparse(item) for item in node.items):
                pass
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                if node.name not in elsewhere and not any(
                    map(_ELSEWHERE.search, map(ast.unparse, node.decorator_list))
                ):
                    yield from _imports(node, elsewhere, in_function=True)
            case ast.Import() if in_function:
                yield from ((node.lineno, alias.name, None) for alias in node.names)
            case ast.ImportFrom(module=str(module), level=0) if in_function:
                yield from ((node.lineno, module, alias.name) for alias in node.names)
            case _:
                yield from _imports(node, elsewhere, in_function)


def _try_import(module: str, name: str | None) -> None:
    """Raise what the import would, without running a provider's code."""
    whole = f"{module}.{name}" if name else module
    if not whole.startswith("airflow.") or whole.startswith(_NOT_TRIED):
        return
    moved_to = MOVED.get(module.removeprefix("airflow.")) or MOVED.get(whole.removeprefix("airflow."))
    if moved_to:
        _find_in_provider(f"airflow.providers.{moved_to}")
    elif whole.startswith("airflow.providers.") and not whole.startswith("airflow.providers.standard"):
        _find_in_provider(whole if module == "airflow.providers" else module)
    elif not hasattr(import_module(module), name or "__name__"):
        try:
            import_module(whole)
        except ModuleNotFoundError:
            raise ImportError(f"cannot import name {name!r} from {module!r}", name=module) from None


def _find_in_provider(module: str) -> None:
    if module in sys.modules or module in MODULES:
        return
    provider = problems.provider_of(module)
    spec = find_spec(provider)
    if spec is None or not spec.submodule_search_locations:  # or only our paths to a built-in operator
        raise ModuleNotFoundError(f"No module named {provider!r}", name=provider)
    inside = module.removeprefix(provider).split(".")[1:]
    paths = [os.path.join(folder, *inside) for folder in spec.submodule_search_locations]
    if not any(os.path.isdir(path) or os.path.isfile(path + ".py") for path in paths):
        raise ModuleNotFoundError(f"No module named {module!r}", name=module)
