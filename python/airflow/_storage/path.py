"""A path in an object store, with the methods of `pathlib.Path`."""

from __future__ import annotations

import functools
import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from airflow._storage import stores

_LOCAL = ("", "file", "local")


class stat_result(dict[str, Any]):
    """What the filesystem knows of an object, also under the names of `os.stat_result`."""

    @property
    def st_size(self) -> int:
        return int(self.get("size") or 0)

    @property
    def st_mode(self) -> int:
        return int(self.get("mode") or (stat.S_IFDIR if self.get("type") == "directory" else stat.S_IFREG))

    @property
    def st_mtime(self) -> float:
        written = next(filter(None, map(self.get, ("mtime", "LastModified", "last_modified"))), 0)
        return written.timestamp() if isinstance(written, datetime) else float(written)


@functools.total_ordering
class ObjectStoragePath:
    """Written `scheme://conn_id@bucket/key`. Nothing is imported or contacted until the store is needed."""

    __version__ = 1
    sep = "/"
    _options: dict[str, Any]

    def __init__(self, *parts: Any, protocol: str | None = None, conn_id: str | None = None, **options: Any) -> None:
        first, *rest = parts or ("",)
        if isinstance(first, ObjectStoragePath):
            options = first._options | options
        scheme, has_scheme, path = str(first).partition("://")
        if not has_scheme:
            scheme, path = "", scheme
        named, has_name, _ = path.partition("/")[0].rpartition("@")
        if has_scheme and has_name:
            path = path[len(named) + 1 :]
            conn_id = conn_id or named
        self.protocol: str = protocol or scheme
        self.conn_id = conn_id or None
        self.path = self._tidied(posixpath.join(path, *map(str, rest)))
        self._options = options

    def _tidied(self, path: str) -> str:
        """Only a root ends with a slash, and a bucket is one."""
        bare = path.rstrip("/")
        is_root = "/" not in bare if self.protocol not in _LOCAL else path and not bare
        return f"{bare}/" if is_root else bare

    def _at(self, path: object) -> ObjectStoragePath:
        other = object.__new__(type(self))
        vars(other).update(vars(self), path=self._tidied(str(path)))
        return other

    def _as_path(self, other: str | ObjectStoragePath) -> ObjectStoragePath:
        return other if isinstance(other, ObjectStoragePath) else ObjectStoragePath(other)

    def _rendered(self, render: Callable[[str], Any]) -> ObjectStoragePath:
        """Its value in a template field."""
        return type(self)(render(str(self)), **self._options)

    def __str__(self) -> str:
        user = f"{self.conn_id}@" if self.conn_id else ""
        return f"{self.protocol}://{user}{self.path}" if self.protocol else self.path

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __fspath__(self) -> str:
        return self.path if self.protocol in _LOCAL else str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __eq__(self, other: object) -> bool:
        return self.samestore(other) and str(self) == str(other)

    def __lt__(self, other: ObjectStoragePath) -> bool:
        return str(self) < str(other)

    def serialize(self) -> dict[str, Any]:
        return {"path": str(self), "conn_id": self.conn_id, "kwargs": self._options}

    @classmethod
    def deserialize(cls, data: dict[str, Any], version: int) -> ObjectStoragePath:
        return cls(data["path"], conn_id=data.get("conn_id"), **data["kwargs"])

    # Its parts

    @property
    def storage_options(self) -> dict[str, Any]:
        return self._options | ({"conn_id": self.conn_id} if self.conn_id else {})

    @property
    def bucket(self) -> str:
        return self.path.partition("/")[0] if self.protocol not in _LOCAL else ""

    container = bucket

    @property
    def key(self) -> str:
        return self.path.removeprefix(self.bucket).lstrip("/")

    @property
    def namespace(self) -> str:
        return f"{self.protocol}://{self.bucket}" if self.bucket else self.protocol

    @property
    def _pure(self) -> PurePosixPath:
        return PurePosixPath(self.path)

    name = property(lambda self: self._pure.name if self.key else "")
    stem = property(lambda self: PurePosixPath(self.name).stem)
    suffix = property(lambda self: PurePosixPath(self.name).suffix)
    suffixes = property(lambda self: PurePosixPath(self.name).suffixes)

    @property
    def parts(self) -> tuple[str, ...]:
        return (f"{self.bucket}/", *self._pure.parts[1:]) if self.bucket else self._pure.parts

    @property
    def parent(self) -> ObjectStoragePath:
        return self._at(self._pure.parent) if self.key else self

    @property
    def parents(self) -> list[ObjectStoragePath]:
        return [] if self.parent.path == self.path else [self.parent, *self.parent.parents]

    def joinpath(self, *parts: object) -> ObjectStoragePath:
        """As in a URL, a part that starts with a slash starts again from the bucket."""
        key = posixpath.join(self.path.removeprefix(self.bucket), *map(str, parts))
        return self._at(self.bucket + key)

    __truediv__ = joinpath

    def with_name(self, name: str) -> ObjectStoragePath:
        return self._at(self._pure.with_name(name))

    def with_stem(self, stem: str) -> ObjectStoragePath:
        return self._at(self._pure.with_stem(stem))

    def with_suffix(self, suffix: str) -> ObjectStoragePath:
        return self._at(self._pure.with_suffix(suffix))

    def relative_to(self, other: str | ObjectStoragePath) -> PurePosixPath:
        base = self._as_path(other)
        if not self.samestore(base):
            raise ValueError(f"{self} and {base} are in different stores")
        return self._pure.relative_to(base.path)

    def is_relative_to(self, other: str | ObjectStoragePath) -> bool:
        base = self._as_path(other)
        return self.samestore(base) and self._pure.is_relative_to(base.path)

    def is_absolute(self) -> bool:
        return bool(self.bucket) or self._pure.is_absolute()

    def match(self, pattern: str) -> bool:
        return self._pure.match(pattern)

    def samestore(self, other: object) -> bool:
        return isinstance(other, ObjectStoragePath) and (self.protocol, self.conn_id) == (other.protocol, other.conn_id)

    def resolve(self, strict: bool = False) -> ObjectStoragePath:
        return self._at(os.path.abspath(self.path) if self.protocol in _LOCAL else posixpath.normpath(self.path))

    absolute = resolve
    as_uri = as_posix = __str__

    # Reading

    @property
    def fs(self) -> Any:
        if self._options:
            return stores.get_fs(self.protocol or "file", self.conn_id, self._options)
        return stores.attach(self.protocol or "file", self.conn_id).fs

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def is_dir(self) -> bool:
        return bool(self.fs.isdir(self.path))

    def is_file(self) -> bool:
        return bool(self.fs.isfile(self.path))

    def is_symlink(self) -> bool:
        return self.exists() and bool(self.stat().get("islink"))

    def stat(self) -> stat_result:
        return stat_result(self.fs.stat(self.path), protocol=self.protocol, conn_id=self.conn_id)

    def samefile(self, other: object) -> bool:
        return isinstance(other, ObjectStoragePath) and self.resolve() == other.resolve()

    def size(self) -> Any:
        return self.fs.size(self.path)

    def checksum(self) -> Any:
        return self.fs.checksum(self.path)

    def ukey(self) -> Any:
        return self.fs.ukey(self.path)

    def sign(self, expiration: int = 100, **options: Any) -> Any:
        return self.fs.sign(self.path, expiration=expiration, **options)

    def _listed(self, names: list[str]) -> Iterator[ObjectStoragePath]:
        """A filesystem lists in its own spelling, which may be absolute where this path is not."""
        root = self.fs._strip_protocol(self.path)
        inner = (posixpath.relpath(name, root) for name in sorted(names))
        return (self / name for name in inner if name != ".")

    def iterdir(self) -> Iterator[ObjectStoragePath]:
        if self.is_file():
            raise NotADirectoryError(str(self))
        return self._listed(self.fs.ls(self.path, detail=False))

    def walk(self, top_down: bool = True) -> Iterator[tuple[ObjectStoragePath, list[str], list[str]]]:
        for folder, folders, files in self.fs.walk(self.path, topdown=top_down):
            yield self._at(folder), folders, files

    def glob(self, pattern: str) -> Iterator[ObjectStoragePath]:
        return self._listed(self.fs.glob((self / pattern).path))

    def rglob(self, pattern: str) -> Iterator[ObjectStoragePath]:
        return self.glob(f"**/{pattern}")

    def open(self, mode: str = "r", buffering: int | None = None, **options: Any) -> Any:
        return self.fs.open(self.path, mode=mode, **{"block_size": buffering, **options})

    def read_block(self, offset: int, length: int | None, delimiter: bytes | None = None) -> Any:
        return self.fs.read_block(self.path, offset, length, delimiter)

    def read_bytes(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def read_text(self, encoding: str | None = None, errors: str | None = None) -> str:
        return str(self.fs.read_text(self.path, encoding=encoding, errors=errors))

    # Writing

    def write_bytes(self, data: bytes) -> int:
        with self.open("wb") as file:
            return int(file.write(data))

    def write_text(self, data: str, encoding: str | None = None, errors: str | None = None) -> int:
        with self.open("w", encoding=encoding, errors=errors) as file:
            return int(file.write(data))

    def touch(self, mode: int = 0o666, exist_ok: bool = True) -> None:
        if not self.exists():
            self.fs.touch(self.path)
        elif not exist_ok:
            raise FileExistsError(str(self))

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        try:
            self.fs.mkdir(self.path, create_parents=parents)
        except FileExistsError:
            if not exist_ok or self.is_file():
                raise

    def unlink(self, missing_ok: bool = False) -> None:
        if self.exists():
            self.fs.rm(self.path, recursive=False)
        elif not missing_ok:
            raise FileNotFoundError(str(self))

    def rmdir(self, recursive: bool = True) -> None:
        """As in Airflow, and unlike pathlib, it takes the contents with it by default."""
        if not self.is_dir():
            raise NotADirectoryError(str(self))
        if not recursive and any(self.iterdir()):
            raise OSError(f"{self} is not empty")
        self.fs.rm(self.path, recursive=True)

    def copy(self, dst: str | ObjectStoragePath, recursive: bool = False, **options: Any) -> None:
        target = self._as_path(dst)
        if self.samestore(target):
            self.fs.copy(self.path, target.path, recursive=recursive, **options)
        elif self.protocol in _LOCAL:
            target.fs.put(self.path, target.path, recursive=recursive, **options)
        elif target.protocol in _LOCAL:
            self.fs.get(self.path, target.path, recursive=recursive, **options)
        elif self.is_dir():
            for file in self._listed(self.fs.find(self.path)):
                file._stream_to(target / file.key)
        else:
            is_folder = not target.key or target.is_dir()
            self._stream_to(target / self.key if is_folder else target)

    def _stream_to(self, target: ObjectStoragePath) -> None:
        with self.open("rb") as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer)

    def move(self, path: str | ObjectStoragePath, recursive: bool = False, **options: Any) -> None:
        target = self._as_path(path)
        if self.samestore(target):
            self.fs.move(self.path, target.path, recursive=recursive, **options)
        else:
            self.copy(target, recursive=recursive, **options)
            self.fs.rm(self.path, recursive=recursive)

    def rename(self, target: str | ObjectStoragePath) -> ObjectStoragePath:
        """A target that is a bare name is beside this path."""
        moved = self._as_path(target) if "://" in str(target) else self.parent / target
        self.move(moved, recursive=self.is_dir())
        return moved

    replace = rename
