"""`@task` and its flavours."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from airflow._authoring.task_decorator import DecoratedOperator, task_decorator_factory
from airflow._unsupported import not_yet
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator

__path__: list[str] = []  # in Airflow this is a package, with a module for each flavour


class _PythonDecoratedOperator(DecoratedOperator, PythonOperator):
    custom_operator_name = "@task"
    template_fields: Collection[str] = PythonOperator.template_fields

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(
            python_callable=python_callable, kwargs_to_upstream={"python_callable": python_callable}, **kwargs
        )


class _BranchPythonDecoratedOperator(_PythonDecoratedOperator, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(_PythonDecoratedOperator, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


python_task = functools.partial(task_decorator_factory, decorated_operator_class=_PythonDecoratedOperator)
branch_task = functools.partial(task_decorator_factory, decorated_operator_class=_BranchPythonDecoratedOperator)
short_circuit_task = functools.partial(task_decorator_factory, decorated_operator_class=_ShortCircuitDecoratedOperator)


class TaskDecorators:
    """`@task` is `@task.python`. Every task made through this gets the arguments in `fixed`."""

    def __init__(self, **fixed: Any) -> None:
        self.python = functools.partial(python_task, **fixed)
        self.branch = self.branch_python = functools.partial(branch_task, **fixed)
        self.short_circuit = functools.partial(short_circuit_task, **fixed)

    def __call__(self, python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
        return self.python(python_callable, **kwargs)

    def __getattr__(self, flavour: str) -> NoReturn:
        if flavour.startswith("_"):
            raise AttributeError(flavour)
        raise not_yet(f"@task.{flavour}")


task = TaskDecorators()
