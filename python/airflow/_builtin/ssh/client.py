"""What `SSHHook.get_conn` returns: the part of paramiko's client that runs commands."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import Any

from airflow._builtin.ssh import jobs
from airflow._execution import actions


class _Partial:
    """Names the provider when asked for the rest of what paramiko's object has."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise actions.unsupported("SSHHook", f"paramiko's {name}", provider="ssh")

    def close(self) -> None:
        """Each command has had a connection of its own, so nothing is open."""


class Client(_Partial):
    def __init__(self, target: dict[str, Any]) -> None:
        self._target = target

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, command: Mapping[str, Any] | None) -> Any:
        return actions.run(jobs.KIND, {"target": self._target, "command": command})

    def exec_command(
        self,
        command: str,
        bufsize: int = -1,
        timeout: float | None = None,
        get_pty: bool = False,
        environment: Mapping[str, Any] | None = None,
    ) -> tuple[Input, Output, Output]:
        """Unlike paramiko's, this returns only when the command has ended."""
        result = self.run(jobs.command(command, get_pty=get_pty, environment=environment, timeout=timeout, quiet=True))
        channel = Channel(result["status"])
        stdout, stderr = (Output(channel, jobs.stream(result, name)) for name in ("stdout", "stderr"))
        return Input(channel), stdout, stderr


class Channel(_Partial):
    closed = True

    def __init__(self, exit_status: int) -> None:
        self.exit_status = exit_status

    def recv_exit_status(self) -> int:
        return self.exit_status

    def exit_status_ready(self) -> bool:
        return True

    def shutdown_write(self) -> None:
        """The command's input was closed when it began."""


class Input(_Partial):
    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def flush(self) -> None:
        """Nothing can have been written."""


class Output(_Partial):
    """As with paramiko, `read` gives bytes and the lines are text."""

    def __init__(self, channel: Channel, content: bytes) -> None:
        self.channel = channel
        self._content = io.BytesIO(content)

    def read(self, size: int | None = None) -> bytes:
        return self._content.read(size)

    def readline(self, size: int | None = None) -> str:
        return self._content.readline(size).decode()

    def readlines(self) -> list[str]:
        return list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(self.readline, "")
