"""Variables: a secrets backend's first, then `AIRFLOW_VAR_*`, then the home's own."""

from __future__ import annotations

import json
import logging
import os
from typing import Any

from airflow._authoring.unset import NOTSET
from airflow._execution import secrets_backend
from airflow._execution.masking import mask_secret
from airflow._runtime import channel
from airflow.exceptions import VariableNotFound


class Variable:
    def __init__(self, key: str | None = None, val: Any = None, description: str | None = None) -> None:
        self.key, self.val, self.description = key, val, description

    @classmethod
    def get(cls, key: str, default_var: Any = NOTSET, deserialize_json: bool = False, *, default: Any = NOTSET) -> Any:
        """Airflow 2 calls the fallback `default_var`, and Airflow 3 `default`."""
        text = secrets_backend.ask(lambda backend: backend.get_variable(key=key))
        if text is None:
            text = os.environ.get(f"AIRFLOW_VAR_{key.upper()}")
        if text is None:
            text = secrets_backend.ask_second(lambda backend: backend.get_variable(key=key))
        if text is None:
            text = channel.call("variable.get", key=key)
        if text is not None:
            mask_secret(text, key)
            try:
                return json.loads(text) if deserialize_json else text
            except ValueError:
                if default is NOTSET:  # only Airflow 3 falls back
                    raise
                logging.getLogger(__name__).warning("Variable %r is not JSON, so its default is used", key)
        fallback = default if default_var is NOTSET else default_var
        if fallback is NOTSET:
            raise VariableNotFound(f"there is no Variable {key!r}. Add it with: baram variables set {key} VALUE")
        return fallback

    @classmethod
    def set(
        cls, key: str, value: Any, description: str | None = None, serialize_json: bool = False, session: Any = None
    ) -> None:
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        mask_secret(text, key)
        channel.call("variable.set", key=key, value=text, description=description)

    @classmethod
    def setdefault(cls, key: str, default: Any, description: str | None = None, deserialize_json: bool = False) -> Any:
        try:
            return cls.get(key, deserialize_json=deserialize_json)
        except VariableNotFound:
            if default is None:
                raise ValueError(f"Variable {key!r} does not exist, and None cannot be stored in it") from None
        cls.set(key, default, description, serialize_json=deserialize_json)
        return default

    @classmethod
    def update(cls, key: str, value: Any, serialize_json: bool = False, session: Any = None) -> None:
        """Like `set`, for a Variable that must exist."""
        cls.get(key)
        cls.set(key, value, serialize_json=serialize_json)

    @classmethod
    def delete(cls, key: str, session: Any = None) -> int:
        return int(bool(channel.call("variable.delete", key=key)))
