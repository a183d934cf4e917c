"""A run, as a task or a callback sees it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pendulum

from airflow._authoring.enums import DagRunState, DagRunType
from airflow._execution import current
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import channel, wire
from airflow._unsupported import method_not_yet
from airflow.exceptions import AirflowException, DagRunNotFound
from airflow.utils import timezone

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG


class DagRun:
    """Made from a `dag.Run`. `dag` is the DAG of the task that looks at it."""

    note: str | None = None
    triggering_user_name: str | None = None

    def __init__(self, record: dict[str, Any] | None = None, dag: DAG | None = None, **fields: Any) -> None:
        """A test may make one by hand, from `fields`. It is not stored."""
        record = record or _record_of(fields)
        self.dag_id: str = record["dag_id"]
        self.run_id: str = record["run_id"]
        self.run_type = DagRunType(record["run_type"])
        self.state = DagRunState(record["state"])
        self.conf: dict[str, Any] = record.get("conf") or {}
        self.logical_date: pendulum.DateTime | None = wire.read_time(record.get("logical_date"))
        self.data_interval_start: pendulum.DateTime | None = wire.read_time(record.get("data_interval_start"))
        self.data_interval_end: pendulum.DateTime | None = wire.read_time(record.get("data_interval_end"))
        self.run_after: pendulum.DateTime = wire.read_time(record["run_after"])
        self.queued_at: pendulum.DateTime | None = wire.read_time(record.get("queued_at"))
        self.start_date: pendulum.DateTime | None = wire.read_time(record.get("start_date"))
        self.end_date: pendulum.DateTime | None = wire.read_time(record.get("end_date"))
        self.dag = dag or _onlooker(self.dag_id)
        self._dialect = self.dag._dialect

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} @ {self.logical_date}: {self.run_id}, state:{self.state}>"

    @property
    def id(self) -> int:
        """A number that stands for the run. Unlike Airflow's, it does not grow from one run to the next."""
        from hashlib import blake2b

        return int.from_bytes(blake2b(f"{self.dag_id}/{self.run_id}".encode(), digest_size=6).digest(), "big")

    @property
    def clear_number(self) -> int:
        """Clears are not counted, so this is 1 once any task that had run was cleared."""
        return int(any(record.get("tries_before") for record in self._records()))

    @property
    def execution_date(self) -> pendulum.DateTime | None:
        return self.logical_date

    @property
    def external_trigger(self) -> bool:
        return self.run_type == DagRunType.MANUAL

    @property
    def is_backfill(self) -> bool:
        return self.run_type == DagRunType.BACKFILL_JOB

    def get_dag(self) -> DAG:
        return self.dag

    def get_state(self) -> DagRunState:
        return self.state

    def refresh_from_db(self, session: Any = None) -> None:
        if latest := self._other(self.dag_id, self.run_id):
            vars(self).update(vars(latest))

    def get_task_instances(
        self, state: str | Iterable[str | None] | None = None, session: Any = None
    ) -> list[TaskInstance]:
        if self._dialect == 3 and current.active:
            raise AttributeError(
                "in Airflow 3 a run does not list its task instances. "
                "Use ti.get_task_states(dag_id=ti.dag_id, run_ids=[ti.run_id])."
            )
        wanted = [state] if isinstance(state, str) else list(state or ())
        return [instance for instance in self._instances() if not wanted or instance.state in wanted]

    @property
    def task_instances(self) -> list[TaskInstance]:
        return self.get_task_instances()

    def get_task_instance(self, task_id: str, session: Any = None, *, map_index: int = -1) -> TaskInstance | None:
        return next(
            (ti for ti in self.get_task_instances() if (ti.task_id, ti.map_index) == (task_id, map_index)), None
        )

    def get_previous_dagrun(self, state: str | None = None, session: Any = None) -> DagRun | None:
        wanted = {"state": state} if state else {}
        record = channel.call("run.previous", dag_id=self.dag_id, run_id=self.run_id, **wanted)
        return DagRun(record, self.dag) if record else None

    @classmethod
    def find(
        cls,
        dag_id: str | Iterable[str] | None = None,
        run_id: str | Iterable[str] | None = None,
        execution_date: datetime | Iterable[datetime] | None = None,
        state: str | None = None,
        external_trigger: bool | None = None,
        no_backfills: bool = False,
        run_type: str | None = None,
        session: Any = None,
        execution_start_date: datetime | None = None,
        execution_end_date: datetime | None = None,
        *,
        logical_date: datetime | Iterable[datetime] | None = None,
        logical_start_date: datetime | None = None,
        logical_end_date: datetime | None = None,
    ) -> list[DagRun]:
        """The runs that pass every filter, the earliest first."""
        runs = search(
            dag_ids=dag_id or None,
            run_ids=run_id,
            logical_dates=execution_date if logical_date is None else logical_date,
            states=state,
            run_types=run_type,
            since=logical_start_date or execution_start_date,
            until=logical_end_date or execution_end_date,
        )
        return [
            run
            for run in reversed(runs)
            if external_trigger in (None, run.external_trigger) and not (no_backfills and run.is_backfill)
        ]

    @staticmethod
    def generate_run_id(run_type: str, execution_date: datetime | None = None, **times: datetime | None) -> str:
        moment = execution_date or times.get("logical_date") or times.get("run_after")
        if moment is None:
            raise ValueError("a run id is made from a logical_date or a run_after, so pass one")
        return f"{run_type}__{moment.isoformat()}"

    def get_previous_scheduled_dagrun(self, session: Any = None) -> DagRun | None:
        runs = search(dag_ids=self.dag_id, run_types=DagRunType.SCHEDULED, until=self.logical_date, limit=2)
        return next((run for run in runs if run.run_id != self.run_id), None)

    set_state = method_not_yet("changing a state from a task", "dag_run.set_state")

    def _records(self) -> list[dict[str, Any]]:
        return channel.call("run.instances", dag_id=self.dag_id, run_id=self.run_id) or []

    def _instances(self) -> list[TaskInstance]:
        return [TaskInstance._from_record(record, self) for record in self._records()]

    def _other(self, dag_id: str, run_id: str) -> DagRun | None:
        record = channel.call("run.get", dag_id=dag_id, run_id=run_id)
        return DagRun(record, self.dag) if record else None

    def _run_at(self, dag_id: str, logical_date: datetime) -> DagRun | None:
        if (dag_id, timezone.convert_to_utc(logical_date)) == (self.dag_id, self.logical_date):
            return self
        return next(iter(search(dag_ids=dag_id, logical_dates=logical_date, limit=1)), None)

    def _id_of_run_at(self, dag_id: str, logical_date: datetime | None) -> str:
        if logical_date is None:
            raise AirflowException("say which run is meant, with run_id or execution_date")
        if run := self._run_at(dag_id, logical_date):
            return run.run_id
        raise DagRunNotFound(f"found no run of DAG {dag_id!r} with the logical date {logical_date}")


