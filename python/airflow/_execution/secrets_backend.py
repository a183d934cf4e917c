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
def _backends() -> list[Any]:
    backends: list[Any] = []
    for section, key, arguments_key in _SETTINGS:
        try:
            backend_class = conf.getimport(section, key, fallback=None)
        except ImportError as error:
            if backends:  # only Airflow's API server needed that one installed
                logging.getLogger(__name__).warning("[%s] %s cannot be loaded: %s", section, key, error)
                break
            raise type(error)(f"[{section}] {key} cannot be loaded: {error}", name=error.name) from error
        if backend_class:
            arguments = conf.getjson(section, arguments_key) or {}
            if not isinstance(arguments, dict):
                raise AirflowConfigException(f"[{section}] {arguments_key} must be a JSON object")
            backends.append(backend_class(**arguments))
    return backends


def ask(question: Callable[[Any], Any]) -> Any:
    """Asks the backend that comes before the environment."""
    return _ask(_backends()[:1], question)


def ask_second(question: Callable[[Any], Any]) -> Any:
    """Where the workers have their own, `[secrets] backend` comes after the environment, as it does in Airflow 3."""
    return _ask(_backends()[1:], question)


def _ask(backends: list[Any], question: Callable[[Any], Any]) -> Any:
    """None if there is no backend, or it has no answer. As in Airflow, one that fails is passed over."""
    for backend in backends:
        try:
            return question(backend)
        except NotImplementedError:
            pass
        except Exception:
            logging.getLogger(__name__).exception("%s failed, so the usual places are tried", type(backend).__name__)
    return None
