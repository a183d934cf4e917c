"""What a deferred task waits for, and what it hears back."""

from __future__ import annotations

import abc
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from airflow._authoring.enums import TaskInstanceState
from airflow._execution.log import LoggingMixin


@dataclass
class StartTriggerArgs:
    """The deferral with which an operator that has `start_from_trigger` begins, in place of `execute`."""

    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None


class BaseTrigger(abc.ABC, LoggingMixin):
    """Waits in a process that it shares with others. It may be rebuilt and started again at any time."""

    # Set before `run`. The first has the ids, the try number and the map index of the task that waits.
    task_instance: Any = None
    trigger_id: int | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()

    @abc.abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The class's dotted path, and the arguments that rebuild this trigger."""

    @abc.abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator, whose first event ends the wait."""

    async def cleanup(self) -> None:
        """Called once `run` has fired, failed or been cancelled."""

    @staticmethod
    def repr(classpath: str, kwargs: dict[str, Any]) -> str:
        return "<{} {}>".format(classpath, ", ".join(f"{name}={value}" for name, value in kwargs.items()))

    def __repr__(self) -> str:
        return self.repr(*self.serialize())


class BaseEventTrigger(BaseTrigger):
    """A trigger that Airflow would also let an asset watch."""


class TriggerEvent:
    """Its payload becomes the `event` argument of the method that resumes the task."""

    def __init__(self, payload: Any) -> None:
        self.payload = payload

    def __repr__(self) -> str:
        return f"TriggerEvent<{self.payload!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TriggerEvent) and vars(self) == vars(other)


class BaseTaskEndEvent(TriggerEvent):
    """Gives the task its final state and these XComs, without a call of any method to resume."""

    task_instance_state: TaskInstanceState

    def __init__(self, *, xcoms: dict[str, Any] | None = None) -> None:
        super().__init__(self.task_instance_state)
        self.xcoms = xcoms


class TaskSuccessEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.SUCCESS


class TaskFailedEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.FAILED


class TaskSkippedEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.SKIPPED
