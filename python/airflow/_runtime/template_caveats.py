"""Warnings about tasks' templates and template files. Like Airflow, baram renders one only when its task runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import jinja2
from jinja2 import nodes

from airflow._authoring.dag import DAG
from airflow._authoring.operator import BaseOperator
from airflow._authoring.source import Source
from airflow._runtime import problems

# Parsing takes as long as building a task, and most templates only name values.
_NAME = re.compile(r"\{\{ *[a-z_]+(\.\w+)* *\}\}")
_TAG = re.compile(r"\{[{%#]")


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    """Each warning once. A missing file or a template in the code is blamed on the first task that has it."""
    first: dict[str, dict[str, Any]] = {}
    for dag in dags:
        files: set[str] = set()
        texts: set[str] = set()
        opened: defaultdict[str, set[int]] = defaultdict(set)  # many tasks may share one large list
        for task in dag.tasks:
            for text in _texts_of(task, opened[str(task.template_ext)]):
                if task.template_ext and task._names_file(text):
                    for problem in () if text in files else _of_file(text, task, files):
                        first.setdefault(f"{text}: {problem['message']}", problem)
                elif "{" in text and text not in texts and _TAG.search(_NAME.sub("", text)):
                    texts.add(text)
                    for problem in _of_text(text, task):
                        first.setdefault(f"{task._written_at}: {problem['message']}", problem)
    return list(first.values())


def _texts_of(task: BaseOperator, opened: set[int]) -> Iterator[str]:
    arguments = vars(task).get("partial_kwargs", vars(task))
    values = [arguments.get(field) for field in task.template_fields or ()]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list | tuple) and id(value) not in opened:
            opened.add(id(value))
            values += value.values() if isinstance(value, dict) else value


def _of_text(text: str, task: BaseOperator) -> Iterator[dict[str, Any]]:
    try:
        task.get_template_env().parse(text)
    except jinja2.TemplateSyntaxError as error:
        yield problems.at(task._written_at, f"this task will fail to render a template: {_explained(error)}")
    except Exception:  # as for a file
        pass


def _explained(error: jinja2.TemplateSyntaxError) -> str:
    return (
        f"{str(error.message).rstrip('.')}. "
        "If that text is not meant for Jinja, put it between {% raw %} and {% endraw %}."
    )


def _of_file(name: str, task: BaseOperator, seen: set[str]) -> Iterator[dict[str, Any]]:
    try:
        _parse(name, task.get_template_env(), seen)
    except jinja2.TemplateNotFound:
        message = (
            f"there is no template file {name!r}, so the task will fail unless one is made first. "
            "Add its folder to the DAG's template_searchpath, or if it is not a template, end it with a space."
        )
        yield problems.at(task._written_at, message)
    except jinja2.TemplateSyntaxError as error:
        message = f"a task that renders this template will fail: {_explained(error)}"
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
