"""A task's future output, used as another task's argument."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from airflow._authoring.edges import DependencyMixin, TaskHandle
from airflow._authoring.templating import ResolveMixin
from airflow._authoring.unset import NOTSET
from airflow._execution import current, sequences
from airflow._execution.mapped_xcoms import LazyXComSequence, ResultItems, as_items, is_mappable
from airflow._execution.xcom import XCOM_RETURN_KEY
from airflow.exceptions import XComNotFound

if TYPE_CHECKING:
    from airflow._authoring.group import TaskGroup
    from airflow._authoring.operator import BaseOperator

_CONTAINERS = (dict, list, tuple)


def _of_task(name: str) -> Any:
    return property(lambda arg: getattr(arg.operator, name), lambda arg, value: setattr(arg.operator, name, value))


class XComArg(ResolveMixin, TaskHandle):
    is_setup = _of_task("is_setup")
    is_teardown = _of_task("is_teardown")
    on_failure_fail_dagrun = _of_task("on_failure_fail_dagrun")

    def __init__(self, operator: BaseOperator, key: str = XCOM_RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [task for task, _ in self.iter_references()]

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
        return type(other) is XComArg and self.operator is other.operator and self.key == other.key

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
        source, ti = self.operator, context["ti"]
        group = source.get_closest_mapped_task_group()
        if group and group is ti.task.get_closest_mapped_task_group():
            value = ti.xcom_pull(task_ids=source.task_id, key=self.key, default=NOTSET, map_indexes=ti.map_index)
        elif source.get_needs_expansion() and current.dialect() == 3:
            value = LazyXComSequence(ti.dag_id, ti.run_id, source.task_id, self.key)
        else:
            value = ti.xcom_pull(task_ids=source.task_id, key=self.key, default=NOTSET)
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

    def map(self, f: Callable[[Any], Any]) -> XComArg:
        """Each item as `f` returns it. The task that needs an item calls `f`."""
        if not callable(f) or hasattr(f, "_airflow_is_task_decorator"):
            raise ValueError(f"map() takes a plain function, not {f!r}. To run a task for each item, use expand().")
        return _Derived("map", [self], "sum", lambda lists: sequences.Transformed(lists[0], f))

    def zip(self, *others: XComArg, fillvalue: Any = NOTSET) -> XComArg:
        if fillvalue is NOTSET:
            return _Derived("zip", [self, *others], "min", sequences.Zipped)
        return _Derived("zip", [self, *others], "max", lambda lists: sequences.Zipped(lists, fillvalue))

    def concat(self, *others: XComArg) -> XComArg:
        return _Derived("concat", [self, *others], "sum", sequences.Joined)

    def _size(self) -> dict[str, Any]:
        """How many items there will be, as the binary's `dag.Size`."""
        return {"task": self.operator.task_id}

    def _items(self, context: Mapping[str, Any]) -> Sequence[Any]:
        """The list as an instance that maps over it sees it, with nothing fetched yet."""
        ti, task_id = context["ti"], self.operator.task_id
        length = current.attempt().lengths.get(task_id, 0)
        if self.operator.get_needs_expansion():
            return LazyXComSequence(ti.dag_id, ti.run_id, task_id, self.key, length)
        return ResultItems(ti.dag_id, ti.run_id, task_id, length)


class _Derived(XComArg):
    """A list that `combine` makes from tasks' lists. `size` is the field of `dag.Size` that gives its length."""

    def __init__(
        self, method: str, sources: list[XComArg], size: str, combine: Callable[[list[Sequence[Any]]], Sequence[Any]]
    ) -> None:
        for source in sources:
            if not isinstance(source, XComArg) or source.key != XCOM_RETURN_KEY:
                raise ValueError(f"{method}() works on tasks' return values, not on {source!r}. Have a task return it.")
        super().__init__(sources[0].operator)
        self._method, self._sources, self._size_field, self._combine = method, sources, size, combine

    def __getitem__(self, key: str) -> NoReturn:
        raise TypeError(f"the result of {self._method}() is a list, which has no XCom {key!r}")

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"{self._method}({', '.join(map(repr, self._sources))})"

    __str__ = __repr__

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        return [reference for source in self._sources for reference in source.iter_references()]

    def resolve(self, context: Mapping[str, Any]) -> Sequence[Any]:
        values = [source.resolve(context) for source in self._sources]
        for value in values:
            if not is_mappable(value):
                raise ValueError(f"{self._method}() needs a list or a dict, and got a {type(value).__name__}")
        return self._combine([as_items(value) for value in values])

    def _size(self) -> dict[str, Any]:
        sizes = [source._size() for source in self._sources]
        return sizes[0] if len(sizes) == 1 else {self._size_field: sizes}

    def _items(self, context: Mapping[str, Any]) -> Sequence[Any]:
        return self._combine([source._items(context) for source in self._sources])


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
