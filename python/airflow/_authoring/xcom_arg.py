"""A task's future output, used as another task's argument."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from airflow._authoring.edges import DependencyMixin
from airflow._authoring.templating import ResolveMixin
from airflow._authoring.unset import NOTSET
from airflow._execution.xcom import XCOM_RETURN_KEY
from airflow._unsupported import method_not_yet
from airflow.exceptions import XComNotFound

if TYPE_CHECKING:
    from airflow._authoring.group import TaskGroup
    from airflow._authoring.operator import BaseOperator

_CONTAINERS = (dict, list, tuple)


class XComArg(ResolveMixin, DependencyMixin):
    def __init__(self, operator: BaseOperator, key: str = XCOM_RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self.operator]

    leaves = roots

    def _label_group(self) -> TaskGroup | None:
        return self.operator.task_group

    def _across_groups(self) -> DependencyMixin:
        return self.operator._across_groups()

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str):
            raise ValueError(f"a task's output is indexed by an XCom key, which is a string, not by {key!r}")
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"the output of {self.operator.task_id!r} does not exist until the task runs, so it cannot be "
            "looped over or unpacked here. Pass it to another task."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, XComArg) and self.operator is other.operator and self.key == other.key

    def __hash__(self) -> int:
        return hash((id(self.operator), self.key))

    def __repr__(self) -> str:
        key = "" if self.key == XCOM_RETURN_KEY else f", {self.key!r}"
        return f"XComArg({self.operator!r}{key})"

    def __str__(self) -> str:
        """A template that pulls the value, so that it works inside an f-string."""
        arguments = f"task_ids={self.operator.task_id!r}, dag_id={self.operator.dag_id!r}, key={self.key!r}"
        return "{{ task_instance.xcom_pull(" + arguments + ") }}"

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        return [(self.operator, self.key)]

    def resolve(self, context: Mapping[str, Any]) -> Any:
        source = self.operator
        value = context["ti"].xcom_pull(task_ids=source.task_id, key=self.key, default=NOTSET)
        if value is not NOTSET:
            return value
        if self.key == XCOM_RETURN_KEY or source.multiple_outputs:
            return None
        raise XComNotFound(source.dag_id, source.task_id, self.key)

    @staticmethod
    def iter_xcom_references(arg: Any) -> Iterator[tuple[BaseOperator, str]]:
        return _references(arg, set())

    @staticmethod
    def apply_upstream_relationship(op: DependencyMixin, arg: Any) -> None:
        if (type(arg) in _CONTAINERS and not arg) or arg is None or isinstance(arg, str):
            return  # as most fields are
        for source, _ in _references(arg, set()):
            op.set_upstream(source)

    map = method_not_yet("dynamic task mapping", "map")
    zip = method_not_yet("dynamic task mapping", "zip")
    concat = method_not_yet("dynamic task mapping", "concat")


def _references(value: Any, seen: set[int]) -> Iterator[tuple[BaseOperator, str]]:
    if isinstance(value, ResolveMixin):
        yield from value.iter_references()
        return
    if isinstance(value, str) or id(value) in seen:
        return
    if isinstance(value, dict):
        inside: Iterable[Any] = value.values()
    elif isinstance(value, list | tuple | set):
        inside = value
    elif hasattr(value, "template_fields") and not isinstance(value, type):
        inside = [getattr(value, field, None) for field in value.template_fields]
    else:
        return
    seen.add(id(value))
    for item in inside:
        yield from _references(item, seen)
