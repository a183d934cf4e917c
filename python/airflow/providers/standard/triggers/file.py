"""Triggers that fire when a file appears."""

from __future__ import annotations

import glob
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from airflow._execution.trigger import BaseEventTrigger, BaseTrigger, TriggerEvent


def find_file(pattern: str, recursive: bool) -> str | None:
    """The first match that is a file, or a folder with a file somewhere in it."""
    for path in glob.iglob(pattern, recursive=recursive):
        if os.path.isfile(path) or any(files for _, _, files in os.walk(path)):
            return path
    return None


async def _until(holds: Callable[[], object], interval: float) -> None:
    import asyncio  # too heavy for a task that only defers

    while not await asyncio.to_thread(holds):
        await asyncio.sleep(interval)


class FileTrigger(BaseTrigger):
    def __init__(self, filepath: str, recursive: bool = False, poke_interval: float = 5.0, **kwargs: Any) -> None:
        super().__init__()
        self.filepath = filepath
        self.recursive = recursive
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"filepath": self.filepath, "recursive": self.recursive, "poke_interval": self.poke_interval}
        return f"{__name__}.FileTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await _until(lambda: find_file(self.filepath, self.recursive), self.poke_interval)
        self.log.info("Found %s", self.filepath)
        yield TriggerEvent(True)


class FileDeleteTrigger(BaseEventTrigger):
    """Deletes the file that it waited for."""

    def __init__(self, filepath: str, poke_interval: float = 5.0, **kwargs: Any) -> None:
        super().__init__()
        self.filepath = filepath
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.FileDeleteTrigger", {"filepath": self.filepath, "poke_interval": self.poke_interval}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await _until(lambda: os.path.isfile(self.filepath), self.poke_interval)
        os.remove(self.filepath)
        self.log.info("Found and deleted %s", self.filepath)
        yield TriggerEvent(True)
