"""Asset events that have happened."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from airflow._authoring.assets import Asset, AssetAlias
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import channel, wire
from airflow.utils import timezone

if TYPE_CHECKING:
    from airflow._execution.dagrun import DagRun


class AssetEvent:
    """Made from a `dag.AssetEvent`. `reader` is the run of the task that looks at it."""

    def __init__(self, record: dict[str, Any], asset: Asset, reader: DagRun) -> None:
        source = record.get("source") or {}
        self.asset = self.dataset = asset
        self.uri = asset.uri
        self.extra: dict[str, Any] = record.get("extra") or {}
        self.timestamp: datetime = wire.read_time(record.get("timestamp"))
        self.source_aliases = [AssetAlias(name) for name in record.get("aliases") or ()]
        self.source_dag_id: str | None = source.get("dag_id")
        self.source_run_id: str | None = source.get("run_id")
        self.source_task_id: str | None = source.get("task_id")
        self.source_map_index: int = source.get("map_index", -1)
        self._reader = reader

    def __repr__(self) -> str:
        source = f"{self.source_dag_id}.{self.source_task_id}"
        return f"<AssetEvent of {self.asset.name} by {source} at {self.timestamp}, extra={self.extra}>"

    @functools.cached_property
    def source_dag_run(self) -> DagRun | None:
        """None if no task made the event, or if its run has been deleted."""
        if self.source_dag_id is None or self.source_run_id is None:
            return None
        return self._reader._other(self.source_dag_id, self.source_run_id)

    @functools.cached_property
    def source_task_instance(self) -> TaskInstance | None:
        run = self.source_dag_run
        if run is None:
            return None
        records = channel.call("run.instances", dag_id=run.dag_id, run_id=run.run_id, task_ids=[self.source_task_id])
        for record in records or ():
            if (record["task_id"], record.get("map_index", -1)) == (self.source_task_id, self.source_map_index):
                return _SourceInstance._from_record(record, run)
        return None


class _SourceInstance(TaskInstance):
    def xcom_pull(self, task_ids: Any = None, *args: Any, **kwargs: Any) -> Any:
        """With no task named, this reads the instance that made the event."""
        if task_ids is None:
            task_ids = self.task_id
            kwargs.setdefault("map_indexes", self.map_index)
        return super().xcom_pull(task_ids, *args, **kwargs)


class AssetHistory(Sequence[AssetEvent]):
    """An asset's events. They are fetched when first needed, and `[-1]` fetches only the latest."""

    def __init__(self, query: dict[str, Any], read: Callable[[Any], list[AssetEvent]]) -> None:
        self._query = query
        self._read = read
        self._events: list[AssetEvent] | None = None

    def after(self, after: datetime | str) -> AssetHistory:
        return self._narrowed(after=_bound(after))

    def before(self, before: datetime | str) -> AssetHistory:
        return self._narrowed(before=_bound(before))

    def ascending(self, ascending: bool = True) -> AssetHistory:
        return self._narrowed(descending=not ascending)

    def limit(self, limit: int) -> AssetHistory:
        return self._narrowed(limit=limit)

    def _narrowed(self, **filters: Any) -> AssetHistory:
        return AssetHistory(self._query | filters, self._read)

    def _all(self) -> list[AssetEvent]:
        if self._events is None:
            self._events = self._read(channel.call("assets.events", **self._query))
        return self._events

    def __getitem__(self, index: Any) -> Any:
        if self._events is None and isinstance(index, int) and index < 0 and "limit" not in self._query:
            return self._narrowed(descending=not self._query.get("descending"), limit=-index)._all()[-index - 1]
        return self._all()[index]

    def __iter__(self) -> Iterator[AssetEvent]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def __eq__(self, other: object) -> bool:
        return self._all() == (other._all() if isinstance(other, AssetHistory) else other)

    def __repr__(self) -> str:
        return repr(self._all())


def _bound(moment: datetime | str) -> str:
    return wire.write_time(timezone.parse(moment) if isinstance(moment, str) else moment)
