"""Gives common.sql a database. It is found by its entry point, like any other provider."""


def get_provider_info():
    connection_type = {"connection-type": "sqlite", "hook-class-name": "sqlite_hook.SqliteHook"}
    return {"package-name": "sqlite-provider", "connection-types": [connection_type]}
