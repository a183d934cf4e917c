"""Sends prints and log records to the process's one pipe, in the order that they were made."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import time

from airflow._execution.log import LOG_FORMAT
from airflow.configuration import conf


class _Formatter(logging.Formatter):
    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(record.msecs):03}+0000", time.gmtime(record.created))


def set_up() -> None:
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_Formatter(LOG_FORMAT))
    level = logging.getLevelName(conf.get("logging", "logging_level").upper())
    logging.basicConfig(level=level if isinstance(level, int) else logging.INFO, handlers=[handler], force=True)


def flush() -> None:
    # User code may have replaced or closed any of them.
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def write(text: str) -> None:
    """Write to the log itself, wherever user code has pointed `sys.stderr`."""
    flush()
    with contextlib.suppress(OSError), open(2, "w", encoding="utf-8", errors="backslashreplace", closefd=False) as log:
        log.write(text)
