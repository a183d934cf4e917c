"""The asset events that a task reads, and those that it adds."""

from __future__ import annotations

import functools
import json
import logging
import reprlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from airflow._authoring.assets import Asset, AssetAlias, AssetLeaf, AssetRef, Dataset, leaves_among
from airflow._runtime import channel
from airflow.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow._execution.asset_history import AssetEvent
    from airflow._execution.dagrun import DagRun

T = TypeVar("T")

log = logging.getLogger("airflow.task")


class Metadata:
    """What a task yields to give an outlet's event some `extra`, and perhaps to add the asset to an alias."""

    def __init__(
        self,
        asset: Asset | str | None = None,
        extra: dict[str, Any] | None = None,
        alias: AssetAlias | str | None = None,
        *,
        target: Asset | str | None = None,  # Airflow 2's name for `asset`
    ) -> None:
        given = asset or target
        if given is None:
            raise TypeError("Metadata needs the asset that it is about")
        self.asset = given
        self.extra = extra or {}
        self.alias = AssetAlias(alias) if isinstance(alias, str) else alias


class _ByAsset(Mapping[Any, T]):
    """A key may be an asset, a reference or an alias; or as in Airflow 2, a URI or an alias's name."""

    def __init__(self, run: DagRun, task: Any) -> None:
        self._run = run
        self._task = task

    def for_asset(self, *, name: str = "", uri: str = "") -> T:
        return self[Asset(name, uri) if name and uri else Asset.ref(name=name, uri=uri)]

    def for_asset_alias(self, *, name: str) -> T:
        return self[AssetAlias(name)]

    def __repr__(self) -> str:
        return repr(dict(self))

    @functools.cached_property
    def _declared(self) -> list[AssetLeaf]:
        """What the task and its DAG name. Unlike the binary, these know their `group` and `extra`."""
        condition = getattr(self._run.dag.timetable, "asset_condition", None)
        lineage = (leaf for side in ("outlets", "inlets") for leaf in leaves_among(getattr(self._task, side, None)))
        return [*lineage, *(condition._leaves() if condition else ())]

    def _declared_asset(self, wanted: Mapping[str, str]) -> Asset | None:
        assets = (leaf for leaf in self._declared if isinstance(leaf, Asset))
        return next((asset for asset in assets if wanted.items() <= asset._describe().items()), None)

    def _resolve(self, key: object) -> Asset | AssetAlias:
        if isinstance(key, Asset | AssetAlias):
            return key
        if isinstance(key, str):
            if key.strip() and AssetAlias(key) in self._declared:
                return AssetAlias(key)
            dataset = Dataset(key)
            return self._declared_asset({"uri": dataset.uri}) or dataset
        if not isinstance(key, AssetRef):
            raise TypeError(f"asset events are looked up by an asset or an alias, not by {key!r}")
        if asset := self._declared_asset(key._describe()):
            return asset
        if found := channel.call("assets.find", asset=key._describe()):
            return Asset._named(found["name"], found["uri"])
        raise AirflowException(f"no DAG defines the asset that {key!r} refers to. Check its spelling.")

    def _read(self, records: list[dict[str, Any]] | None) -> list[AssetEvent]:
        from airflow._execution.asset_history import AssetEvent

        names = ({"name": record["name"], "uri": record["uri"]} for record in records or ())
        assets = (self._declared_asset(name) or Asset._named(**name) for name in names)
        return [AssetEvent(record, asset, self._run) for record, asset in zip(records or (), assets, strict=True)]


class OutletEventAccessor:
    def __init__(self, events: OutletEventAccessors) -> None:
        self.extra: dict[str, Any] = {}
        self._events = events
        self._added: list[tuple[Asset, dict[str, Any] | None]] = []

    def add(self, asset: Any = None, extra: dict[str, Any] | None = None, *, dataset: Any = None) -> None:
        """Update an asset through this alias."""
        added = self._events._resolve(asset or dataset)
        if not isinstance(added, Asset):
            raise TypeError(f"only an asset can be added to an alias, not {added!r}")
        self._added.append((added, extra))


class OutletEventAccessors(_ByAsset[OutletEventAccessor]):
    """`outlet_events`"""

    @functools.cached_property
    def _accessors(self) -> dict[Asset | AssetAlias, OutletEventAccessor]:
        return {}

    def __getitem__(self, key: object) -> OutletEventAccessor:
        return self._accessors.setdefault(self._resolve(key), OutletEventAccessor(self))

    def __iter__(self) -> Iterator[Any]:
        if self._run._dialect == 2:
            return (key.uri if isinstance(key, Asset) else key.name for key in self._accessors)
        return iter(self._accessors)

    def __len__(self) -> int:
        return len(self._accessors)

    def _note(self, metadata: Metadata) -> None:
        self[metadata.asset].extra.update(metadata.extra)
        if metadata.alias:
            self[metadata.alias].add(metadata.asset, metadata.extra)


