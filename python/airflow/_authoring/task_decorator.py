"""What every `@task` decorator is made of. Providers build theirs from the same parts."""

from __future__ import annotations

import copy
import functools
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow._authoring import scope
from airflow._authoring.expansion import EveryCombination, Expansion, ListedArguments, refuse_repeats
from airflow._authoring.mapped import DecoratedMappedOperator
from airflow._authoring.operator import BaseOperator
from airflow._authoring.xcom_arg import XComArg
from airflow._execution.calling import refuse_unknown_arguments, signature_of
from airflow._execution.context import KNOWN_CONTEXT_KEYS

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG
    from airflow._authoring.group import TaskGroup


def get_unique_task_id(task_id: str, dag: DAG | None = None, task_group: TaskGroup | None = None) -> str:
    """Add `__1`, `__2` and so on to an id that is taken."""
    dag = dag or scope.current_dag()
    if dag is None or not isinstance(task_id, str):
        return task_id
    group = task_group or scope.current_group(dag) or dag.task_group
    return dag._ids.unused(group.child_id(""), task_id)


class DecoratedOperator(BaseOperator):
    """Mixed in before an operator that calls a function, to take that function's arguments."""

    template_fields: Collection[str] = ("op_args", "op_kwargs")
    shallow_copy_attrs: Sequence[str] = ("python_callable",)

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        task_id: str,
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        kwargs_to_upstream: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not self._mapped_as:
            task_id = get_unique_task_id(task_id, kwargs.get("dag"), kwargs.get("task_group"))
        super().__init__(task_id=task_id, **(kwargs_to_upstream or {}), **kwargs)
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs: Mapping[str, Any] = self._complete_arguments(dict(op_kwargs or {}), kwargs["default_args"])

    def get_python_source(self) -> str:
        from airflow._authoring.function_source import source_of

        return source_of(self.python_callable)

    def _complete_arguments(self, op_kwargs: dict[str, Any], default_args: Mapping[str, Any]) -> dict[str, Any]:
        """Fill in from default_args, and refuse now a call that could only fail when the task runs."""
        signature = signature_of(self.python_callable)
        try:
            given = signature.bind_partial(*self.op_args, **op_kwargs).arguments if self.op_args or op_kwargs else {}
        except TypeError as error:
            raise TypeError(f"the call of task {self.task_id!r} does not fit its function: {error}") from None
        for name, parameter in signature.parameters.items():
            if name in given or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if name in default_args:
                op_kwargs[name] = default_args[name]
            elif parameter.default is parameter.empty and name not in KNOWN_CONTEXT_KEYS:
                raise TypeError(f"the call of task {self.task_id!r} lacks the argument {name!r}")
        return op_kwargs


def _returns_mapping(function: Callable[..., Any]) -> bool:
    try:
        annotation = getattr(function, "__annotations__", {}).get("return")
        if isinstance(annotation, str):
            annotation = eval(annotation, getattr(function, "__globals__", {}))
    except Exception:  # it names something that only a type checker imports
        return False
    kind = typing.get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, Mapping)


class TaskDecorator:
    """A decorated function. Each call makes a task and returns its output."""

    _airflow_is_task_decorator = True
    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False

    def __init__(
        self, function: Callable[..., Any], operator_class: type[BaseOperator], kwargs: dict[str, Any]
    ) -> None:
        if not callable(function):
            raise TypeError(f"@task takes keyword arguments only, as in @task(task_id={function!r})")
        functools.update_wrapper(self, function)
        self.function = function
        self.operator_class = operator_class
        self.kwargs = dict(kwargs)
        if "task_id" not in kwargs:
            self.kwargs["task_id"] = function.__name__
        if kwargs.get("multiple_outputs") is None:
            self.kwargs["multiple_outputs"] = _returns_mapping(function)

    def __call__(self, /, *args: Any, **kwargs: Any) -> XComArg:
        return self._finish(self.operator_class(**self._operator_arguments(args, kwargs)))

    def _operator_arguments(self, args: Collection[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        call = {"python_callable": self.function, "op_args": args, "op_kwargs": self._fixed | kwargs}
        return {name: value for name, value in self.kwargs.items() if name != "on_failure_fail_dagrun"} | call

    def _finish(self, task: BaseOperator) -> XComArg:
        if self.is_setup:
            task.as_setup()
        if self.is_teardown:
            if "trigger_rule" in self.kwargs:
                raise ValueError(f"the teardown {task.task_id!r} has a trigger rule of its own. Remove trigger_rule.")
            task.as_teardown()
        if self.kwargs.get("on_failure_fail_dagrun", self.on_failure_fail_dagrun):
            task.on_failure_fail_dagrun = True
        if self.function.__doc__ and not (task.doc or task.doc_md or task.doc_json or task.doc_yaml or task.doc_rst):
            task.doc_md = self.function.__doc__
        return XComArg(task)

    def __repr__(self) -> str:
        return f"<@task function {self.kwargs['task_id']}>"

    def override(self, **kwargs: Any) -> TaskDecorator:
        other = copy.copy(self)
        other.kwargs = self.kwargs | kwargs
        return other

    @property
    def _fixed(self) -> dict[str, Any]:
        return dict(self.kwargs.get("op_kwargs") or {})

    def partial(self, /, **kwargs: Any) -> TaskDecorator:
        self._check_names(kwargs)
        return self.override(op_kwargs=self._fixed | kwargs)

    def expand(self, /, **kwargs: Any) -> XComArg:
        self._check_names(kwargs)
        return self._map(EveryCombination(kwargs), strict=False)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> XComArg:
        return self._map(ListedArguments(kwargs), strict)

    def _check_names(self, kwargs: dict[str, Any]) -> None:
        if taken := sorted(KNOWN_CONTEXT_KEYS.intersection(kwargs)):
            raise ValueError(f"a mapped task gets {' and '.join(taken)} from its context. Rename the argument.")
        refuse_unknown_arguments(self.function, kwargs)
        refuse_repeats(self._fixed, kwargs)

    def _map(self, expansion: Expansion, strict: bool) -> XComArg:
        fixed = self._operator_arguments((), {})
        fixed["task_id"] = get_unique_task_id(fixed["task_id"], fixed.get("dag"), fixed.get("task_group"))
        return self._finish(DecoratedMappedOperator.of(self.operator_class, fixed, expansion, strict))


def task_decorator_factory(
    python_callable: Callable[..., Any] | None = None,
    *,
    decorated_operator_class: type[BaseOperator],
    **kwargs: Any,
) -> Any:
    """Decorate the function, or if there is none yet, return a decorator."""
    decorate = functools.partial(TaskDecorator, operator_class=decorated_operator_class, kwargs=kwargs)
    return decorate if python_callable is None else decorate(python_callable)
