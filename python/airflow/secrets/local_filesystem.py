"""Variables and connections in JSON, YAML or .env files. No error here quotes a value, which may be a secret."""

from __future__ import annotations

import functools
import json
import logging
import re
from pathlib import Path
from typing import Any

from airflow._execution.connection import Connection
from airflow.exceptions import AirflowException
from airflow.secrets.base_secrets import BaseSecretsBackend
from airflow.utils import yaml


@functools.cache
def _warn_once(key: str) -> None:
    logging.getLogger(__name__).warning(
        "the value of %s in a .env file has quotes, a comment or outer spaces, which are part of it as in Airflow", key
    )


def _parse_env(text: str) -> dict[str, str]:
    entries = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, _, value = line.partition("=")
            key = key.strip().removeprefix("export ")
            if not (key and value):
                raise ValueError(f"line {number} must have the form KEY=VALUE")
            if key in entries:
                raise ValueError(f"line {number} sets {key} again")
            if re.search(r"""^\s|\s$|\s#|^(["']).*\1$""", value):
                _warn_once(key)
            entries[key] = value
    return entries


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except ImportError:
        raise
    except Exception as error:  # whose message has the line in it
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1} is not YAML" if mark else "it is not YAML") from None


_PARSERS = {"json": json.loads, "yaml": _parse_yaml, "yml": _parse_yaml, "env": _parse_env}


def read_secrets(path: str) -> dict[str, Any]:
    parse: Any = _PARSERS.get(path.rpartition(".")[2].lower())
    try:
        if parse is None:
            raise ValueError("its name must end in .json, .yaml, .yml or .env")
        entries = parse(Path(path).read_text(encoding="utf-8-sig"))
        if not isinstance(entries, dict):
            raise ValueError("it must hold an object, with a name for each secret")
    except UnicodeDecodeError:
        raise AirflowException(f"cannot read secrets from {path}: it is not UTF-8; save it as that") from None
    except json.JSONDecodeError as error:
        raise AirflowException(f"cannot read secrets from {path}: it is not JSON: {error}") from None
    except ValueError as error:
        raise AirflowException(f"cannot read secrets from {path}: {error}") from None
    return entries


def _single(entry: Any) -> Any:
    """Airflow takes a list of one for that one."""
    return entry[0] if isinstance(entry, list) and len(entry) == 1 else entry


def _connection(path: str, conn_id: str, entry: Any) -> Connection:
    if isinstance(entry := _single(entry), str):
        return Connection.from_uri(entry.strip(), conn_id)
    if not isinstance(entry, dict):
        raise AirflowException(f"connection {conn_id!r} in {path} must be one URI or one object")
    fields = {"extra" if name == "extra_dejson" else name: value for name, value in entry.items()}
    known = {"conn_id", "conn_type", "description", "host", "login", "password", "schema", "port", "extra", "uri"}
    if unknown := sorted(map(str, fields.keys() - known)):
        raise AirflowException(
            f"connection {conn_id!r} in {path} has {', '.join(unknown)}; the fields are {', '.join(sorted(known))}"
        )
    fields["conn_id"] = conn_id
    return Connection(**fields)


def load_variables(file_path: str) -> dict[str, Any]:
    return {key: _single(entry) for key, entry in read_secrets(file_path).items()}


def load_connections_dict(file_path: str) -> dict[str, Connection]:
    return {conn_id: _connection(file_path, conn_id, entry) for conn_id, entry in read_secrets(file_path).items()}


class LocalFilesystemBackend(BaseSecretsBackend):
    """Reads its files at each look-up, so a secret that is rotated counts at once."""

    def __init__(self, variables_file_path: str | None = None, connections_file_path: str | None = None) -> None:
        self.variables_file = variables_file_path
        self.connections_file = connections_file_path

    def get_variable(self, key: str) -> str | None:
        return load_variables(self.variables_file).get(key) if self.variables_file else None

    def get_connection(self, conn_id: str) -> Connection | None:
        if self.connections_file and (entry := read_secrets(self.connections_file).get(conn_id)):
            return _connection(self.connections_file, conn_id, entry)
        return None
