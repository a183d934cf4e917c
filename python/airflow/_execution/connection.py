"""Connections, from a secrets backend, `AIRFLOW_CONN_*` or the home, and the base of the hooks that use them."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

from airflow._execution import secrets_backend
from airflow._execution.log import LoggingMixin
from airflow._execution.masking import mask_secret
from airflow._runtime import channel
from airflow.exceptions import AirflowException, AirflowNotFoundException
from airflow.utils.module_loading import import_string

_FIELDS = ("conn_id", "conn_type", "description", "host", "login", "password", "schema", "port", "extra")


class Connection(LoggingMixin):
    def __init__(
        self,
        conn_id: str | None = None,
        conn_type: str | None = None,
        description: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
    ) -> None:
        self.conn_id = conn_id
        self.conn_type = conn_type
        self.description = description
        self.host = host
        self.login = login
        self.password = password
        self.schema = schema
        self.port = port
        self.extra = json.dumps(extra) if isinstance(extra, dict) else extra
        if uri:
            if conn_type or host or login or password or schema or port or extra:
                raise AirflowException(
                    f"connection {conn_id!r} has both a uri and separate fields. Give one or the other."
                )
            vars(self).update(vars(self.from_uri(uri, conn_id)), description=description)
        Connection._mask(self)

    def _mask(self) -> None:
        mask_secret(getattr(self, "password", None))
        mask_secret(getattr(self, "extra", None), "extra")

    @classmethod
    def _from_wire(cls, fields: dict[str, Any]) -> Connection:
        return cls(**{name: fields.get(name) or None for name in _FIELDS})

    @classmethod
    def from_uri(cls, uri: str, conn_id: str | None = None) -> Connection:
        return cls._from_wire(channel.call("connection.parse", conn_id=conn_id, text=uri))

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Connection:
        return cls.from_uri(value, conn_id)  # the binary tells the two forms apart

    @classmethod
    def get(cls, conn_id: str) -> Connection:
        kept: Connection | None = secrets_backend.ask(lambda backend: backend.get_connection(conn_id=conn_id))
        if not kept and (text := os.environ.get(f"AIRFLOW_CONN_{str(conn_id).upper()}")):
            return cls.from_uri(text, conn_id)
        if kept := kept or secrets_backend.ask_second(lambda backend: backend.get_connection(conn_id=conn_id)):
            Connection._mask(kept)  # the backend may have filled it in field by field
            return kept
        if fields := channel.call("connection.get", conn_id=conn_id):
            return cls._from_wire(fields)
        raise AirflowNotFoundException(
            f"there is no connection {conn_id!r}. Add it with: baram connections add {conn_id} --conn-uri URI"
        )

    get_connection_from_secrets = get

    @classmethod
    async def async_get(cls, conn_id: str) -> Connection:
        import asyncio

        return await asyncio.to_thread(cls.get, conn_id)

    def __repr__(self) -> str:
        return self.conn_id or ""

    def _set_fields(self) -> dict[str, Any]:
        fields = {name: value for name in _FIELDS if (value := getattr(self, name))}
        return fields | {"port": int(self.port)} if self.port else fields

    def get_uri(self) -> str:
        return str(channel.call("connection.uri", **self._set_fields()))

    def as_json(self) -> str:
        fields = self._set_fields() | ({"extra": self.extra_dejson} if self.extra else {})
        fields.pop("conn_id", None)
        return json.dumps(fields)

    def get_password(self) -> str | None:
        return self.password

    def set_password(self, value: str | None) -> None:
        self.password = value
        self._mask()

    def get_extra(self) -> str | None:
        return self.extra

    def set_extra(self, value: str | None) -> None:
        self.extra = value
        self._mask()

    @property
    def extra_dejson(self) -> dict[str, Any]:
        return self.get_extra_dejson()

    def get_extra_dejson(self, nested: bool = False) -> dict[str, Any]:
        """With `nested`, values that are themselves JSON text are parsed too."""
        try:
            extra: dict[str, Any] = json.loads(self.extra or "{}")
        except ValueError:
            self.log.error("The extra of connection %r is not JSON, so it is taken as empty", self.conn_id)
            return {}
        for key, value in extra.items() if nested else ():
            with contextlib.suppress(TypeError, ValueError):
                extra[key] = json.loads(value)
        return extra

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        """Make the hook that an installed provider offers for this type of connection."""
        from airflow.providers_manager import ProvidersManager

        hook = ProvidersManager().hook_for(self.conn_type, self.conn_id)
        hook_class = import_string(hook.hook_class_name)
        return hook_class(**{hook.connection_id_attribute_name: self.conn_id}, **hook_params or {})


class BaseHook(LoggingMixin):
    """The base of a client for some outside system."""

    _log_parent = "airflow.task.hooks"

    def __init__(self, logger_name: str | None = None) -> None:
        super().__init__()
        self._logger_name = logger_name

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return await Connection.async_get(conn_id)

    @classmethod
    def get_connections(cls, conn_id: str) -> list[Connection]:
        return [cls.get_connection(conn_id)]

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define get_conn(self)")
