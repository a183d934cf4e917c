"""Warnings that are found by reading code, since it would fail or be passed over only later."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from airflow import _aliases, _finder
from airflow._authoring import source
from airflow._authoring.dag import CLEAR_REFUSAL, DAG
from airflow._authoring.source import Source
from airflow._host import host
from airflow._runtime import late_imports, problems
from airflow._unsupported import _refusal, not_yet

_MISSING = {
    name for table in (_aliases.REFUSED, _aliases.NOT_YET) for names in table.values() for name in names.split()
}
# Methods that always fail, by the names that a context gives their objects. Other names could hold anything.
_REFUSED_CALLS = {
    "dag.clear": CLEAR_REFUSAL,
    **{
        f"{owner}.set_state": str(not_yet(f"changing a state from a task ({owner}.set_state)"))
        for owner in ("ti", "task_instance", "dag_run")
    },
}
# Files with none of these words are not worth parsing.
_SUSPECT_WORDS = {name.encode() for name in (*_MISSING, "provide_session", "create_session", "set_state", "clear")}
_WORD = re.compile(rb"\w+")
_SDK_IMPORT = re.compile(rb"^(from|import) +airflow\.sdk\b", re.MULTILINE)

# None of the user's, and looking at each would copy its page.
_PRELOADED: set[str] = set()


def note_preloaded() -> None:
    _PRELOADED.update(sys.modules)


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    sources = dict(_users_sources())
    return [*_of_mixed_imports(dags, sources), *_of_missing_features(sources), *late_imports.find(dags, sources)]


def _of_mixed_imports(dags: list[DAG], sources: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """Airflow 3 still has `airflow.DAG`, and a team that uses it there would get Airflow 2's dates here."""
    first = {dag._dialect_chosen_in: dag for dag in reversed(dags) if dag._dialect == 2}
    for file, dag in first.items():
        if host.airflow_version == "auto" and _SDK_IMPORT.search(sources.get(file, b"")):
            message = (
                f"DAG {dag.dag_id!r} gets Airflow 2's dates and catch-up, though its file also imports airflow.sdk. "
                "Import DAG and dag from airflow.sdk, or set airflow_version to the one that you use."
            )
            yield problems.at(dag._written_at, message)


def _of_missing_features(sources: dict[str, bytes]) -> Iterator[dict[str, Any]]:
    """Uses of what baram lacks, in the DAG file and the helpers that it imported: the first of each in a file."""
    for file, text in sources.items():
        if b"airflow" not in text or _SUSPECT_WORDS.isdisjoint(_WORD.findall(text)):
            continue
        first: dict[str, int] = {}
        for line, name in sorted(_Module(ast.parse(text, file)).missing_uses()):
            first.setdefault(name, line)
        for name, line in first.items():
            yield problems.at(
                Source(file, line), f"this will fail when it runs: {_REFUSED_CALLS.get(name) or _refusal(name)}"
            )


def _users_sources() -> Iterator[tuple[str, bytes]]:
    for module in [module for name, module in list(sys.modules.items()) if name not in _PRELOADED]:
        # Attribute access would wake a lazy module.
        fields = vars(module) if type(module) is ModuleType else {}
        file, loader = fields.get("__file__"), fields.get("__loader__")
        if file and str(file).endswith(".py") and source.is_users(str(file)) and hasattr(loader, "get_data"):
            try:
                yield str(file), loader.get_data(file)  # type: ignore[union-attr]
            except OSError:  # generated for the load, and since removed
                continue


class _Module:
    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self._imported: dict[str, str] = {}
        for node in self._nodes:
            if isinstance(node, ast.ImportFrom) and not node.level:
                self._imported |= {name.asname or name.name: f"{node.module}.{name.name}" for name in node.names}
            elif isinstance(node, ast.Import):
                self._imported |= {name.asname: name.name for name in node.names if name.asname}

    def _dotted(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._dotted(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def _our_name(self, node: ast.expr) -> str | None:
        """What the alias table calls the part of Airflow that an expression names."""
        module, _, name = self._dotted(node).rpartition(".")
        return _finder.MODULES.get(module, {}).get(name)

    def missing_uses(self) -> Iterator[tuple[int, str]]:
        """Importing, subclassing and annotating are harmless. Calling or looking inside is not."""
        for node in self._nodes:
            match node:
                case ast.Call(func=used) | ast.Attribute(value=used) if (name := self._our_name(used)) in _MISSING:
                    yield node.lineno, str(name)
                case ast.Call(func=ast.Attribute(value=owner, attr=method)):
                    if (call := f"{_last_name(owner)}.{method}") in _REFUSED_CALLS:
                        yield node.lineno, call
                case ast.FunctionDef() if "provide_session" in map(self._our_name, node.decorator_list):
                    yield from _session_uses(node, "session")
                case ast.With():
                    for item in node.items:
                        match item:
                            case ast.withitem(ast.Call(func=opener), ast.Name(id=variable)):
                                if self._our_name(opener) == "create_session":
                                    yield from _session_uses(node, variable)


def _last_name(node: ast.expr) -> str:
    """Gives `ti` for each of `ti`, `self.ti` and `context["ti"]`, and for what `get_task_instance` returns."""
    match node:
        case ast.Call(func=ast.Attribute(attr="get_task_instance")):
            return "ti"
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""


def _session_uses(block: ast.AST, variable: str) -> Iterator[tuple[int, str]]:
    for node in ast.walk(block):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == variable:
            yield node.lineno, "Session"
