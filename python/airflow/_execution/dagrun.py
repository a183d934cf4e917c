"""A run, as a task or a callback sees it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pendulum

from airflow._authoring.enums import DagRunState, DagRunType
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import channel, wire
from airflow._unsupported import method_not_yet
from airflow.exceptions import AirflowException, DagRunNotFound
from airflow.utils import timezone

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG


class DagRun:
    """Made from a `dag.Run`. `dag` is the DAG of the task that looks at it."""

    def __init__(self, record: dict[str, Any], dag: DAG) -> None:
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
        self.dag = dag
        self._dialect = dag._dialect

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} @ {self.logical_date}: {self.run_id}, state:{self.state}>"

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
        if self._dialect == 3:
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

    find = method_not_yet("searching for runs", "DagRun.find")
    set_state = method_not_yet("changing a state from a task", "dag_run.set_state")

    def _records(self) -> list[dict[str, Any]]:
        return channel.call("run.instances", dag_id=self.dag_id, run_id=self.run_id) or []

    def _instances(self) -> list[TaskInstance]:
        return [TaskInstance._from_record(record, self) for record in self._records()]

    def _other(self, dag_id: str, run_id: str) -> DagRun | None:
        record = channel.call("run.get", dag_id=dag_id, run_id=run_id)
        return DagRun(record, self.dag) if record else None

    def _run_at(self, dag_id: str, logical_date: datetime) -> DagRun | None:
        """Find a run by its date: by the ids that such a run is given, or else among this one's predecessors."""
        wanted = timezone.convert_to_utc(logical_date)
        if (dag_id, wanted) == (self.dag_id, self.logical_date):
            return self
        for kind in (DagRunType.SCHEDULED, DagRunType.MANUAL):
            if (run := self._other(dag_id, f"{kind}__{wanted.isoformat()}")) and run.logical_date == wanted:
                return run
        run = self if dag_id == self.dag_id else None
        while run and run.logical_date and run.logical_date > wanted:
            run = run.get_previous_dagrun()
        return run if run and run.logical_date == wanted else None

    def _id_of_run_at(self, dag_id: str, logical_date: datetime | None) -> str:
        if logical_date is None:
            raise AirflowException("say which run is meant, with run_id or execution_date")
        if run := self._run_at(dag_id, logical_date):
            return run.run_id
        raise DagRunNotFound(f"found no run of DAG {dag_id!r} with the logical date {logical_date}")
