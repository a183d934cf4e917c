"""SSH jobs as Go takes them, and their results."""

from __future__ import annotations

import os
import shlex
from base64 import b64decode
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from airflow.exceptions import AirflowException

KIND = "ssh"
KEPT_LIMIT = "16 MiB"

_AS_THEY_ARE = "look_for_keys no_host_key_check allow_host_key_change ciphers disabled_algorithms"
_TIMES = "conn_timeout banner_timeout auth_timeout keepalive_interval"


def target(hook: Any) -> dict[str, Any]:
    """Where and how a hook logs in. It may be the provider's, which holds its keys as objects of paramiko."""
    host_key = hook.host_key
    return {
        **{name: getattr(hook, name, None) for name in _AS_THEY_ARE.split()},
        **{name: _seconds(name, getattr(hook, name, None)) for name in _TIMES.split()},
        **key_text(hook),
        "remote_host": str(hook.remote_host).strip(),
        "port": int(hook.port),
        "username": hook.username,
        "password": str(hook.password or "").strip(),
        "key_file": hook.key_file and os.path.abspath(os.path.expanduser(hook.key_file)),
        "host_key": host_key.get_base64() if hasattr(host_key, "get_base64") else host_key,
        # The provider splits this into words, and no shell sees them. A run's conf may have gone into it.
        "host_proxy_cmd": shlex.join(shlex.split(getattr(hook, "host_proxy_cmd", None) or "")),
        "home": os.path.expanduser("~"),
        "agent": os.environ.get("SSH_AUTH_SOCK"),
    }


def key_text(hook: Any) -> dict[str, Any]:
    extra = getattr(hook, "_extra", None)
    if extra is None:
        extra = hook.get_connection(hook.ssh_conn_id).extra_dejson if hook.pkey and hook.ssh_conn_id else {}
    text = hook.pkey if isinstance(hook.pkey, str) else hook.pkey and extra.get("private_key")
    return {"private_key": text, "private_key_passphrase": extra.get("private_key_passphrase")}


def command(
    text: str,
    *,
    get_pty: bool,
    environment: Mapping[str, Any] | None,
    timeout: Any,
    keep_stdout: bool = True,
    keep_stderr: bool = True,
    quiet: bool = False,
) -> dict[str, Any]:
    return {
        "text": text,
        "get_pty": bool(get_pty),
        "environment": {str(name): str(value) for name, value in (environment or {}).items()},
        "timeout": _seconds("cmd_timeout", timeout),
        "keep_stdout": keep_stdout,
        "keep_stderr": keep_stderr,
        "quiet": quiet,
    }


def _seconds(name: str, value: Any) -> float:
    try:
        return value.total_seconds() if isinstance(value, timedelta) else float(value or 0)
    except (TypeError, ValueError):
        raise AirflowException(f"{name} must be a number of seconds or None, not {value!r}") from None


def stream(result: Mapping[str, Any], name: str) -> bytes:
    if name in result.get("overflow", ()):
        raise AirflowException(
            f"the SSH command exited with status {result['status']}, but its {name} is over the limit of {KEPT_LIMIT}. "
            "Send it to a file on the host."
        )
    return b64decode(result.get(name, ""))
