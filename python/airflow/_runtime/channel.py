"""Calls from this process to the binary that started it. See docs/protocol.md."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import select
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

MAX_MESSAGE_BYTES = 64 << 20
_RECHECK_MILLISECONDS = 1000

_encode = json.JSONEncoder(allow_nan=False).encode


def _call_id(count: int) -> int:
    return os.getpid() << 32 | count


def _line(message: dict[str, Any]) -> bytes:
    # The leading newline ends whatever an interrupted call left half written.
    line = b"\n%b\n" % _encode(message).encode()
    if len(line) > MAX_MESSAGE_BYTES:
        raise TooLargeError(
            f"{len(line) >> 20} MiB is too much for {message['op']}: the limit is {MAX_MESSAGE_BYTES >> 20} MiB. "
            "Write the data to a file or an object store, and pass on its address."
        )
    return line


class CallError(Exception):
    """The binary refused a call, or could not be reached."""


class TooLargeError(CallError):
    """A call was past the limit, and was not made."""


class Channel:
    """A socket that threads, and processes forked by a task, take turns to use."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._received = bytearray()
        self._calls = self._answered = 0
        self._answers: dict[int, dict[str, Any] | None] = {}  # for each call that waits
        # Reentrant, because a signal handler may call while the main thread is inside a call.
        self._thread_turn = threading.RLock()
        self._process_turn: IO[bytes] | None = None
        self.is_lent = False

    def call(self, op: str, args: dict[str, Any]) -> Any:
        with self._thread_turn:
            self._calls += 1
            call_id = _call_id(self._calls)
            answer = self._exchange(call_id, _line({"id": call_id, "op": op, "args": args}))
            self._answered += 1
        if "error" in answer:
            raise CallError(answer["error"])
        return answer.get("value")

    def tell(self, op: str, args: dict[str, Any]) -> None:
        with self._thread_turn:
            # The binary may be stuck on a long answer that nobody reads, to a call that was interrupted
            # here or in another process. And macOS drops what is unread when a channel is shut.
            if self._answered < self._calls or self._process_turn or self.is_lent or sys.platform != "linux":
                self.call(op, args)
                return
            try:
                self.socket.sendall(_line({"op": op, "args": args}))
            except ConnectionError as error:
                raise CallError("baram has stopped") from error

    def _exchange(self, call_id: int, line: bytes) -> dict[str, Any]:
        shared = self._process_turn
        if shared:
            fcntl.lockf(shared, fcntl.LOCK_EX)
        try:
            self._answers[call_id] = None
            self.socket.sendall(line)
            while self._answers[call_id] is None:
                self._receive()
            return self._answers[call_id] or {}
        except ConnectionError as error:
            raise CallError("baram has stopped") from error
        finally:
            self._answers.pop(call_id, None)
            if shared:
                fcntl.lockf(shared, fcntl.LOCK_UN)

    def _receive(self) -> None:
        """Take in what has come. A signal handler's call may take in the answer that this one waits for."""
        readable = select.poll()
        readable.register(self.socket, select.POLLIN)
        if not readable.poll(_RECHECK_MILLISECONDS):
            return
        try:
            chunk = self.socket.recv(1 << 16, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return
        if not chunk:
            raise ConnectionResetError
        self._received += chunk
        if b"\n" in chunk:
            *lines, self._received = self._received.split(b"\n")
            for line in lines:
                # A fork that was killed while it read leaves the rest of its answer.
                with contextlib.suppress(ValueError, TypeError, KeyError):
                    if (answer := json.loads(line.decode()))["id"] in self._answers:
                        self._answers[answer["id"]] = answer

    def before_fork(self) -> None:
        self._thread_turn.acquire()
        if self._process_turn is None:
            self._process_turn = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the process)

    def after_fork_in_parent(self) -> None:
        self._thread_turn.release()

    def after_fork_in_child(self) -> None:
        self._thread_turn = threading.RLock()


_current: Channel | None = None


def _channel_for(op: str) -> Channel:
    if _current is None and (address := os.environ.get("BARAM_CHANNEL")):  # under `baram python`
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(address)
        attach(connection.detach())
    if _current is None:
        raise CallError(f"{op} needs baram: run this code with `baram python`, `baram run` or `baram serve`")
    return _current


def call(op: str, /, **args: Any) -> Any:
    """Ask the binary for something, and wait for the answer."""
    return _channel_for(op).call(op, args)


def tell(op: str, /, **args: Any) -> None:
    """Make a call that needs no answer. The process may end at once, and the binary still acts on it."""
    _channel_for(op).tell(op, args)


def attach(descriptor: int) -> None:
    global _current
    os.set_inheritable(descriptor, False)
    connection = socket.socket(fileno=descriptor)
    connection.setblocking(True)  # whatever socket.setdefaulttimeout says
    _current = Channel(connection)


def lend() -> int | None:
    """The descriptor for another Python to `attach`, while this one waits for it to end."""
    if _current is None:
        return None
    _current.is_lent = True
    return _current.socket.fileno()


def detach() -> socket.socket:
    """Give up the socket, for a fork server to use."""
    global _current
    assert _current is not None
    connection, _current = _current.socket, None
    return connection


class _Scripted(Channel):
    def __init__(self, answers: dict[str, Any]) -> None:
        ours, self.theirs = socket.socketpair()
        super().__init__(ours)
        self._script = answers

    def call(self, op: str, args: dict[str, Any]) -> Any:
        self.theirs.sendall(_encode({"id": _call_id(self._calls + 1), "value": self._script.get(op)}).encode() + b"\n")
        return super().call(op, args)


@contextlib.contextmanager
def scripted(answers: dict[str, Any]) -> Iterator[None]:
    """Have a few calls get those answers, by their op, and the binary hear nothing."""
    global _current
    real, _current = _current, (stand_in := _Scripted(answers))
    try:
        with stand_in.socket, stand_in.theirs:
            yield
    finally:
        _current = real


def _at_fork(step: Callable[[Channel], None]) -> Callable[[], None]:
    return lambda: step(_current) if _current else None


os.register_at_fork(
    before=_at_fork(Channel.before_fork),
    after_in_parent=_at_fork(Channel.after_fork_in_parent),
    after_in_child=_at_fork(Channel.after_fork_in_child),
)
