"""What a process has that no other could take over."""

from __future__ import annotations

import os
import sys
import threading
import weakref


def belongings() -> set[object]:
    """Its threads, its open files and sockets, and its finalizers, such as a TemporaryDirectory's."""
    held: set[object] = {*threading.enumerate(), *weakref.finalize._registry}  # type: ignore[attr-defined]
    held.update(("descriptor", name) for name in os.listdir("/dev/fd"))
    if sys.platform == "linux":  # also the threads that C libraries start
        held.update(("thread", name) for name in os.listdir("/proc/self/task"))
    return held