class InletEventsAccessors(_ByAsset[Sequence["AssetEvent"]]):
    """`inlet_events`: all the events of each inlet, oldest first. An inlet's position is a key too."""

    def __getitem__(self, key: object) -> Sequence[AssetEvent]:
        from airflow._execution.asset_history import AssetHistory

        inlet = self._resolve(list(self)[key] if isinstance(key, int) else key)
        if not any(leaf._describe().items() <= inlet._describe().items() for leaf in leaves_among(list(self))):
            raise KeyError(f"{key!r} is not an inlet of this task. Add it to the task's inlets.")
        return AssetHistory({"asset": inlet._describe()}, self._read)

    def __iter__(self) -> Iterator[Any]:
        return iter(getattr(self._task, "inlets", None) or ())

    def __len__(self) -> int:
        return len(getattr(self._task, "inlets", None) or ())

    def __repr__(self) -> str:
        return f"<inlet_events of {list(self)}>"


class TriggeringAssetEventsAccessor(_ByAsset[list["AssetEvent"]]):
    """`triggering_asset_events`: the events that started the run, by asset and by alias."""

    @functools.cached_property
    def _events(self) -> dict[Any, list[AssetEvent]]:
        events: dict[Any, list[AssetEvent]] = {}
        if self._run.run_type.value in ("asset_triggered", "dataset_triggered"):
            for event in self._read(
                channel.call("assets.triggering", dag_id=self._run.dag_id, run_id=self._run.run_id)
            ):
                for key in self._keys_of(event):
                    events.setdefault(key, []).append(event)
        return events

    def _keys_of(self, event: AssetEvent) -> list[Any]:
        return [event.asset, *event.source_aliases]

    def _key(self, key: object) -> Any:
        return self._resolve(key)

    def __getitem__(self, key: object) -> list[AssetEvent]:
        return self._events.get(self._key(key), [])

    def __contains__(self, key: object) -> bool:
        return self._key(key) in self._events

    def get(self, key: object, default: Any = None) -> Any:
        return self._events.get(self._key(key), [] if default is None else default)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)


class _TriggeringDatasetEvents(TriggeringAssetEventsAccessor):
    """`triggering_dataset_events`, which is by URI."""

    def _keys_of(self, event: AssetEvent) -> list[Any]:
        return [event.uri]

    def _key(self, key: object) -> Any:
        return getattr(key, "uri", key)

    def get(self, key: object, default: Any = None) -> Any:
        return self._events.get(self._key(key), default)


def context_entries(run: DagRun, task: Any) -> dict[str, Any]:
    """These ask the binary nothing until they are read. A DAG's callback may have no task."""
    entries: dict[str, Any] = {
        "inlet_events": InletEventsAccessors(run, task),
        "outlet_events": OutletEventAccessors(run, task),
    }
    if run._dialect == 2:
        entries["triggering_dataset_events"] = _TriggeringDatasetEvents(run, task)
    # A file written for Airflow 3 may still say `from airflow import DAG`.
    if run._dialect == 3 or hasattr(run.dag.timetable, "asset_condition"):
        entries["triggering_asset_events"] = TriggeringAssetEventsAccessor(run, task)
    return entries


def finish(steps: Generator[Any, None, Any], context: Mapping[str, Any]) -> Any:
    """Run a task's generator to its end, keep the `Metadata` that it yields, and return what it returns."""
    while True:
        try:
            yielded = next(steps)
        except StopIteration as end:
            return end.value
        if isinstance(yielded, Metadata):
            context["outlet_events"]._note(yielded)
        else:
            log.warning("A task's result is what it returns, so the yielded %s is dropped", reprlib.repr(yielded))


def events_of(task: Any, context: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `dag.AssetEvent` of a task that succeeded: one for each outlet, and for each asset added to an alias."""
    if not task.outlets:
        return []
    noted: OutletEventAccessors = context["outlet_events"]
    events = []
    aliases_of: dict[tuple[Asset, str], dict[str, None]] = {}
    for outlet in dict.fromkeys(map(noted._resolve, leaves_among(task.outlets))):
        accessor = noted[outlet]
        if isinstance(outlet, Asset):
            events.append({**outlet._describe(), "extra": json.loads(_as_json(outlet, accessor.extra))})
            continue
        for asset, extra in accessor._added:
            # Airflow 2 lets the alias's own extra stand in.
            text = _as_json(asset, extra or (accessor.extra if noted._run._dialect == 2 else {}))
            aliases_of.setdefault((asset, text), {})[outlet.name] = None
    for (asset, text), aliases in aliases_of.items():
        events.append({**asset._describe(), "extra": json.loads(text), "aliases": list(aliases)})
    return events


def _as_json(asset: Asset, extra: object) -> str:
    if not isinstance(extra, dict):
        raise TypeError(f"the extra of an event of asset {asset.name!r} must be a dict, not {extra!r}")
    try:
        return json.dumps(extra, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"the extra of an event of asset {asset.name!r} must hold only JSON values: {error}") from None
