"""Finds the other files that a load depends on."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from airflow._authoring import source
from airflow._host import host

_recording = True


@contextlib.contextmanager
def unrecorded() -> Iterator[None]:
    """For reading files that the DAGs do not depend on."""
    global _recording
    _recording = False
    try:
        yield
    finally:
        _recording = True


class InputRecorder:
    """Notes what this process reads from now on. An audit hook cannot be removed, so tasks never have one."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._searched_for_modules: set[str] = set()
        sys.addaudithook(self._note)

    def _note(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            notes = self._written if args[2] & (os.O_WRONLY | os.O_RDWR) else self._read
        elif event in ("os.listdir", "os.scandir"):
            by_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
            notes = self._searched_for_modules if by_import else self._read
        else:
            return
        if _recording and not isinstance(args[0], int):
            notes.add(os.path.abspath(os.fsdecode(args[0] or ".")))

    def inputs(self, file: str, failed: bool) -> list[str]:
        """A file that the load writes is left out, or it would reload for ever.

        Every import lists the DAG folder, which matters only if a module may have been missing.
        """
        paths = (self._read | self._searched_for_modules if failed else self._read) - self._written
        real_folders = {os.path.realpath(folder): folder for folder in host.paths}
        found = {_through_links(path, real_folders) for path in paths}
        return sorted(
            path
            for path in found
            if source.is_users(path)
            and not source.is_within(path, file)
            and not (host.cache_dir and source.is_within(path, host.cache_dir))
        )


def _through_links(path: str, real_folders: dict[str, str]) -> str:
    """Undo the user's `Path(__file__).resolve()`, since the link may later point elsewhere."""
    for real, linked in real_folders.items():
        if source.is_within(path, real):
            return linked + path[len(real) :]
    return path
