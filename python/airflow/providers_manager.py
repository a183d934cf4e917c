"""What installed providers offer, read from their `apache_airflow_provider` entry points when first asked for."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from airflow import __version__
from airflow.exceptions import AirflowException
from airflow.utils.module_loading import import_string

_Value = TypeVar("_Value")

_STANDARD = "apache-airflow-providers-standard"
_OUR_STANDARD = {
    "package-name": _STANDARD,
    "connection-types": [
        {"connection-type": "fs", "hook-class-name": "airflow.providers.standard.hooks.filesystem.FSHook"},
        {
            "connection-type": "package_index",
            "hook-class-name": "airflow.providers.standard.hooks.package_index.PackageIndexHook",
        },
        # Built in, unless its provider is installed.
        {"connection-type": "ssh", "hook-class-name": "airflow.providers.ssh.hooks.ssh.SSHHook"},
    ],
}

# Common types of connection whose provider goes by another name.
_PROVIDER_OF_TYPE = {
    "aws": "amazon",
    "gcpbigquery": "google",
    "google_cloud_platform": "google",
    "kubernetes": "cncf-kubernetes",
    "mssql": "microsoft-mssql",
    "redshift": "amazon",
    "slackwebhook": "slack",
    "spark": "apache-spark",
    "wasb": "microsoft-azure",
}


class ProviderInfo(NamedTuple):
    version: str
    data: dict[str, Any]


class HookInfo(NamedTuple):
    hook_class_name: str
    connection_id_attribute_name: str
    package_name: str
    hook_name: str
    connection_type: str


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


class _OnDemand(Mapping[str, _Value]):
    """Makes a value only when it is looked up, since that imports a provider and its libraries."""

    def __init__(self, makers: Mapping[str, Callable[[], _Value]]) -> None:
        self._makers = makers

    def __getitem__(self, key: str) -> _Value:
        return self._makers[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


@functools.cache
def _installed() -> dict[str, ProviderInfo]:
    from importlib.metadata import entry_points

    providers = {_STANDARD: ProviderInfo(__version__, _OUR_STANDARD)}
    for entry in entry_points(group="apache_airflow_provider"):
        if entry.module.startswith("airflow.providers.standard."):
            continue
        try:
            data = entry.load()()
            providers.setdefault(data["package-name"], ProviderInfo(entry.dist.version if entry.dist else "", data))
        except Exception as error:  # one broken provider must not take the others with it
            logging.getLogger(__name__).warning("Leaving out the provider at %s: %r", entry.module, error)
    return providers


def _offers(kind: str) -> Iterator[tuple[str, Any]]:
    return ((package, offer) for package, provider in _installed().items() for offer in provider.data.get(kind, ()))


def _describe_hook(package: str, offer: dict[str, str]) -> HookInfo:
    path, conn_type = offer["hook-class-name"], offer["connection-type"]
    hook = import_string(path)
    return HookInfo(path, hook.conn_name_attr, package, getattr(hook, "hook_name", conn_type), conn_type)


class ProvidersManager:
    @property
    def providers(self) -> dict[str, ProviderInfo]:
        return _installed()

    @property
    def hooks(self) -> Mapping[str, HookInfo]:
        """By type of connection."""
        return _OnDemand(
            {
                offer["connection-type"]: functools.partial(_describe_hook, package, offer)
                for package, offer in _offers("connection-types")
            }
        )

    @property
    def taskflow_decorators(self) -> Mapping[str, Callable[..., Any]]:
        """By the name that follows `@task.`."""
        return _OnDemand(
            {
                offer["name"]: functools.partial(import_string, offer["class-name"])
                for _, offer in _offers("task-decorators")
            }
        )

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        return {
            offer["dialect-type"]: DialectInfo(offer["dialect-type"], offer["dialect-class-name"], package)
            for package, offer in _offers("dialects")
        }

    @property
    def asset_uri_handlers(self) -> Mapping[str, Callable[..., Any]]:
        """By scheme, the functions that check an asset's URI and spell it in one way."""
        return _OnDemand(
            {
                scheme: functools.partial(import_string, offer["handler"])
                for _, offer in (*_offers("dataset-uris"), *_offers("asset-uris"))
                for scheme in offer["schemes"]
                if offer.get("handler")
            }
        )

    @property
    def filesystem_module_names(self) -> list[str]:
        return sorted({module for _, module in _offers("filesystems")})

    def hook_for(self, conn_type: str | None, conn_id: str | None) -> HookInfo:
        if not conn_type:
            raise AirflowException(f"connection {conn_id!r} has no type, so it has no hook. Give it a conn_type.")
        hooks = self.hooks
        if conn_type not in hooks:
            likely = _PROVIDER_OF_TYPE.get(conn_type, conn_type.replace("_", "-"))
            raise AirflowException(
                f"no installed provider has a hook for the type {conn_type!r} of connection {conn_id!r}. "
                f"Correct the type, or install its provider, which is probably apache-airflow-providers-{likely}."
            )
        return hooks[conn_type]

    def default_setting(self, section: str, key: str) -> str | None:
        for provider in self.providers.values():
            if option := provider.data.get("config", {}).get(section, {}).get("options", {}).get(key):
                default: str | None = option.get("default")
                return default
        return None
