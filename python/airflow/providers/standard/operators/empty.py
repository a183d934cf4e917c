"""Tasks that do nothing."""

from __future__ import annotations

from typing import Any

from airflow._authoring.operator import BaseOperator


class EmptyOperator(BaseOperator):
    """A point to join edges at. Unless it has a callback to run, it succeeds without a process."""

    ui_color = "#e8f7e4"
    inherits_from_empty_operator = True

    def execute(self, context: Any) -> None:
        pass


class DummyOperator(EmptyOperator):
    """The name of `EmptyOperator` before Airflow 2.3."""
