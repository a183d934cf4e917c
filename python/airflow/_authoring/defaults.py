"""How `default_args` and params reach the constructor of every operator class."""

from __future__ import annotations

import functools
import inspect
from abc import ABCMeta
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from airflow._authoring import scope
from airflow.exceptions import AirflowException

F = TypeVar("F", bound=Callable[..., Any])


def copy_default_args(default_args: Mapping[str, Any] | None) -> dict[str, Any]:
    """Copy the containers, which a loop that makes DAGs may go on to change, and share the rest."""
    if not isinstance(default_args or {}, Mapping):
        raise TypeError(f"default_args must be a dict, not {default_args!r}")
    return {key: _copy_containers(value) for key, value in (default_args or {}).items()}


def _copy_containers(value: Any) -> Any:
    if type(value) is dict:
        return copy_default_args(value)
    if type(value) in (list, set):
        return type(value)(map(_copy_containers, value))
    return value


def apply_defaults(func: F) -> F:
    """Airflow 1.10 asked for this on each constructor. The metaclass now does its work."""
    return func


def _merged_defaults(kwargs: dict[str, Any]) -> dict[str, Any]:
    """The DAG's default_args, under the group's, under the task's own."""
    own = kwargs.pop("default_args", None) or {}
    dag = kwargs.get("dag") or scope.current_dag()
    if dag is None:
        return dict(own)
    if not hasattr(dag, "task_group"):
        raise TypeError(f"dag must be a DAG, not {dag!r}. A function with @dag gives one when it is called.")
    group = kwargs.get("task_group") or scope.current_group(dag) or dag.task_group
    return {**dag.default_args, **group.default_args, **own}


def _with_defaults(init: Callable[..., None]) -> Callable[..., None]:
    parameters = list(inspect.signature(init).parameters.values())[1:]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    # Params are merged rather than replaced, which BaseOperator does itself.
    names = frozenset(p.name for p in named) - {"params"}
    required = frozenset(p.name for p in named if p.default is p.empty)
    passes_on = "default_args" in names or any(p.kind is p.VAR_KEYWORD for p in parameters)

    @functools.wraps(init)
    def construct(self: Any, *args: Any, **kwargs: Any) -> None:
        if args:
            raise AirflowException(f"{type(self).__name__} takes keyword arguments only, as in task_id={args[0]!r}")
        defaults = _merged_defaults(kwargs)
        for name in defaults:
            if name in names and name not in kwargs:
                kwargs[name] = defaults[name]
        if not kwargs.keys() >= required:
            raise AirflowException(f"{type(self).__name__} needs {' and '.join(sorted(required - kwargs.keys()))}")
        if passes_on:
            kwargs["default_args"] = defaults
        init(self, **kwargs)

    vars(construct)["_applies_defaults"] = construct
    return construct


class BaseOperatorMeta(ABCMeta):
    def __init__(cls, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        operator: Any = cls
        # A decorator copies the attributes of what it wraps, so the mark points at the function that it is true of.
        if getattr(operator.__init__, "_applies_defaults", None) is not operator.__init__:
            operator.__init__ = _with_defaults(operator.__init__)
        if isinstance(operator.template_fields, str):  # ("sql") for ("sql",)
            operator.template_fields = (operator.template_fields,)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        operator = super().__call__(*args, **kwargs)
        operator._finish_construction()
        return operator
