"""Tells whose code a file is, and finds the user's line behind a call."""

from __future__ import annotations

import functools
import os
import sys
from types import FrameType
from typing import NamedTuple

from airflow._host import host

_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# The DAG file that this process loads, which need not be in the DAG folder.
_dag_file = ""


class Source(NamedTuple):
    file: str
    line: int


def set_dag_file(file: str) -> None:
    global _dag_file
    _dag_file = file
    is_users.cache_clear()


def is_ours(file: str) -> bool:
    return file.startswith(_OUR_FOLDER)


def is_installed(file: str) -> bool:
    return file.startswith((_OUR_FOLDER, _STANDARD_LIBRARY)) or "/site-packages/" in file or "/dist-packages/" in file


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@functools.cache
def is_users(file: str) -> bool:
    """Whether the file is the DAG file, or is in the DAG, plugins or config folder."""
    if _dag_file and is_within(file, _dag_file):
        return True
    # A virtual environment may sit inside such a folder, and such a folder inside a virtual environment.
    return any(is_within(file, folder) and is_installed(file) == is_installed(folder + os.sep) for folder in host.paths)


def caller() -> Source:
    """The nearest line outside this package."""
    frame = sys._getframe(1)
    while is_ours(frame.f_code.co_filename) and frame.f_back:
        frame = frame.f_back
    return Source(frame.f_code.co_filename, frame.f_lineno)


def users_caller(building: object = None) -> Source:
    """The nearest line of the user's, other than in the constructors of the object that it is `building`."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code = frame.f_code
        if is_users(code.co_filename) and not (code.co_name == "__init__" and frame.f_locals.get("self") is building):
            return Source(code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return caller()
