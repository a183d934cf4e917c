"""Warnings about the plugins folder."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from airflow import plugins_manager
from airflow._authoring.source import Source
from airflow._runtime import problems

_UNUSED = {
    "baram's UI has no plugins": """
        admin_views appbuilder_menu_items appbuilder_views external_views fastapi_apps fastapi_root_middlewares
        flask_blueprints global_operator_extra_links menu_links operator_extra_links react_apps""",
    "listeners are never called. Use callbacks, which a cluster policy can set on every DAG": "listeners",
    "since Airflow 2, a DAG imports these from the plugin's own module": "hooks operators sensors",
    "tasks run on baram's own workers": "executors",
    "tasks wait only for what baram knows of": "ti_deps",
    "the built-in weight rules are the only ones": "priority_weight_strategies",
    "no lineage is collected": "hook_lineage_readers",
}
_WHY_UNUSED = {name: why for why, names in _UNUSED.items() for name in names.split()}


def by_reading() -> Iterator[dict[str, Any]]:
    """What the folder offers in vain. Each DAG file is told of this, so nothing is imported."""
    for file, text in plugins_manager.plugin_files().items():
        try:
            tree = ast.parse(text, file)
        except (SyntaxError, ValueError) as error:
            yield _cannot_load(file, error) | {"traceback": ""}
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and any(ast.unparse(base).endswith("Plugin") for base in node.bases):
                for line, name in _filled_attributes(node):
                    if why := _WHY_UNUSED.get(name):
                        yield problems.at(Source(file, line), f"{node.name}.{name} has no effect: {why}")


def by_importing() -> Iterator[dict[str, Any]]:
    """The plugins that would be left out. `check` asks this once, in a process of its own."""
    for file in plugins_manager.plugin_files():
        try:
            plugins_manager.plugins_in(file)
        except (Exception, SystemExit) as error:
            yield _cannot_load(file, error)


def _cannot_load(file: str, error: BaseException) -> dict[str, Any]:
    problem = problems.from_exception(error, Source(file, 0))
    subject = "this plugin" if problem["file"] == file else f"the plugin {file}"
    return problem | {"message": f"{subject} cannot load: {problem['message']}"}


def _filled_attributes(definition: ast.ClassDef) -> Iterator[tuple[int, str]]:
    for statement in definition.body:
        match statement:
            case ast.Assign(value=ast.List(elts=[])) | ast.AnnAssign(value=ast.List(elts=[]) | None):
                pass
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield statement.lineno, name
