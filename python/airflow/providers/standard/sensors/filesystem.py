"""Waits for a file."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from airflow._authoring.sensor import BaseSensorOperator, is_deferrable
from airflow.exceptions import AirflowException
from airflow.providers.standard.hooks.filesystem import FSHook
from airflow.providers.standard.triggers.file import FileTrigger, find_file


class FileSensor(BaseSensorOperator):
    """`filepath` may be a glob, and starts from the connection's path. A folder counts once it holds a file."""

    template_fields: Collection[str] = ("filepath",)
    ui_color = "#91818a"

    def __init__(
        self,
        *,
        filepath: str,
        fs_conn_id: str = "fs_default",
        recursive: bool = False,
        deferrable: bool | None = None,
        start_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,  # Airflow takes it, and does not use it either
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive
        self.deferrable = is_deferrable(deferrable)
        self.start_from_trigger = start_from_trigger

    @functools.cached_property
    def path(self) -> str:
        return os.path.join(FSHook(self.fs_conn_id).get_path(), self.filepath)

    def poke(self, context: Any) -> bool:
        found = find_file(self.path, self.recursive)
        self.log.info("Found %s" if found else "Waiting for %s", found or self.path)
        return bool(found)

    def execute(self, context: Any) -> None:
        if not self.deferrable:
            super().execute(context)
        elif not self.poke(context):
            trigger = FileTrigger(self.path, self.recursive, self.poke_interval)
            self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))

    def execute_complete(self, context: Any, event: bool | None = None) -> None:
        if not event:
            raise AirflowException(f"the trigger gave up on {self.filepath}")
