"""The flavours of `@task` that run in another Python."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from airflow._authoring.task_decorator import task_decorator_factory
from airflow.providers.standard.decorators import _PythonDecoratedOperator
from airflow.providers.standard.elsewhere.operators import (
    BranchExternalPythonOperator,
    BranchPythonVirtualenvOperator,
    ExternalPythonOperator,
    PythonVirtualenvOperator,
)


class _PythonVirtualenvDecoratedOperator(_PythonDecoratedOperator, PythonVirtualenvOperator):
    custom_operator_name = "@task.virtualenv"
    template_fields = PythonVirtualenvOperator.template_fields
    get_python_source = PythonVirtualenvOperator.get_python_source


class _BranchPythonVirtualenvDecoratedOperator(_PythonVirtualenvDecoratedOperator, BranchPythonVirtualenvOperator):
    custom_operator_name = "@task.branch_virtualenv"


class _PythonExternalDecoratedOperator(_PythonDecoratedOperator, ExternalPythonOperator):
    custom_operator_name = "@task.external_python"
    template_fields = ExternalPythonOperator.template_fields
    get_python_source = ExternalPythonOperator.get_python_source


class _BranchExternalPythonDecoratedOperator(_PythonExternalDecoratedOperator, BranchExternalPythonOperator):
    custom_operator_name = "@task.branch_external_python"


def _flavour(operator: Any) -> Callable[..., Any]:
    return functools.partial(task_decorator_factory, decorated_operator_class=operator)


virtualenv_task = _flavour(_PythonVirtualenvDecoratedOperator)
branch_virtualenv_task = _flavour(_BranchPythonVirtualenvDecoratedOperator)
branch_external_python_task = _flavour(_BranchExternalPythonDecoratedOperator)


def external_python_task(python: Any = None, python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    return _flavour(_PythonExternalDecoratedOperator)(python_callable, python=python, **kwargs)
