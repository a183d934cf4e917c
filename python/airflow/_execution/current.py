"""The attempt or callback that this process runs. There is at most one in its life."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from airflow._host import host
from airflow.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow._execution.context import Context
    from airflow._execution.dagrun import DagRun
    from airflow._execution.handover import Beginning


@dataclass
class Attempt:
    run: DagRun
    context: Context
    instance: dict[str, Any] = field(default_factory=dict)  # a `dag.Instance`
    lengths: dict[str, int] = field(default_factory=dict)  # of the results that the task maps over
    items: dict[tuple[str, int], Any] = field(default_factory=dict)  # of those results, as far as they were sent
    # These are sent with the result, so that they share its commit.
    held_xcoms: dict[str, Any] = field(default_factory=dict)
    skips: set[str] = field(default_factory=set)
    has_result: bool = False  # whether there is an XCom `return_value`
    itemized: dict[str, Any] = field(default_factory=dict)  # a result that other tasks map over
    beginning: Beginning | None = None  # of a built-in operator


active: Attempt | None = None


def attempt() -> Attempt:
    if active is None:
        raise AirflowException("no task is running. Move this call from the top level of the file into a task.")
    return active


def dialect() -> int:
    return active.run._dialect if active else host.dialect(2)


def get_current_context() -> Context:
    return attempt().context
