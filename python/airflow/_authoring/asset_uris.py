"""Spells an asset's URI one way, so that a producer and a consumer meet."""

from __future__ import annotations

import functools
import warnings
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from airflow.configuration import conf

# No provider rewrites these, and to ask would import a cloud SDK each time that the file loads.
_COMPLETE_SCHEMES = frozenset({"file", "gs", "http", "https", "s3"})


@functools.lru_cache(maxsize=4096)
def normalize(uri: str, dialect: int) -> str:
    parts = urlsplit(uri)
    if not parts.scheme or parts.scheme.startswith("x-"):
        return uri
    if parts.scheme == "airflow":
        raise ValueError(f"the scheme of {uri!r} is kept for Airflow itself. Choose another, such as x-airflow.")
    if parts.password or (dialect == 2 and "@" in parts.netloc):
        parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        warnings.warn(f"the login was removed from the asset URI {parts.geturl()}", stacklevel=3)
    query = urlencode(sorted(parse_qsl(parts.query)))
    parts = parts._replace(path=parts.path.rstrip("/") or "/", query=query, fragment="")
    return (parts if parts.scheme in _COMPLETE_SCHEMES else _as_its_provider_spells_it(parts, dialect)).geturl()


def _as_its_provider_spells_it(parts: SplitResult, dialect: int) -> SplitResult:
    from airflow.providers_manager import ProvidersManager

    handler = ProvidersManager().asset_uri_handlers.get(parts.scheme)
    try:
        return handler(parts) if handler else parts
    except ValueError as error:
        message = f"{parts.geturl()} is not a valid {parts.scheme} asset: {error}"
        if dialect == 3 or conf.getboolean("core", "strict_dataset_uri_validation", fallback=False):
            raise ValueError(message) from None
        warnings.warn(message, stacklevel=4)
        return parts
