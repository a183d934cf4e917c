"""A connection that names a Python package index."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote, urlsplit

from airflow._execution.connection import BaseHook


class PackageIndexHook(BaseHook):
    """The index's URL is the connection's host."""

    conn_name_attr = "pi_conn_id"
    default_conn_name = "package_index_default"
    conn_type = "package_index"
    hook_name = "Package Index (Python)"

    def __init__(self, pi_conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pi_conn_id = pi_conn_id

    def get_connection_url(self) -> str:
        """The URL with the login in it, as pip takes it."""
        connection = self.get_connection(self.pi_conn_id)
        if not connection.host:
            raise ValueError(f"connection {self.pi_conn_id!r} has no host. Set it to the index's URL.")
        url = urlsplit(connection.host)
        host = url.netloc.rpartition("@")[2]
        if connection.login:
            login = ":".join(quote(part, safe="") for part in (connection.login, connection.password) if part)
            host = f"{login}@{host}"
        return url._replace(netloc=host).geturl()

    def get_conn(self) -> str:
        return self.get_connection_url()
