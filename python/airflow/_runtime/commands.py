"""Carries out the binary's commands. See docs/protocol.md."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import os
import sys
import threading
from typing import Any, NoReturn

from airflow._execution.timeout import timeout
from airflow._host import Host, host
from airflow._runtime import bytecode, callbacks, describing, loading, output, plugin_caveats, running, warming
from airflow.exceptions import AirflowTaskTimeout

# How long an ending process waits for threads that user code left running.
_THREAD_GRACE_SECONDS = 5


def carry_out(command: dict[str, Any]) -> dict[str, Any]:
    """Return the command's outcome. `run`, `callback` and `triggers` end the process instead."""
    match command["command"]:
        case "configure":
            _configure(command)
            return {}
        case "describe":
            return describing.describe_file(command["file"])
        case "plugins":
            return {"warnings": list(plugin_caveats.by_importing())}
        case "load":
            return loading.load_for_tasks(command["file"], command.get("alone", False))
        case "run":
            running.run_attempt(command)
        case "callback":
            callbacks.run_alone(command)
        case "timetable":
            from airflow._runtime import custom_timetables

            return custom_timetables.answer(command)
        case "render":
            from airflow._runtime import rendering

            return rendering.answer(command)
        case "links":
            from airflow._runtime import rendering

            return rendering.links(command)
        case "triggers":
            from airflow._runtime import triggers  # asyncio is too heavy for the fork server

            triggers.serve()
        case unknown:
            raise ValueError(f"unknown command {unknown!r}")
    exit_process(0)


def _configure(command: dict[str, Any]) -> None:
    for field in dataclasses.fields(Host):
        if command.get(field.name):
            setattr(host, field.name, command[field.name])
    output.set_up()
    bytecode.install()
    if command.get("preload"):
        warming.warm_up()
    # Last, so that nothing of the user's is imported into the fork server.
    sys.path += [path for path in host.paths if path not in sys.path]


def exit_process(status: int) -> NoReturn:
    """Do what user code expects of an exit, and skip the interpreter's slow teardown."""
    try:
        if threading.active_count() > 1:
            with contextlib.suppress(AirflowTaskTimeout), timeout(_THREAD_GRACE_SECONDS):
                threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
    finally:
        output.flush()
        os._exit(status)
