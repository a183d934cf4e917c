"""The life of every Python process: ask for a command, carry it out, ask again."""

from __future__ import annotations

import faulthandler
import signal
from typing import Any

from airflow._runtime import channel, commands, forkserver, start_method


def _too_large(file: str) -> dict[str, Any]:
    message = (
        f"what it defines comes to more than the limit of {channel.MAX_MESSAGE_BYTES >> 20} MiB. "
        "Split the file, or shorten its docs and params."
    )
    return {"file": file, "message": message}


def main(descriptor: int) -> None:
    channel.attach(descriptor)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR2, chain=True)
    start_method.keep_forking()
    command: dict[str, Any] = {}
    outcome: dict[str, Any] = {}
    while True:
        try:
            command = channel.call("next", **outcome)
        except channel.TooLargeError:
            outcome = {"error": _too_large(command.get("file", "")), "inputs": outcome.get("inputs")}
            continue
        except channel.CallError:
            commands.exit_process(0)
        if command["command"] == "serve":
            forkserver.serve()
            outcome = {}
        else:
            outcome = commands.carry_out(command)
