"""Variables and connections in JSON, YAML or .env files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from airflow._execution.connection import Connection
from airflow.exceptions import AirflowException
from airflow.secrets.base_secrets import BaseSecretsBackend
from airflow.utils import yaml


def _parse_env(text: str) -> dict[str, str]:
    entries = {}
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, _, value = line.partition("=")
            if not (key and value):
                raise ValueError(f"line {number} must have the form KEY=VALUE")
            entries[key] = value
    return entries


def read_secrets(path: str) -> dict[str, Any]:
    text = Path(path).read_text(encoding="utf-8-sig")
    try:
        match path.rpartition(".")[2].lower():
            case "json":
                return dict(json.loads(text))
            case "yaml" | "yml":
                return dict(yaml.safe_load(text))
            case "env":
                return _parse_env(text)
        raise ValueError("its name must end in .json, .yaml, .yml or .env")
    except (TypeError, ValueError) as error:
        raise AirflowException(f"cannot read secrets from {path}: {error}") from None


class LocalFilesystemBackend(BaseSecretsBackend):
    def __init__(self, variables_file_path: str | None = None, connections_file_path: str | None = None) -> None:
        self.variables_file = variables_file_path
        self.connections_file = connections_file_path

    def get_variable(self, key: str) -> str | None:
        return read_secrets(self.variables_file).get(key) if self.variables_file else None

    def get_connection(self, conn_id: str) -> Connection | None:
        entry = read_secrets(self.connections_file).get(conn_id) if self.connections_file else None
        if isinstance(entry, dict):
            fields = {"extra" if name == "extra_dejson" else name: value for name, value in entry.items()}
            fields["conn_id"] = conn_id
            return Connection(**fields)
        return self.deserialize_connection(conn_id, entry) if entry else None
