"""The lists that pass between a mapped task and its neighbours, an item or a page at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from airflow._execution import current, encoding, xcom
from airflow._execution.sequences import LazySequence
from airflow._runtime import channel
from airflow.exceptions import AirflowException

_PAGE_SIZE = 200


class LazyXComSequence(LazySequence):
    """The XComs of a mapped task's instances, by map index. An instance that has none is left out."""

    def __init__(self, dag_id: str, run_id: str, task_id: str, key: str, length: int | None = None) -> None:
        self._where = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id, "key": key}
        self._length = length

    def __len__(self) -> int:
        if self._length is None:
            self._length = channel.call("xcom.count", **self._where) or 0
        return self._length

    def _page(self, offset: int, limit: int) -> list[Any]:
        page = channel.call("xcom.slice", **self._where, offset=offset, limit=limit) or ()
        return [xcom.value_of(stored, **self._where) for stored in page]

    def _item(self, index: int) -> Any:
        for value in self._page(index, 1):
            return value
        raise AirflowException(
            f"value {index} of task {self._where['task_id']!r} is gone. Clear that task, with its downstream."
        )

    def __iter__(self) -> Iterator[Any]:
        for offset in range(0, len(self), _PAGE_SIZE):
            yield from self._page(offset, _PAGE_SIZE)


class ResultItems(LazySequence):
    """What a plain task returned, as `itemize` left it for the tasks that map over it."""

    def __init__(self, dag_id: str, run_id: str, task_id: str, length: int) -> None:
        self._where = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id}
        self._length = length

    def __len__(self) -> int:
        return self._length

    def _item(self, index: int) -> Any:
        dag_id, run_id, task_id = self._where.values()
        if xcom.has_backend():  # an item that was sent is left over from a try before the team had one
            return as_items(xcom.find(dag_id, run_id, xcom.XCOM_RETURN_KEY, [task_id])[0].value)[index]
        if (task_id, index) in (sent := current.attempt().items):
            return encoding.decode(sent.pop((task_id, index)))
        return encoding.decode(channel.call("xcom.item", **self._where, offset=index))


def is_mappable(value: object) -> bool:
    return isinstance(value, Sequence | Mapping) and not isinstance(value, str | bytes | bytearray)


def as_items(value: Sequence[Any] | Mapping[Any, Any]) -> Sequence[Any]:
    return list(value.items()) if isinstance(value, Mapping) else value


def itemize(value: Any) -> dict[str, Any]:
    """The `length` and `items` of a result. Each item is kept apart, so that an instance can fetch its own."""
    if value is None:
        raise AirflowException(
            "other tasks map over this one's result, and it has none. Return a list or a dict, with do_xcom_push on."
        )
    if not is_mappable(value):
        raise AirflowException(
            f"other tasks map over this one's result, so it must be a list or a dict, not a {type(value).__name__}"
        )
    if xcom.has_backend():  # the data belongs in the team's own store, and only there
        return {"length": len(value)}
    if isinstance(value, Mapping):
        value = encoding.decode(encoding.encode(value))  # for the keys that a reader of the XCom would get
    return {"length": len(value), "items": [encoding.encode(item) for item in as_items(value)]}
