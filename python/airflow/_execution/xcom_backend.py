"""Passes XComs through the class that `[core] xcom_backend` names.

Its `deserialize_value` is given just what its `serialize_value` returned, which may be JSON or bytes.
"""

from __future__ import annotations

import base64
import functools
import json
import logging
from types import SimpleNamespace
from typing import Any

from airflow._execution.calling import determine_kwargs, signature_of
from airflow._execution.xcom import BaseXCom
from airflow.configuration import conf
from airflow.exceptions import AirflowConfigException
from airflow.utils.module_loading import import_string

_ADDRESS = dict.fromkeys(("dag_id", "run_id", "task_id", "map_index", "key"))
_NEVER_CALLED = ("set", "get_one", "get_many", "get_all", "delete", "clear")

log = logging.getLogger("airflow.task")


def configured() -> type[BaseXCom]:
    return _backend_at(conf.get("core", "xcom_backend"))


@functools.cache
def _backend_at(path: str) -> type[BaseXCom]:
    try:
        backend = import_string(path)
    except ImportError as error:
        raise AirflowConfigException(
            f"[core] xcom_backend is {path!r}, which does not import: {error}. "
            "Put its module in the plugins folder, or install it."
        ) from error
    if not (isinstance(backend, type) and issubclass(backend, BaseXCom)):
        raise AirflowConfigException(f"[core] xcom_backend is {path!r}, which must be a subclass of BaseXCom")
    for method in _NEVER_CALLED:
        if getattr(backend, method) is not getattr(BaseXCom, method):
            log.warning("baram does not call %s.%s. Use serialize_value, deserialize_value or purge.", path, method)
    return backend


def store(value: Any, **address: Any) -> Any:
    backend = configured()
    # Early backends take the value alone.
    serialized = backend.serialize_value(value, **determine_kwargs(backend.serialize_value, [value], address))
    if isinstance(serialized, bytes):
        return _from_bytes(serialized)
    try:
        return json.loads(json.dumps(serialized, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{backend.__name__}.serialize_value must return JSON values or bytes: {error}. "
            "Pass its result through BaseXCom.serialize_value."
        ) from None


def fetch(stored: Any, **address: Any) -> Any:
    return configured().deserialize_value(_row(stored, address))


def purge(stored: Any, **address: Any) -> None:
    remove = configured().purge
    session = [None] if "session" in signature_of(remove).parameters else []
    remove(_row(stored, address), *session)


def _from_bytes(serialized: bytes) -> dict[str, str]:
    try:
        return {"__type__": "bytes", "value": serialized.decode()}
    except UnicodeDecodeError:
        return {"__type__": "base64", "value": base64.b64encode(serialized).decode()}


def _row(stored: Any, address: dict[str, Any]) -> SimpleNamespace:
    match stored:
        case {"__type__": "bytes", "value": str(text)}:
            stored = text.encode()
        case {"__type__": "base64", "value": str(text)}:
            stored = base64.b64decode(text)
    return SimpleNamespace(value=stored, **_ADDRESS | address)
