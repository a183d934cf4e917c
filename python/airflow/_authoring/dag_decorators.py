"""`@dag` and `@task_group`, which turn a function that makes tasks into a factory."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from airflow._authoring import source
from airflow._authoring.dag import DAG, SdkDAG
from airflow._authoring.expansion import EveryCombination, Expansion, ListedArguments, MappedArgument, refuse_repeats
from airflow._authoring.group import MappedTaskGroup, TaskGroup
from airflow._execution.calling import refuse_unknown_arguments


def _dag_decorator(dag_class: type[DAG]) -> Callable[..., Any]:
    def dag(dag_id: Any = "", *dag_args: Any, **dag_kwargs: Any) -> Any:
        """Make a function into a DAG factory. Its arguments become the DAG's params."""
        if callable(dag_id):
            return dag()(dag_id)
        written_at = source.caller()

        def decorate(function: Callable[..., object]) -> Callable[..., DAG]:
            @functools.wraps(function)
            def build(*args: Any, **kwargs: Any) -> DAG:
                call = inspect.signature(function).bind(*args, **kwargs)
                call.apply_defaults()
                with dag_class(dag_id or function.__name__, *dag_args, **dag_kwargs) as made:
                    made._dialect_chosen_in = written_at.file
                    if source.is_users(written_at.file):
                        made._written_at = written_at
                    made.doc_md = made.doc_md or function.__doc__
                    for name, parameter in call.signature.parameters.items():
                        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                            call.arguments[name] = made.param(name, call.arguments[name])
                    function(*call.args, **call.kwargs)
                return made

            return build

        return decorate

    return dag


dag = _dag_decorator(DAG)
sdk_dag = _dag_decorator(SdkDAG)


class TaskGroupFactory:
    """Each call makes a group, and returns what the function returns or else the group."""

    def __init__(
        self, function: Callable[..., Any], tg_kwargs: dict[str, Any], partial_kwargs: dict[str, Any] | None = None
    ) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.tg_kwargs: dict[str, Any] = {"group_id": function.__name__, "add_suffix_on_collision": True} | tg_kwargs
        self.partial_kwargs = partial_kwargs or {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._fill(TaskGroup(**self.tg_kwargs), args, kwargs)

    def _fill(self, group: TaskGroup, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with group:
            group.tooltip = group.tooltip or self.function.__doc__ or ""
            result = self.function(*args, **self.partial_kwargs, **kwargs)
        return group if result is None else result

    def override(self, **kwargs: Any) -> TaskGroupFactory:
        return TaskGroupFactory(self.function, self.tg_kwargs | kwargs, self.partial_kwargs)

    def partial(self, **kwargs: Any) -> TaskGroupFactory:
        self._check_names(kwargs)
        return TaskGroupFactory(self.function, self.tg_kwargs, self.partial_kwargs | kwargs)

    def expand(self, **kwargs: Any) -> Any:
        self._check_names(kwargs)
        expansion = EveryCombination(kwargs)
        return self._map(expansion, {name: MappedArgument(expansion, name) for name in kwargs})

    def expand_kwargs(self, kwargs: Any) -> Any:
        expansion, arguments = ListedArguments(kwargs), {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"expand_kwargs() needs a group's function to name each argument, without {parameter}")
            if name not in self.partial_kwargs:
                default = () if parameter.default is parameter.empty else (parameter.default,)
                arguments[name] = MappedArgument(expansion, name, default)
        return self._map(expansion, arguments)

    def _check_names(self, kwargs: dict[str, Any]) -> None:
        refuse_unknown_arguments(self.function, kwargs)
        refuse_repeats(self.partial_kwargs, kwargs)

    def _map(self, expansion: Expansion, arguments: dict[str, Any]) -> Any:
        return self._fill(MappedTaskGroup(expand_input=expansion, **self.tg_kwargs), (), arguments)


def task_group(python_callable: Any = None, **tg_kwargs: Any) -> Any:
    if callable(python_callable):
        return TaskGroupFactory(python_callable, tg_kwargs)
    if python_callable is not None:
        tg_kwargs["group_id"] = python_callable
    return functools.partial(TaskGroupFactory, tg_kwargs=tg_kwargs)
