"""Starts runs of other DAGs."""

from __future__ import annotations

import json
from datetime import datetime
from enum import Enum
from typing import Any

from airflow._execution import current
from airflow._execution.dagrun import DagRun
from airflow._runtime import channel, wire
from airflow._unsupported import not_yet
from airflow.exceptions import DagNotFound, DagRunAlreadyExists
from airflow.utils import timezone


class DagRunTriggeredByType(Enum):
    CLI = "cli"
    OPERATOR = "operator"
    REST_API = "rest_api"
    UI = "ui"
    TEST = "test"
    TIMETABLE = "timetable"
    ASSET = "asset"
    BACKFILL = "backfill"


def trigger_dag(
    dag_id: str,
    run_id: str | None = None,
    conf: dict[str, Any] | str | None = None,
    execution_date: datetime | None = None,
    replace_microseconds: bool = True,
    *,
    logical_date: datetime | None = None,
    run_after: datetime | None = None,
    triggered_by: DagRunTriggeredByType | None = None,
    triggering_user_name: str | None = None,
    session: Any = None,
) -> DagRun:
    """Start a manual run. Given no date, it has the present one in Airflow 2 and none in Airflow 3."""
    date = logical_date or execution_date or (timezone.utcnow() if current.dialect() == 2 else None)
    if date and timezone.is_naive(date):
        raise ValueError(f"the logical date {date} needs a time zone")
    if run_after and timezone.convert_to_utc(run_after) > timezone.utcnow():
        raise not_yet("triggering a run with a run_after in the future")
    return create_run(dag_id, run_id, conf, date.replace(microsecond=0) if date and replace_microseconds else date)


def create_run(
    dag_id: str, run_id: str | None, conf: Any, date: datetime | None, reset: bool = False, origin: str | None = None
) -> DagRun:
    """With `reset`, a run that has that id or date is cleared and starts over. An `origin` triggers only once."""
    given = {
        "run_id": run_id,
        "conf": _as_json_object(conf),
        "logical_date": date and wire.write_time(date),
        "origin": origin,
    }
    answer = channel.call("run.trigger", dag_id=dag_id, reset=reset, **{k: v for k, v in given.items() if v})
    if unknown := answer.get("unknown"):
        raise DagNotFound(unknown)
    if existing := answer.get("exists"):
        raise DagRunAlreadyExists(DagRun(existing))
    return DagRun(answer["run"])


def _as_json_object(conf: Any) -> dict[str, Any]:
    try:
        parsed = json.loads(conf if isinstance(conf, str) else json.dumps(conf, allow_nan=False)) if conf else {}
    except (TypeError, ValueError) as error:
        raise ValueError(f"conf must be JSON, or a dict that JSON can hold: {error}") from None
    if not isinstance(parsed, dict):
        raise ValueError(f"conf must be a dict, not a {type(parsed).__name__}")
    return parsed
