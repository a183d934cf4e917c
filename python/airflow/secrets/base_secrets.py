"""The base of providers' and teams' backends."""

from __future__ import annotations

from airflow._execution.connection import Connection


class BaseSecretsBackend:
    @staticmethod
    def build_path(path_prefix: str, secret_id: str, sep: str = "/") -> str:
        return sep.join((path_prefix, secret_id))

    def get_variable(self, key: str) -> str | None:
        raise NotImplementedError(f"{type(self).__name__} keeps no Variables")

    def get_config(self, key: str) -> str | None:
        """Never asked by baram, whose settings are read before any Python runs."""
        return None

    def get_conn_value(self, conn_id: str) -> str | None:
        """A URI or JSON. Backends written for early Airflow 2 define `get_conn_uri` in its place."""
        return self.get_conn_uri(conn_id)

    def get_conn_uri(self, conn_id: str) -> str | None:
        raise NotImplementedError(f"{type(self).__name__} keeps no connections")

    def deserialize_connection(self, conn_id: str, value: str) -> Connection:
        return Connection.from_uri(value.strip(), conn_id)

    def get_connection(self, conn_id: str) -> Connection | None:
        value = self.get_conn_value(conn_id=conn_id)
        return self.deserialize_connection(conn_id, value) if value else None
