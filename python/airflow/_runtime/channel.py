"""Calls from this process to the binary that started it. See docs/protocol.md."""

from __future__ import annotations

import fcntl
import json
import os
import socket
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any

MAX_MESSAGE_BYTES = 64 << 20


class CallError(Exception):
    """The binary refused a call, or could not be reached."""


class Channel:
    """A socket that threads, and processes forked by a task, take turns to use."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._received = bytearray()
        self._calls = 0
        # Reentrant, because a signal handler may call while the main thread is inside a call.
        self._thread_turn = threading.RLock()
        self._process_turn: IO[bytes] | None = None

    def call(self, op: str, args: dict[str, Any]) -> Any:
        with self._thread_turn:
            self._calls += 1
            call_id = os.getpid() << 32 | self._calls
            # The leading newline ends whatever an interrupted call left half written.
            line = b"\n%b\n" % json.dumps({"id": call_id, "op": op, "args": args}, allow_nan=False).encode()
            if len(line) > MAX_MESSAGE_BYTES:
                raise CallError(
                    f"{len(line) >> 20} MiB is too much for {op}: the limit is {MAX_MESSAGE_BYTES >> 20} MiB. "
                    "Write the data to a file or an object store, and pass on its address."
                )
            answer = self._exchange(call_id, line)
        if "error" in answer:
            raise CallError(answer["error"])
        return answer.get("value")

    def _exchange(self, call_id: int, line: bytes) -> dict[str, Any]:
        shared = self._process_turn
        if shared:
            fcntl.lockf(shared, fcntl.LOCK_EX)
        try:
            self.socket.sendall(line)
            while True:
                answer: dict[str, Any] = json.loads(self._read_line())
                if answer["id"] == call_id:
                    return answer
        except ConnectionError as error:
            raise CallError("baram has stopped") from error
        finally:
            if shared:
                fcntl.lockf(shared, fcntl.LOCK_UN)

    def _read_line(self) -> bytearray:
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            chunk = self.socket.recv(1 << 16)
            if not chunk:
                raise ConnectionResetError
            self._received += chunk
        line = self._received[:end]
        del self._received[: end + 1]
        return line

    def before_fork(self) -> None:
        self._thread_turn.acquire()
        if self._process_turn is None:
            self._process_turn = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the process)

    def after_fork_in_parent(self) -> None:
        self._thread_turn.release()

    def after_fork_in_child(self) -> None:
        self._thread_turn = threading.RLock()


_current: Channel | None = None


def call(op: str, /, **args: Any) -> Any:
    """Ask the binary for something, and wait for the answer."""
    if _current is None:
        raise CallError(f"{op} needs baram: run this code with `baram run` or `baram serve`")
    return _current.call(op, args)


def attach(descriptor: int) -> None:
    global _current
    os.set_inheritable(descriptor, False)
    connection = socket.socket(fileno=descriptor)
    connection.setblocking(True)  # whatever socket.setdefaulttimeout says
    _current = Channel(connection)


def detach() -> socket.socket:
    """Give up the socket, for a fork server to use."""
    global _current
    assert _current is not None
    connection, _current = _current.socket, None
    return connection


def _at_fork(step: Callable[[Channel], None]) -> Callable[[], None]:
    return lambda: step(_current) if _current else None


os.register_at_fork(
    before=_at_fork(Channel.before_fork),
    after_in_parent=_at_fork(Channel.after_fork_in_parent),
    after_in_child=_at_fork(Channel.after_fork_in_child),
)
