"""The `with` blocks that put tasks between a setup and its teardown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from airflow.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow._authoring.operator import BaseOperator

_open_blocks: list[SetupTeardownContext] = []


class SetupTeardownContext:
    """One block. It is opened on setups or on teardowns, and finds the other end along the edges drawn so far."""

    def __init__(self, tasks: Sequence[BaseOperator]) -> None:
        if tasks and all(task.is_setup for task in tasks):
            self._setups, self._teardowns = list(tasks), _nearest("is_teardown", tasks[0].downstream_list)
        elif tasks and all(task.is_teardown for task in tasks):
            self._setups, self._teardowns = _nearest("is_setup", tasks[0].upstream_list), list(tasks)
        else:
            raise AirflowException(
                f"`with` takes setups or teardowns, all of one kind, not {[task.task_id for task in tasks]}. "
                "Mark a task with as_setup() or as_teardown()."
            )
        self._members: list[BaseOperator] = []
        self._takes_new_tasks = True

    @staticmethod
    def add_task(task: Any) -> None:
        """Put a task that was made elsewhere in the innermost block."""
        if not _open_blocks:
            raise AirflowException("add_task works only inside the `with` block of a setup or a teardown")
        _open_blocks[-1]._members += task.roots

    def _wire(self, outer: SetupTeardownContext | None) -> None:
        if work := [task for task in self._members if not (task.is_setup or task.is_teardown)]:
            first = [task for task in work if not task.upstream_task_ids] or work[:1]
            last = [task for task in work if not task.downstream_task_ids] or work[-1:]
            _join(self._setups or (outer._setups if outer else ()), first)
            _join(last, self._teardowns or (outer._teardowns if outer else ()))
        if outer:
            _join(outer._setups, self._setups)
            _join(self._teardowns, outer._teardowns)
            outer._takes_new_tasks = False  # as in Airflow, whose edges a DAG must keep


def open_block(tasks: Sequence[BaseOperator]) -> SetupTeardownContext:
    _open_blocks.append(SetupTeardownContext(tasks))
    return _open_blocks[-1]


def close_block() -> None:
    _open_blocks.pop()._wire(_open_blocks[-1] if _open_blocks else None)


def note_new_task(task: BaseOperator) -> None:
    if _open_blocks and _open_blocks[-1]._takes_new_tasks and not task.is_mapped:
        _open_blocks[-1]._members.append(task)


class ContextWrapper(list[Any]):
    """A list of setups or of teardowns that can open a block."""

    def __enter__(self) -> SetupTeardownContext:
        return open_block([task for node in self for task in node.roots])

    def __exit__(self, *exception: object) -> None:
        close_block()


def _nearest(role: str, ring: Sequence[BaseOperator]) -> list[BaseOperator]:
    """Search outwards from those tasks, along edges in both directions."""
    seen = set(ring)
    while ring:
        if found := [task for task in ring if getattr(task, role)]:
            return found
        ring = sorted({other for task in ring for other in task.upstream_list + task.downstream_list} - seen)
        seen.update(ring)
    return []


def _join(parents: Iterable[BaseOperator], children: Sequence[BaseOperator]) -> None:
    for parent in parents:
        parent.set_downstream([child for child in children if child is not parent])
