"""Forks copies of this process on request, and owns their sessions. See docs/protocol.md."""

from __future__ import annotations

import collections
import contextlib
import gc
import json
import os
import resource  # noqa: F401 (or os.wait4 would import it in each process that serves)
import select
import signal
import socket
import sys
import time

from airflow._runtime import channel, sessions, shells

# How long children get to end by themselves once the binary is gone. Each level of fork server
# gives half as long as the one above it, so that it has killed its children before it is killed.
_grace_seconds = 2.0

_SHELL = b"s"  # any other request is for a fork

_RECHECK_MILLISECONDS = 1000 * sessions.Leaderless.RECHECK_SECONDS
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class _ForkServer:
    def __init__(self, requests: socket.socket) -> None:
        self._requests = requests
        self._children: set[int] = set()
        self._shells: set[int] = set()  # those of the children that are commands
        self._ended_shells = sessions.Leaderless()  # a command's task goes on while what it left is printing
        # When each ended, and its id. The binary ends what they left behind, unless it dies first.
        self._lately_ended: collections.deque[tuple[float, int]] = collections.deque(maxlen=256)
        self._signals, self._signals_in = os.pipe()
        os.set_blocking(self._signals_in, False)
        self._previous_wakeup = signal.set_wakeup_fd(self._signals_in, warn_on_full_buffer=False)
        self._previous_handlers = {
            number: signal.signal(number, lambda *_: None) for number in (signal.SIGCHLD, signal.SIGTERM)
        }

    def serve(self) -> None:
        """Return in each child. The server itself never returns."""
        events = select.poll()
        events.register(self._requests, select.POLLIN)
        events.register(self._signals, select.POLLIN)
        with contextlib.suppress(ConnectionError):
            self._requests.sendall(b'{"serving": true}\n')
            while True:
                ready = dict(events.poll(_RECHECK_MILLISECONDS if self._ended_shells.ids else None))
                self._ended_shells.recheck()
                if self._signals in ready:
                    if signal.SIGTERM in os.read(self._signals, 4096):
                        break
                    if endings := self._reap():
                        self._requests.sendall(endings)
                if self._requests.fileno() in ready:
                    wanted, descriptors, _, _ = socket.recv_fds(self._requests, 1, 2)
                    if not wanted:
                        break
                    is_started = wanted == _SHELL and self._start_shell(descriptors)
                    if not is_started and self._fork(descriptors):
                        return
                    for descriptor in descriptors:
                        os.close(descriptor)
        self._end_children()
        os._exit(0)

    def _start_shell(self, descriptors: list[int]) -> bool:
        request = b""
        while not request.endswith(b"\n"):
            if not (part := self._requests.recv(1 << 16)):
                raise ConnectionResetError
            request += part
        if len(descriptors) != 2 or not (started := shells.start(json.loads(request), *descriptors)):
            return False
        pid, shell = started
        self._children.add(pid)
        self._shells.add(pid)
        self._report(started=pid, shell=shell)
        return True

    def _fork(self, descriptors: list[int]) -> bool:
        """Fork once, and say whether this is the child."""
        try:
            if len(descriptors) != 2:
                raise OSError("too many open files")
            pid = os.fork()
        except OSError as error:
            self._report(failed=str(error))
        else:
            if pid == 0:
                self._become_child(*descriptors)
                return True
            self._children.add(pid)
            self._requests.sendall(b'{"started": %d}\n' % pid)
        return False

    def _become_child(self, channel_descriptor: int, output: int) -> None:
        global _grace_seconds
        _grace_seconds /= 2
        os.setsid()
        signal.set_wakeup_fd(self._previous_wakeup)
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)
        self._requests.close()
        os.dup2(output, 1)
        os.dup2(output, 2)
        for descriptor in (output, self._signals, self._signals_in):
            os.close(descriptor)
        channel.attach(channel_descriptor)

    def _reap(self) -> bytes:
        """The lines to report. After each fork this process too has to copy what it touches, so json is left out."""
        ended = b""
        while self._children:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                break
            if pid in self._children:
                self._lately_ended.append((time.monotonic(), pid))
                self._children.remove(pid)
                if pid in self._shells:
                    self._shells.remove(pid)
                    self._ended_shells.ids.add(pid)
                cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT
                ended += b'{"exited": %d, "status": %d, "cpu": %f, "peak_memory": %d}\n' % (pid, status, cpu, peak)
        return ended

    def _end_children(self) -> None:
        # An id that was in use moments ago has not been given to a stranger.
        ours = self._children | {pid for ended, pid in self._lately_ended if time.monotonic() - ended < 5}
        ours |= self._ended_shells.ids
        sessions.signal_all(ours, signal.SIGTERM)
        deadline = time.monotonic() + _grace_seconds
        while self._children and time.monotonic() < deadline:
            time.sleep(0.005)
            self._reap()
        for _ in range(3):  # one may fork between being listed and being killed
            sessions.signal_all(ours, signal.SIGKILL)

    def _report(self, **event: object) -> None:
        self._requests.sendall(json.dumps(event).encode() + b"\n")


def serve() -> None:
    """Turn this process into a fork server. Returns in each child, which is attached to its own channel."""
    sys.stdout.flush()
    sys.stderr.flush()
    # Frozen objects are never scanned, so a child's collector leaves their pages shared.
    gc.freeze()
    _ForkServer(channel.detach()).serve()
