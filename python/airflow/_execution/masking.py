"""Values that code has called secret. `redact` hides them; the task's log does not yet."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from airflow.configuration import conf

_TELLING_WORDS = """
    access_key api_key apikey authorization connection_string keyfile_dict passphrase passwd password private_key
    proxies proxy secret service_account token"""

# Hiding anything shorter would garble ordinary text.
_SHORTEST_SECRET = 5

_secrets: set[str] = set()


def should_hide_value_for_key(name: object) -> bool:
    if not isinstance(name, str) or not conf.getboolean("core", "hide_sensitive_var_conn_fields"):
        return False
    words = [*_TELLING_WORDS.split(), *conf.getlist("core", "sensitive_var_conn_names")]
    return any(word and word.lower() in name.lower() for word in words)


def mask_secret(secret: Any, name: str | None = None) -> None:
    """Record a secret. One that has a name, or a key in a dict, counts only if that name suggests a secret."""
    if isinstance(secret, str):
        if len(secret) >= _SHORTEST_SECRET and (not name or should_hide_value_for_key(name)):
            _secrets.add(secret)
    elif isinstance(secret, Mapping):
        for key, value in secret.items():
            mask_secret(value, key)
    elif isinstance(secret, Iterable):
        for value in secret:
            mask_secret(value, name)


def redact(item: Any, name: str | None = None, max_depth: int | None = None, replacement: str = "***") -> Any:
    """Copy `item` without the recorded secrets, and without any text under a key that suggests one."""
    recorded = "|".join(map(re.escape, sorted(_secrets, key=len, reverse=True)))

    def clean(value: Any, hidden: bool) -> Any:
        if isinstance(value, str):
            if hidden:
                return replacement
            return re.sub(recorded, lambda _: replacement, value) if recorded else value
        if isinstance(value, dict):
            return {key: clean(inner, hidden or should_hide_value_for_key(key)) for key, inner in value.items()}
        if isinstance(value, list | tuple | set):
            cleaned = [clean(inner, hidden) for inner in value]
            return cleaned if isinstance(value, list) else tuple(cleaned)
        return value

    return clean(item, should_hide_value_for_key(name))
