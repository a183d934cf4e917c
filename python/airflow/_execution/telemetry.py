"""Where hooks report lineage and metrics. As in an Airflow with neither turned on, nothing is kept."""

from __future__ import annotations

import functools
import time
from dataclasses import dataclass, field
from typing import Any, ClassVar


def _discard(*args: Any, **kwargs: Any) -> None:
    return None


@dataclass
class AssetLineageInfo:
    asset: Any
    count: int
    context: Any


@dataclass
class HookLineage:
    inputs: list[AssetLineageInfo] = field(default_factory=list)
    outputs: list[AssetLineageInfo] = field(default_factory=list)
    extra: list[Any] = field(default_factory=list)


class NoOpCollector:
    has_collected = False
    _extra: ClassVar[dict[str, Any]] = {}  # without it, common.compat patches in a collector of its own

    create_asset = add_input_asset = add_output_asset = add_extra = _discard
    create_dataset = add_input_dataset = add_output_dataset = _discard

    @property
    def collected_assets(self) -> HookLineage:
        return HookLineage()

    collected_datasets = collected_assets


@functools.cache
def get_hook_lineage_collector() -> NoOpCollector:
    return NoOpCollector()


class _Timer:
    duration: float | None = None  # milliseconds

    def start(self) -> _Timer:
        self._started = time.perf_counter()
        return self

    def stop(self, send: bool = True) -> None:
        self.duration = (time.perf_counter() - self._started) * 1000

    __enter__ = start

    def __exit__(self, *error: object) -> None:
        self.stop()


class Stats:
    incr = decr = gauge = timing = staticmethod(_discard)

    @staticmethod
    def timer(*args: Any, **kwargs: Any) -> _Timer:
        return _Timer()