def search(
    *, since: datetime | None = None, until: datetime | None = None, limit: int | None = None, **filters: Any
) -> list[DagRun]:
    """Call `run.find`, which gives the latest first. Each filter is one value or several, or None to pass all."""
    lists = {name: _listed(wanted) for name, wanted in filters.items() if wanted is not None}
    if not all(lists.values()):
        return []
    bounds = {"from": since and wire.write_time(since), "to": until and wire.write_time(until), "limit": limit}
    records = channel.call("run.find", **lists, **{name: bound for name, bound in bounds.items() if bound})
    return [DagRun(record) for record in records or ()]


def _listed(wanted: Any) -> list[Any]:
    values = [wanted] if isinstance(wanted, str | datetime) else wanted
    return [wire.write_time(value) if isinstance(value, datetime) else value for value in values]


def _record_of(fields: dict[str, Any]) -> dict[str, Any]:
    start, end = fields.get("data_interval") or (None, None)
    record = {
        "dag_id": "adhoc",
        "run_id": "",
        "run_type": DagRunType.MANUAL,
        "state": DagRunState.QUEUED,
        "run_after": timezone.utcnow(),
        "logical_date": fields.get("execution_date"),
        "data_interval_start": start,
        "data_interval_end": end,
    } | {name: value for name, value in fields.items() if value is not None}
    return {name: wire.write_time(value) if isinstance(value, datetime) else value for name, value in record.items()}


def _onlooker(dag_id: str) -> DAG:
    """The running task's DAG. Outside a task, an empty one stands in for it."""
    from airflow._authoring.dag import DAG

    return current.active.run.dag if current.active else DAG(dag_id, schedule=None)


def get_last_dagrun(dag_id: str, session: Any = None, include_externally_triggered: bool = False) -> DagRun | None:
    kinds = [kind for kind in DagRunType if include_externally_triggered or kind != DagRunType.MANUAL]
    return next(iter(search(dag_ids=dag_id, run_types=kinds, limit=1)), None)
