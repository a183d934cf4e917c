"""Turns an exception into a `dag.Problem`: the user's place, the cause, and a traceback without our frames."""

from __future__ import annotations

import importlib
import os
import re
import sys
import traceback
from importlib.util import find_spec
from typing import Any

import jinja2

from airflow._authoring import source
from airflow._authoring.source import Source
from airflow._execution.masking import redact
from airflow._finder import MODULES, MOVED

_LONGEST_MESSAGE = 1000
_LONGEST_TRACEBACK = 100_000
_MACHINERY = ("<frozen importlib", "<frozen zipimport", importlib.__file__, os.path.dirname(jinja2.__file__) + os.sep)
_UNKNOWN = "baram does not support this part of Airflow yet, or the name is misspelt."

# Much-used classes that providers have dropped, by a pattern for the failed import, and what took their place.
_SUCCESSORS = {
    r"\b(jdbc|mssql|mysql|postgres|sqlite)\.operators\b|'(Oracle|Snowflake)Operator'": (
        "SQLExecuteQueryOperator from airflow.providers.common.sql.operators.sql"
    ),
    "'SimpleHttpOperator'": "HttpOperator",
    "'BigQuery(ExecuteQuery)?Operator'": "BigQueryInsertJobOperator",
}


def at(place: Source, message: str) -> dict[str, Any]:
    return {"file": place.file, "line": place.line, "message": message}


def from_exception(error: BaseException, fallback: Source) -> dict[str, Any]:
    """`fallback` is the place to blame if no frame is the user's."""
    report = traceback.TracebackException.from_exception(error)
    _trim(report)
    places = [Source(frame.filename, frame.lineno or 0) for frame in report.stack]
    if isinstance(error, SyntaxError) and error.filename:
        places.append(Source(error.filename, error.lineno or 0))
    place = next((place for place in reversed(places) if source.is_users(place.file)), fallback)

    advice = _import_advice(error) if isinstance(error, ImportError) else ""
    # The binary masks these, but could not recognise a secret that has been cut or had its spaces changed.
    message = " ".join(redact(f"{_cause(error)}{advice and '. '}{advice}").split())
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    text = "".join(report.format()) + (advice and advice + "\n")
    if len(text) > _LONGEST_TRACEBACK:
        text = redact(text)
        text = f"{text[: _LONGEST_TRACEBACK // 2]}\n...\n{text[-_LONGEST_TRACEBACK // 2 :]}"
    return at(place, message) | {"traceback": text}


def _trim(report: traceback.TracebackException) -> None:
    pending = [report]
    while pending:
        report = pending.pop()
        report.stack[:] = [
            f for f in report.stack if not (source.is_ours(f.filename) or f.filename.startswith(_MACHINERY))
        ]
        pending += filter(None, [report.__cause__, report.__context__, *(getattr(report, "exceptions", None) or ())])


def _cause(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"SystemExit: the code called sys.exit({'' if error.code is None else repr(error.code)})"
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _import_advice(error: ImportError) -> str:
    module = error.name or ""
    if moved_to := MOVED.get(module.removeprefix("airflow.")):
        module = f"airflow.providers.{moved_to}"
    parts = module.split(".")
    if parts[0] == "kubernetes":
        from airflow._builtin.kubernetes import library

        return library.ADVICE if library.is_in_use() else ""
    if parts[0] != "airflow":
        if not (isinstance(error, ModuleNotFoundError) and module and len(parts) == 1):
            return ""
        return f"Install its package into {sys.executable}, or if it is a helper of yours, name its folder with --dags."
    if parts[1:2] in (["operators"], ["hooks"], ["sensors"]) and (len(parts) == 2 or module not in MODULES):
        return f"{_UNKNOWN} If a plugin defines it, import it from the plugin's own module, without airflow.{parts[1]}."
    if parts[1:2] != ["providers"] or parts[2:3] in ([], ["standard"]):
        return _UNKNOWN
    provider = provider_of(module)
    package = "apache-" + re.sub("[._]", "-", provider)
    only_built_in = provider in MODULES and not getattr(find_spec(provider), "submodule_search_locations", None)
    if only_built_in or (isinstance(error, ModuleNotFoundError) and module == provider):
        return f"Install {package} into the Python that baram uses."
    if successor := next((new for old, new in _SUCCESSORS.items() if re.search(old, f"{module} {error}")), None):
        return f"The installed version of {package} no longer has it. Use {successor}, or install an older version."
    return f"The installed version of {package} does not have it."


def provider_of(module: str) -> str:
    """The package of the provider that a module is in. Some, such as cncf.kubernetes, share a folder."""
    parts = module.split(".")
    is_shared = ".".join(parts[:3]) in MODULES and ".".join(parts[2:3]) not in ("smtp", "ssh")
    return ".".join(parts[: 4 if is_shared else 3])
