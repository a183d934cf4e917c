"""Finds the fsspec filesystem for a scheme and a connection."""

from __future__ import annotations

import functools
from importlib import import_module
from typing import Any

from airflow._execution.calling import signature_of
from airflow.providers_manager import ProvidersManager

Properties = dict[str, str]

_PROVIDER_OF_SCHEME = {
    **dict.fromkeys(("s3", "s3a", "s3n"), "amazon[s3fs]"),
    **dict.fromkeys(("gs", "gcs"), "google"),
    **dict.fromkeys(("abfs", "abfss", "adl"), "microsoft-azure"),
}


def _fsspec() -> Any:
    try:
        return import_module("fsspec")
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "ObjectStoragePath needs the package fsspec. Install it into the Python that baram uses.", name="fsspec"
        ) from None


def _provider_module(scheme: str) -> Any:
    modules = map(import_module, ProvidersManager().filesystem_module_names)
    return next((module for module in modules if scheme in getattr(module, "schemes", ())), None)


def has_fs(scheme: str) -> bool:
    return scheme in ("file", "local") or _provider_module(scheme) is not None


def get_fs(scheme: str, conn_id: str | None = None, storage_options: Properties | None = None) -> Any:
    fsspec, options = _fsspec(), storage_options or {}
    if scheme in ("file", "local"):
        return fsspec.filesystem("file", **options)
    if provider := _provider_module(scheme):
        takes_options = len(signature_of(provider.get_fs).parameters) > 1
        return provider.get_fs(conn_id, options) if takes_options or options else provider.get_fs(conn_id)
    package = _PROVIDER_OF_SCHEME.get(scheme)
    advice = f"Install apache-airflow-providers-{package}" if package else "Correct the scheme, or attach() one"
    raise ValueError(f"no installed provider has a filesystem for {scheme}://. {advice}.")


class ObjectStore:
    def __init__(
        self, protocol: str, conn_id: str | None, fs: Any = None, storage_options: Properties | None = None
    ) -> None:
        self.protocol, self.conn_id, self.storage_options = protocol, conn_id, storage_options
        self._given = fs

    def __str__(self) -> str:
        return _alias_of(self.protocol, self.conn_id)

    @functools.cached_property
    def fs(self) -> Any:
        return self._given or get_fs(self.protocol, self.conn_id, self.storage_options)


_STORE_CACHE: dict[str, ObjectStore] = {}


def _alias_of(protocol: str | None, conn_id: str | None) -> str:
    return "-".join(filter(None, [protocol, conn_id]))


def attach(
    protocol: str | None = None,
    conn_id: str | None = None,
    alias: str | None = None,
    encryption_type: str | None = "",
    fs: Any = None,
    storage_options: Properties | None = None,
) -> ObjectStore:
    """The store that paths with this scheme and connection use. The first call may supply its filesystem."""
    alias = alias or _alias_of(protocol, conn_id)
    if alias not in _STORE_CACHE:
        if not protocol:
            raise ValueError(f"no store is attached as {alias!r}. Pass a protocol to attach one.")
        _STORE_CACHE[alias] = ObjectStore(protocol, conn_id, fs, storage_options)
    return _STORE_CACHE[alias]
