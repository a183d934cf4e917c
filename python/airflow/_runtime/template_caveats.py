"""Warnings about the template files that tasks name. Like Airflow, baram renders one only when its task runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import jinja2
from jinja2 import nodes

from airflow._authoring.dag import DAG
from airflow._authoring.operator import BaseOperator
from airflow._authoring.source import Source
from airflow._runtime import problems


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    """Each warning once. A missing file is blamed on the first task that names it."""
    first: dict[str, dict[str, Any]] = {}
    for dag in dags:
        seen: set[str] = set()
        for task in dag.tasks:
            for name in _named_by(task):
                if name not in seen:
                    for problem in _of_file(name, task, seen):
                        first.setdefault(f"{name}: {problem['message']}", problem)
    return list(first.values())


def _named_by(task: BaseOperator) -> Iterator[str]:
    if not task.template_ext:
        return
    arguments = vars(task).get("partial_kwargs", vars(task))
    values = [arguments.get(field) for field in task.template_fields]
    opened: set[int] = set()
    for value in values:
        if task._names_file(value):
            yield value
        elif isinstance(value, dict | list | tuple) and id(value) not in opened:
            opened.add(id(value))
            values += value.values() if isinstance(value, dict) else value


def _of_file(name: str, task: BaseOperator, seen: set[str]) -> Iterator[dict[str, Any]]:
    try:
        _parse(name, task.get_template_env(), seen)
    except jinja2.TemplateNotFound:
        message = (
            f"there is no template file {name!r}, so the task will fail unless one is made first. "
            "Add its folder to the DAG's template_searchpath, or if it is not a template, end it with a space."
        )
        yield problems.at(task._source, message)
    except jinja2.TemplateSyntaxError as error:
        message = (
            f"a task that renders this template will fail: {str(error.message).rstrip('.')}. "
            "If that text is not meant for Jinja, put it between {% raw %} and {% endraw %}."
        )
        # For some errors Jinja gives the path as the name.
        yield problems.at(Source(error.filename or error.name or name, error.lineno), message)
    except Exception:  # rendering says what is wrong with it, and it is no reason to refuse a DAG
        pass


def _parse(name: str, env: jinja2.Environment, seen: set[str]) -> None:
    """Compiling would find unknown filters too, but it runs the user's own on constants."""
    seen.add(name)
    if not env.loader:
        return
    text, path, _ = env.loader.get_source(env, name)
    tree = env.parse(text, name, path)
    for use in tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)):
        other = getattr(vars(use)["template"], "value", None)
        if isinstance(other, str) and other not in seen:
            try:
                _parse(other, env, seen)
            except jinja2.TemplateNotFound:  # it may be optional, or under a condition
                seen.remove(other)
