"""What a task or a group is mapped over: how many instances that makes, and the arguments of each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow._authoring.params import DagParam
from airflow._authoring.templating import ResolveMixin
from airflow._authoring.xcom_arg import XComArg
from airflow._execution.mapped_xcoms import as_items, is_mappable
from airflow._execution.xcom import XCOM_RETURN_KEY
from airflow.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow._authoring.operator import BaseOperator

NESTING_ADVICE = "Expand over every combination at once, or have a task return one flat list to expand over."


class Expansion:
    """The product of some sources, each a task's output or a list or dict written in the file."""

    def __init__(self, value: Any, sources: Iterable[Any]) -> None:
        self.value = value
        self._sources = list(sources)
        for source in self._sources:
            if isinstance(source, MappedArgument):
                raise NotImplementedError(f"the argument of a mapped group cannot be mapped over. {NESTING_ADVICE}")
            for task, key in source.iter_references() if isinstance(source, XComArg) else ():
                if key != XCOM_RETURN_KEY:
                    raise ValueError(
                        f"only a task's return value can be mapped over, not the XCom {key!r} of {task.task_id!r}. "
                        "Add a task that takes that XCom and returns it."
                    )
                vars(task)["_is_mapped_over"] = True

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        return XComArg.iter_xcom_references(self._sources)

    def size(self) -> dict[str, Any]:
        """As the binary's `dag.Size`."""
        sizes = [source._size() if isinstance(source, XComArg) else {"count": len(source)} for source in self._sources]
        return sizes[0] if len(sizes) == 1 else {"product": sizes}

    def count(self, context: Mapping[str, Any]) -> int:
        return math.prod(len(_items(source, context)) for source in self._sources)

    def arguments(self, context: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        """The running instance's arguments, and those of their values that must not be rendered."""
        raise NotImplementedError

    def _own_index(self, context: Mapping[str, Any]) -> int:
        index: int = context["ti"].map_index
        if not 0 <= index < (count := self.count(context)):
            raise AirflowException(
                f"this instance has the map index {index}, and the file now gives the task {count} items to map over. "
                "Have a task return a list that can change from one load of the file to the next."
            )
        return index


class EveryCombination(Expansion):
    """`expand`. The last argument changes fastest."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        if not arguments:
            raise TypeError("expand() needs something to map over, as in expand(item=[1, 2])")
        for name, source in arguments.items():
            if not (isinstance(source, XComArg | MappedArgument) or is_mappable(source)):
                raise ValueError(
                    f"expand() maps over a list, a dict or a task's output, and {name} is a "
                    f"{type(source).__name__}. {_advice_for(source)}"
                )
        super().__init__(arguments, arguments.values())

    def arguments(self, context: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        chosen, fetched = {}, []
        rest = self._own_index(context)
        for name, source in reversed(self.value.items()):
            items = _items(source, context)
            rest, index = divmod(rest, len(items))
            chosen[name] = item = items[index]
            if isinstance(item, ResolveMixin):
                chosen[name] = item.resolve(context)
            if isinstance(source, XComArg) or isinstance(item, ResolveMixin):
                fetched.append(chosen[name])
        return dict(reversed(chosen.items())), fetched


class ListedArguments(Expansion):
    """`expand_kwargs`."""

    def __init__(self, rows: Any) -> None:
        is_listed = isinstance(rows, Sequence) and all(isinstance(row, Mapping | XComArg) for row in rows)
        if not (is_listed or isinstance(rows, XComArg | MappedArgument)):
            raise TypeError(f"expand_kwargs() takes a list of dicts or a task's output, not {rows!r}")
        super().__init__(rows, [rows])

    def arguments(self, context: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        written = _items(self.value, context)[self._own_index(context)]
        row = written.resolve(context) if isinstance(written, XComArg) else written
        if not isinstance(row, Mapping) or not all(isinstance(name, str) for name in row):
            raise ValueError(f"expand_kwargs() needs a dict with string keys for each instance, and got {row!r}")
        # As in Airflow, a row's values are templates even if another task made the row.
        resolved = {name: value.resolve(context) for name, value in row.items() if isinstance(value, ResolveMixin)}
        return {**row, **resolved}, list(resolved.values())


class MappedArgument(ResolveMixin):
    """What the function of a mapped group gets in place of an argument. Only a task inside sees the value."""

    def __init__(self, expansion: Expansion, name: str, default: tuple[Any, ...] = ()) -> None:
        self._expansion, self._name, self._default = expansion, name, default

    def __repr__(self) -> str:
        return f"<the mapped argument {self._name}>"

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        return self._expansion.iter_references()

    def resolve(self, context: Mapping[str, Any]) -> Any:
        arguments, _ = self._expansion.arguments(context)
        if self._name not in arguments and not self._default:
            raise ValueError(f"expand_kwargs() gives this instance of the group no {self._name!r}")
        return arguments.get(self._name, *self._default)


def refuse_repeats(fixed: Iterable[str], given: Iterable[str]) -> None:
    if repeated := sorted(set(fixed).intersection(given)):
        raise TypeError(f"partial() has already set {' and '.join(repeated)}. Give each argument once.")


def _items(source: Any, context: Mapping[str, Any]) -> Sequence[Any]:
    return source._items(context) if isinstance(source, XComArg) else as_items(source)


def _advice_for(source: Any) -> str:
    if isinstance(source, DagParam):
        return "Add a task that takes the param and returns it."
    if hasattr(source, "task_id"):
        return "Pass its .output."
    if isinstance(source, Iterable) and not isinstance(source, str | bytes):
        return "Make it a list, in an order that is the same each time."
    return "Pass it to partial() instead."
