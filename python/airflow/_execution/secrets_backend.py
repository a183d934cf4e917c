"""The team's secrets backend, which is asked for a Variable or a connection before the environment and the home."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any

from airflow.configuration import conf
from airflow.exceptions import AirflowConfigException

# Each is a section, its key for the class, and its key for the class's arguments.
_SETTINGS = (("workers", "secrets_backend", "secrets_backend_kwargs"), ("secrets", "backend", "backend_kwargs"))


@functools.cache
def _backend() -> Any:
    for section, key, arguments_key in _SETTINGS:
        try:
            backend_class = conf.getimport(section, key, fallback=None)
        except ImportError as error:
            raise type(error)(f"[{section}] {key} cannot be loaded: {error}", name=error.name) from error
        if backend_class:
            arguments = conf.getjson(section, arguments_key) or {}
            if not isinstance(arguments, dict):
                raise AirflowConfigException(f"[{section}] {arguments_key} must be a JSON object")
            return backend_class(**arguments)
    return None


def ask(question: Callable[[Any], Any]) -> Any:
    """None if there is no backend, or it has no answer. As in Airflow, one that fails is passed over."""
    if (backend := _backend()) is None:
        return None
    try:
        return question(backend)
    except NotImplementedError:
        return None
    except Exception:
        logging.getLogger(__name__).exception("%s failed, so the usual places are tried", type(backend).__name__)
        return None
