"""A task that becomes many instances: `Operator.partial(...).expand(...)`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jinja2

from airflow._authoring import scope
from airflow._authoring.expansion import NESTING_ADVICE, EveryCombination, Expansion, ListedArguments, refuse_repeats
from airflow._authoring.operator import BaseOperator, argument_names, did_you_mean
from airflow._authoring.operator_settings import SETTING_NAMES
from airflow._authoring.params import ParamsDict
from airflow._authoring.xcom_arg import XComArg

# What must be known before there are instances, or while one has no operator yet.
_SAME_FOR_ALL = argument_names(BaseOperator) - {"params", "do_xcom_push", "multiple_outputs"}
_SHOWN_OF_CLASS = (
    "template_fields",
    "template_ext",
    "operator_extra_links",
    "ui_color",
    "ui_fgcolor",
    "inherits_from_empty_operator",
)
_ROLES = frozenset({"is_setup", "is_teardown", "on_failure_fail_dagrun"})


class OperatorPartial:
    """An operator's fixed arguments, which wait for the mapped ones."""

    def __init__(self, operator_class: type[BaseOperator], kwargs: dict[str, Any]) -> None:
        self.operator_class = operator_class
        self._check_names("partial", kwargs)
        if "task_id" not in kwargs:
            raise TypeError(f"{operator_class.__name__}.partial() needs task_id")
        dag = kwargs.get("dag") or scope.current_dag()
        self.kwargs = kwargs | {"dag": dag, "task_group": kwargs.get("task_group") or scope.current_group(dag)}

    def __repr__(self) -> str:
        return f"{self.operator_class.__name__}.partial(task_id={self.kwargs['task_id']!r})"

    def _check_names(self, method: str, names: Iterable[str]) -> None:
        known = argument_names(self.operator_class)
        for name in names:
            if name not in known:
                raise TypeError(
                    f"{self.operator_class.__name__}.{method}() takes no argument {name!r}.{did_you_mean(name, known)}"
                )

    def expand(self, **mapped: Any) -> MappedOperator:
        self._check_names("expand", mapped)
        _refuse_settings(mapped)
        refuse_repeats(self.kwargs, mapped)
        return MappedOperator.of(self.operator_class, self.kwargs, EveryCombination(mapped), strict=False)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        """Unless `strict`, a mapped argument may replace a fixed one."""
        return MappedOperator.of(self.operator_class, self.kwargs, ListedArguments(kwargs), strict)


def _refuse_settings(mapped: Iterable[str]) -> None:
    if names := sorted(_SAME_FOR_ALL.intersection(mapped)):
        raise TypeError(f"{' and '.join(names)} must be the same for every instance. Move that to partial().")


class MappedOperator(BaseOperator):
    """Holds the task's settings and edges. Each instance builds the real operator in its own process."""

    is_mapped = True

    _unmapped: BaseOperator | None = None

    def __init__(
        self,
        *,
        operator_class: type[BaseOperator],
        partial_kwargs: dict[str, Any],
        expand_input: Expansion,
        strict: bool,
        **kwargs: Any,
    ) -> None:
        self.operator_class = operator_class
        self.partial_kwargs = partial_kwargs
        self.expand_input = expand_input
        self._strict = strict
        self._assigned_later: set[str] = set()
        vars(self).update({name: getattr(operator_class, name) for name in _SHOWN_OF_CLASS})
        super().__init__(**kwargs)
        if group := self.get_closest_mapped_task_group():
            raise NotImplementedError(
                f"task {self.task_id!r} cannot be mapped inside the mapped group {group.group_id!r}. {NESTING_ADVICE}"
            )

    @classmethod
    def of(
        cls, operator_class: type[BaseOperator], fixed: dict[str, Any], expansion: Expansion, strict: bool
    ) -> MappedOperator:
        settings = {name: value for name, value in fixed.items() if name in argument_names(BaseOperator)}
        return cls(
            operator_class=operator_class, partial_kwargs=dict(fixed), expand_input=expansion, strict=strict, **settings
        )

    def __repr__(self) -> str:
        return f"<Mapped({self.task_type}): {vars(self).get('task_id')}>"

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._constructed and (name in SETTING_NAMES or name in _ROLES):
            self._assigned_later.add(name)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def operator_name(self) -> str:
        return getattr(self.operator_class, "custom_operator_name", self.task_type)

    @property
    def _expansion(self) -> Expansion:
        return self.expand_input

    def iter_mapped_dependencies(self) -> Iterator[BaseOperator]:
        return (task for task, _ in self.expand_input.iter_references())

    def set_xcomargs_dependencies(self) -> None:
        self.set_upstream(list(self.iter_mapped_dependencies()))
        for field in self.template_fields:
            XComArg.apply_upstream_relationship(self, self.partial_kwargs.get(field))

    def _constructor_arguments(self, mapped: Mapping[str, Any]) -> dict[str, Any]:
        _refuse_settings(mapped)
        if self._strict:
            refuse_repeats(self.partial_kwargs.keys() - {"params"}, mapped)
        return {**self.partial_kwargs, **mapped}

    def unmap(self, resolve: Mapping[str, Any]) -> BaseOperator:
        """The operator for one instance's arguments. It takes this one's place without joining the DAG."""
        arguments = self._constructor_arguments(resolve)
        params = ParamsDict(self.params)
        params.overlay(arguments.get("params") or {})
        arguments.update(task_id=self.task_id, dag=self._dag, task_group=self.task_group, params=params)
        task = self.operator_class.__new__(self.operator_class)
        vars(task)["_mapped_as"] = self
        type(task).__init__(task, **arguments)
        vars(task).update({name: getattr(self, name) for name in self._assigned_later})
        return task

    def _for_instance(self, context: Any) -> BaseOperator:
        """Unmap for the running instance, and put the result in its context."""
        arguments, fetched = self.expand_input.arguments(context)
        task = self._unmapped = self.unmap(arguments)
        vars(task)["_never_rendered"] = fetched
        context["task"] = context["ti"].task = task
        return task

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: jinja2.Environment | None = None) -> None:
        self._for_instance(context).render_template_fields(context, jinja_env)

    def on_kill(self) -> None:
        if self._unmapped:
            self._unmapped.on_kill()


class DecoratedMappedOperator(MappedOperator):
    """A mapped `@task`, whose mapped arguments are its function's."""

    @property
    def python_callable(self) -> Any:
        return self.partial_kwargs["python_callable"]

    def _constructor_arguments(self, mapped: Mapping[str, Any]) -> dict[str, Any]:
        fixed = self.partial_kwargs["op_kwargs"]
        if self._strict:
            refuse_repeats(fixed, mapped)
        return self.partial_kwargs | {"op_kwargs": {**fixed, **mapped}}
