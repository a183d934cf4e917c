"""Whether a built-in operator's process may end while Go works, and what the next process must then know."""

from __future__ import annotations

import contextlib
import dis
import inspect
from types import FrameType
from typing import Any

from airflow._authoring import source
from airflow._execution import encoding
from airflow._execution.belongings import belongings
from airflow._runtime import sessions

# What a subclass may override that has run by the time of a handover.
_EARLY_METHODS = ("__init__", "pre_execute", "execute")


class Beginning:
    """A built-in operator and its process as they were before `pre_execute`."""

    def __init__(self, task: Any) -> None:
        self.task = task
        self._attributes = dict(vars(task))
        self._belongings = belongings()
        ours = _built_in_class(task)
        theirs = [task, *(kind for kind in type(task).__mro__[:-1] if not kind.__module__.startswith("airflow._"))]
        self.overridden = {
            name for owner in theirs for name in vars(owner) if inspect.isfunction(getattr(ours, name, None))
        }
        self.overridden.update(name for name in ("pre_execute", "post_execute") if getattr(task, f"_{name}_hook"))

    def needs_process(self) -> bool:
        """Whether any of the user's code is left that needs this process, or what was done in it."""
        callers = _users_callers()
        if callers is None or "on_kill" in self.overridden or not all(map(_only_returns, callers)):
            return True
        if not callers and "pre_execute" not in self.overridden:
            return False
        has_sequel = bool(self.overridden.difference(_EARLY_METHODS) or self.task.outlets)
        return has_sequel or not belongings() <= self._belongings or sessions.signal_others(0)

    def changes(self) -> dict[str, Any]:
        """The attributes that have been set since, so far as JSON can hold them."""
        changes = {}
        for name, value in vars(self.task).items():
            if name not in self._attributes or self._attributes[name] is not value:
                with contextlib.suppress(TypeError, RecursionError):
                    changes[name] = encoding.encode(value)
        return changes


def note_beginning(task: Any) -> Beginning | None:
    return Beginning(task) if _built_in_class(task) else None


def _built_in_class(task: Any) -> type | None:
    return next((kind for kind in type(task).__mro__ if kind.__module__.startswith("airflow._builtin.")), None)


def _users_callers() -> list[FrameType] | None:
    """The frames between the runtime's call of `execute` and here that are not ours. None in another thread."""
    callers = []
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "airflow._execution.waiting":
        if not source.is_ours(frame.f_code.co_filename):
            callers.append(frame)
        frame = frame.f_back
    return callers if frame else None


def _only_returns(frame: FrameType) -> bool:
    """Whether the frame is at a `return call(...)`, in a function with no `try` or `with`."""
    code = frame.f_code
    instructions = list(dis.get_instructions(code))
    guarded = getattr(code, "co_exceptiontable", b"") or any(i.opname.startswith("SETUP_") for i in instructions)
    following = next((i.opname for i in instructions if i.offset > frame.f_lasti), None)
    return not guarded and following == "RETURN_VALUE"
