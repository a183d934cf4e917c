"""Compiles users' files through a cache in the home.

Python's own cache would be written into their folders, and misses an edit that keeps a file's size
and falls in the same second. Ours has one entry for each path, and compares the content's hash.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from types import CodeType

from airflow._authoring import source
from airflow._host import host


def _entry_of(file: str) -> str:
    # source_hash is keyed by the bytecode's version, so different Pythons get different entries.
    return os.path.join(host.cache_dir, source_hash(os.fsencode(file)).hex() + f".{sys.flags.optimize}.code")


def compile_cached(text: bytes, file: str) -> CodeType:
    if not host.cache_dir:
        return compile(text, file, "exec", dont_inherit=True)
    entry, digest = _entry_of(file), source_hash(text)
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(entry, "rb", buffering=0) as cached:
        stored = cached.readall()
        if stored.startswith(digest):
            code: CodeType = marshal.loads(stored[len(digest) :])
            return code
    code = compile(text, file, "exec", dont_inherit=True)
    _store(entry, digest + marshal.dumps(code))
    return code


def _store(entry: str, content: bytes) -> None:
    draft = f"{entry}.{os.getpid()}"
    try:
        os.makedirs(host.cache_dir, exist_ok=True)
        with open(draft, "wb") as file:
            file.write(content)
        os.replace(draft, entry)
    except OSError:  # a full disk must not stop DAGs from loading
        with contextlib.suppress(OSError):
            os.remove(draft)


def forget(file: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(_entry_of(file))


def install() -> None:
    """Change the loader itself, so that modules loaded by path are covered as well as imported ones."""
    standard_get_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        file = os.fspath(loader.path)
        # A subclass may rewrite the source, as pytest and type checkers do.
        if type(loader) is not SourceFileLoader or (source.is_installed(file) and not source.is_users(file)):
            return standard_get_code(loader, fullname)
        return compile_cached(loader.get_data(file), file)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
