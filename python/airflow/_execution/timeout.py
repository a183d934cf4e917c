"""A time limit on a block of code in the main thread."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Iterator
from typing import NoReturn

from airflow.exceptions import AirflowTaskTimeout

# About three years: as good as never, and within what every system's timer takes.
LONGEST_SECONDS = 1e8
_AT_ONCE = 1e-6  # zero would turn the timer off


@contextlib.contextmanager
def timeout(seconds: float = 1, error_message: str = "the time ran out") -> Iterator[None]:
    """Raise AirflowTaskTimeout in the block. An enclosing limit, such as the task's own, still holds."""

    def expire(*_: object) -> NoReturn:
        raise AirflowTaskTimeout(error_message)

    outer_left, _ = signal.getitimer(signal.ITIMER_REAL)
    if 0 < outer_left <= seconds:
        yield
        return
    began = time.monotonic()
    outer_handler = signal.signal(signal.SIGALRM, expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, _AT_ONCE), LONGEST_SECONDS))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, outer_handler)
        if outer_left:
            signal.setitimer(signal.ITIMER_REAL, max(outer_left - (time.monotonic() - began), _AT_ONCE))
