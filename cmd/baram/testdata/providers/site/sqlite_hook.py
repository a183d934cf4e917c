import sqlite3

from airflow.providers.common.sql.hooks.sql import DbApiHook


class SqliteHook(DbApiHook):
    conn_name_attr = "sqlite_conn_id"
    _placeholder = "?"

    def get_conn(self):
        return sqlite3.connect(self.connection.host, timeout=60)
