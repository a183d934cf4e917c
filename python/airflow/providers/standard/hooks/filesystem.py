"""A connection that names a folder."""

from __future__ import annotations

import os
from typing import Any

from airflow._execution.connection import BaseHook, Connection
from airflow.exceptions import AirflowNotFoundException


class FSHook(BaseHook):
    """The folder is `path` in the connection's extra."""

    conn_name_attr = "fs_conn_id"
    default_conn_name = "fs_default"
    conn_type = "fs"
    hook_name = "File (path)"

    def __init__(self, fs_conn_id: str = default_conn_name, *, conn_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conn = self.get_connection(conn_id or fs_conn_id)  # `conn_id` is the name before Airflow 2.8
        self.basepath: str = self.conn.extra_dejson.get("path", "")

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        """Airflow makes `fs_default` along with its database, so DAGs count on it."""
        try:
            return super().get_connection(conn_id)
        except AirflowNotFoundException:
            if conn_id != FSHook.default_conn_name:
                raise
            return Connection(conn_id, cls.conn_type, extra={"path": "/"})

    def get_conn(self) -> None:
        """There is nothing to connect to."""

    def get_path(self) -> str:
        return self.basepath

    def test_connection(self) -> tuple[bool, str]:
        if not self.basepath:
            return False, "the connection's extra has no path"
        exists = os.path.exists(self.basepath)
        return exists, f"{self.basepath} {'exists' if exists else 'does not exist'}"
