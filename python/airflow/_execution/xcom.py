"""Reading and writing XComs."""

from __future__ import annotations

from typing import Any, NamedTuple

from airflow._execution import current, encoding
from airflow._runtime import channel
from airflow._unsupported import method_not_yet

XCOM_RETURN_KEY = "return_value"


class Stored(NamedTuple):
    run_id: str
    task_id: str
    map_index: int
    encoded: Any

    @property
    def value(self) -> Any:
        return encoding.decode(self.encoded)


def _encode(key: object, value: Any) -> Any:
    if not isinstance(key, str) or not key:
        raise ValueError(f"an XCom's key must be a string that is not empty, not {key!r}")
    try:
        return encoding.encode(value)
    except RecursionError:
        raise ValueError(f"the value for the XCom {key!r} contains itself, or is nested too deeply") from None


def push(key: str, value: Any) -> None:
    encoded = _encode(key, value)
    _send_held()
    channel.call("xcom.set", key=key, value=encoded)


def hold(key: str, value: Any) -> None:
    """Push with the attempt's result, which saves a commit."""
    current.attempt().held_xcoms[key] = _encode(key, value)


def _send_held() -> None:
    """Called before any other use of XComs, so that holding some back cannot be seen."""
    held = current.attempt().held_xcoms
    for key in list(held):
        channel.call("xcom.set", key=key, value=held.pop(key))


def clear() -> None:
    current.attempt().held_xcoms.clear()
    channel.call("xcom.delete")


def find(
    dag_id: str,
    run_id: str,
    key: str | None,
    task_ids: list[str] | None,
    map_indexes: list[int] | None = None,
    include_prior_dates: bool = False,
) -> list[Stored]:
    """The latest first. A filter that is None lets everything through."""
    if task_ids == [] or map_indexes == []:
        return []
    _send_held()
    filters = {"key": key, "task_ids": task_ids, "map_indexes": map_indexes, "include_prior_dates": include_prior_dates}
    rows = channel.call("xcom.get", dag_id=dag_id, run_id=run_id, **{k: v for k, v in filters.items() if v})
    return [Stored(row["run_id"], row["task_id"], row["map_index"], row.get("value")) for row in rows or ()]


class XCom:
    """Looks up the XComs of any task instance."""

    XCOM_RETURN_KEY = XCOM_RETURN_KEY

    @staticmethod
    def get_one(
        execution_date: Any = None,
        key: str | None = None,
        task_id: str | None = None,
        dag_id: str | None = None,
        include_prior_dates: bool = False,
        session: Any = None,
        *,
        run_id: str | None = None,
        map_index: int | None = None,
    ) -> Any:
        here = current.attempt().run
        dag_id = dag_id or here.dag_id
        run_id = run_id or here._id_of_run_at(dag_id, execution_date)
        task_ids, map_indexes = [task_id] if task_id else None, None if map_index is None else [map_index]
        found = find(dag_id, run_id, key, task_ids, map_indexes, include_prior_dates)
        return found[0].value if found else None

    @staticmethod
    def get_value(*, ti_key: Any, key: str | None = None, session: Any = None) -> Any:
        where = {name: getattr(ti_key, name) for name in ("dag_id", "run_id", "task_id", "map_index")}
        return XCom.get_one(key=key, **where)

    get_many = method_not_yet("searching for XComs", "XCom.get_many")
    set = method_not_yet("writing XComs other than with ti.xcom_push", "XCom.set")
    delete = method_not_yet("deleting chosen XComs", "XCom.delete")
    clear = method_not_yet("deleting chosen XComs", "XCom.clear")
