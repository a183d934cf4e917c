"""Answers the planner's questions about a timetable that is written in Python."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zlib import crc32

from airflow._authoring import timetables
from airflow._authoring.dag import DAG
from airflow._authoring.enums import DagRunType
from airflow._authoring.timetables import DataInterval, TimeRestriction, Timetable
from airflow._execution.calling import determine_kwargs
from airflow._execution.dagrun import DagRun
from airflow._runtime import loading, problems, wire
from airflow.exceptions import AirflowTimetableInvalid
from airflow.utils import timezone


def revision_of(timetable: Timetable) -> str:
    """Changes with the timetable's arguments and with the files of its classes, so that the planner asks again."""
    revision = crc32(json.dumps(timetable.serialize(), sort_keys=True, default=_type_name).encode())
    for cls in timetable._users_classes():
        module: Any = sys.modules.get(cls.__module__)
        if file := getattr(module, "__file__", None):
            revision = crc32(module.__loader__.get_data(file), revision)
    return f"{revision:08x}"


def _type_name(value: object) -> str:
    return type(value).__name__


def answer(command: dict[str, Any]) -> dict[str, Any]:
    """The outcome of a `timetable` command."""
    dag = loading.loaded_dag(command["dag_id"])
    if dag is None:
        return {"error": {"message": f"the file no longer defines DAG {command['dag_id']!r}"}}
    timetables.clock.set(wire.read_time(command.get("now")))
    try:
        if manual := wire.read_time(command.get("manual")):
            interval = dag.timetable.infer_manual_data_interval(run_after=manual)
            return {"interval": timetables.write_interval(_checked(dag.timetable, interval))}
        return {"runs": list(_runs(dag, command)) if dag.timetable.can_be_scheduled else []}
    except BaseException as error:
        return {"error": problems.from_exception(error, dag._written_at)}


def _runs(dag: DAG, command: dict[str, Any]) -> Iterator[dict[str, Any]]:
    timetable = dag.timetable
    earliest, latest = (wire.read_time(command.get(name)) for name in ("earliest", "latest"))
    restriction = TimeRestriction(earliest, latest, bool(command.get("catchup")))
    last = timetables.read_interval(command.get("last") or {})
    for _ in range(command.get("count") or 1):
        info = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        if info is None:
            return
        if not hasattr(info, "data_interval"):
            raise AirflowTimetableInvalid(
                f"{type(timetable).__name__}.next_dagrun_info must return a DagRunInfo or None, not {info!r}"
            )
        last = _checked(timetable, info.data_interval)
        yield {
            "logical_date": wire.write_time(last.start),
            **timetables.write_interval(last),
            "run_after": wire.write_time(info.run_after),
            **_own_id(timetable, info.run_after, last),
        }


def date_before(run: DagRun) -> datetime | None:
    """As in Airflow 2, only a timetable of cron or timedelta intervals can look back."""
    timetable = run.dag.timetable
    if run.logical_date and isinstance(timetable, timetables._DataIntervalTimetable):
        return timezone.convert_to_utc(timetable._get_prev(run.logical_date))
    return None


def date_after(run: DagRun) -> datetime | None:
    info = run.dag.next_dagrun_info(run.dag.get_run_data_interval(run), restricted=False)
    return _checked(run.dag.timetable, info.data_interval).start if info else None


def _checked(timetable: Timetable, interval: Any) -> DataInterval:
    """The interval in UTC, as it would come back from the store."""
    name = type(timetable).__name__
    if not (isinstance(interval, tuple) and all(isinstance(end, datetime) for end in interval)):
        raise AirflowTimetableInvalid(f"{name} must give a DataInterval of two datetimes, not {interval!r}")
    if any(map(timezone.is_naive, interval)):
        raise AirflowTimetableInvalid(f"{name} gave a time with no zone in {interval!r}. Use pendulum.datetime.")
    return DataInterval(*map(timezone.convert_to_utc, interval))


def _own_id(timetable: Timetable, run_after: Any, interval: DataInterval) -> dict[str, str]:
    if not timetable._overrides("generate_run_id"):
        return {}
    # Airflow 2 passes `logical_date`, and Airflow 3 `run_after`.
    times = {"run_after": run_after, "logical_date": interval.start, "data_interval": interval}
    known = {"run_type": DagRunType.SCHEDULED, **times}
    return {"run_id": str(timetable.generate_run_id(**determine_kwargs(timetable.generate_run_id, (), known)))}
