"""The part of a task's context that can go to another Python."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum
from types import SimpleNamespace
from typing import Any

from airflow._authoring.assets import leaves_among
from airflow._execution.context import KNOWN_CONTEXT_KEYS

# The other Python imports these for itself.
IMPORTED = ("conf", "macros")

_PLAIN = (str, int, float, datetime, timedelta, type(None))


def portable(context: Mapping[str, Any]) -> dict[str, Any]:
    """Objects become bare holders of their attributes, so that the other end needs none of our classes."""
    values: dict[str, Any] = {
        key: value for key, value in context.items() if key in KNOWN_CONTEXT_KEYS and isinstance(value, _PLAIN)
    }
    values.update({key: context[key] for key in ("params", *IMPORTED) if key in context})
    run, task = context["dag_run"], context["task"]
    values["dag_run"] = _attributes(run, conf=run.conf, execution_date=run.logical_date)
    values["dag"] = _attributes(run.dag, tags=list(run.dag.tags), task_ids=run.dag.task_ids)
    values["task"] = _attributes(task, dag_id=task.dag_id, owner=task.owner, retries=task.retries, params=task.params)
    for side in ("inlets", "outlets"):
        values[side] = [SimpleNamespace(**leaf.serialize()) for leaf in leaves_among(context.get(side))]
    for name in ("triggering_asset_events", "triggering_dataset_events"):
        if name in context:
            values[name] = defaultdict(list)
            for key, events in context[name].items():
                values[name][getattr(key, "name", key)] += [_attributes(event, extra=event.extra) for event in events]
    return values


def _attributes(subject: object, **more: Any) -> SimpleNamespace:
    public = {name: _as_built_in(value) for name, value in vars(subject).items() if not name.startswith("_")}
    return SimpleNamespace(**{name: value for name, value in public.items() if isinstance(value, _PLAIN)} | more)


def _as_built_in(value: object) -> object:
    if isinstance(value, timedelta):
        return timedelta(seconds=value.total_seconds())
    return value.value if isinstance(value, Enum) else value
