"""Tasks that start a run of another DAG."""

from __future__ import annotations

import itertools
import time
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from airflow._authoring.enums import DagRunState
from airflow._authoring.operator import BaseOperator, BaseOperatorLink
from airflow._authoring.sensor import is_deferrable
from airflow._authoring.unset import NOTSET
from airflow._execution import current
from airflow._execution.dagrun import DagRun
from airflow._execution.triggering import create_run
from airflow._host import host
from airflow._runtime import channel
from airflow.exceptions import AirflowException, AirflowFailException, AirflowSkipException, DagRunAlreadyExists
from airflow.providers.standard.triggers.external_task import DagStateTrigger
from airflow.utils import timezone

XCOM_LOGICAL_DATE_ISO = "trigger_logical_date_iso"
XCOM_EXECUTION_DATE_ISO = "trigger_execution_date_iso"  # its name before Airflow 2.10
XCOM_RUN_ID = "trigger_run_id"

# A look costs little here, so a long poke_interval need not delay what comes next.
_LONGEST_PAUSE_SECONDS = 1
_triggers_so_far = itertools.count()


def _origin() -> str | None:
    """The same when a try starts over after a planned stop, so that it finds its run rather than make a second."""
    attempt = current.active
    if attempt is None or attempt.instance.get("wait"):
        return None
    names = [attempt.instance.get(name) for name in ("dag_id", "run_id", "task_id", "map_index", "try_number")]
    return repr([*names, str(attempt.run.queued_at), next(_triggers_so_far)])


class DagIsPaused(AirflowException):
    def __init__(self, dag_id: str) -> None:
        super().__init__(f"DAG {dag_id!r} is paused, and fail_when_dag_is_paused is set")
        self.dag_id = dag_id


class TriggerDagRunLink(BaseOperatorLink):
    name = "Triggered DAG"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        ti = current.attempt().context["ti"]
        run_id = ti.xcom_pull(ti_key.task_id, key=XCOM_RUN_ID, map_indexes=ti_key.map_index)
        return host.page_url(operator.trigger_dag_id, run_id)


class TriggerDagRunOperator(BaseOperator):
    """Starts a manual run. With `wait_for_completion`, the task ends as that run does."""

    template_fields: Collection[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "conf",
        "wait_for_completion",
        "skip_when_already_exists",
    )
    operator_extra_links: Collection[BaseOperatorLink] = (TriggerDagRunLink(),)
    ui_color = "#ffefeb"

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: dict[str, Any] | str | None = None,
        logical_date: Any = NOTSET,
        execution_date: str | datetime | None = None,
        reset_dag_run: bool = False,
        wait_for_completion: bool = False,
        poke_interval: float = 60,
        allowed_states: Iterable[str] | None = None,
        failed_states: Iterable[str] | None = None,
        skip_when_already_exists: bool = False,
        fail_when_dag_is_paused: bool = False,
        deferrable: bool | None = None,
        note: str | None = None,
        openlineage_inject_parent_info: bool = True,  # acts only beside OpenLineage's listener
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.logical_date = execution_date or logical_date
        if self.logical_date is not NOTSET and not isinstance(self.logical_date, str | datetime | None):
            raise TypeError(f"logical_date must be a datetime, a string or None, not {self.logical_date!r}")
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.reset_dag_run = reset_dag_run
        self.wait_for_completion = wait_for_completion
        self.poke_interval = poke_interval
        self.allowed_states = [DagRunState(state) for state in allowed_states or ["success"]]
        self.failed_states = [DagRunState(state) for state in (["failed"] if failed_states is None else failed_states)]
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.deferrable = is_deferrable(deferrable)
        self.note = note

    @property
    def execution_date(self) -> Any:
        return None if self.logical_date is NOTSET else self.logical_date

    @execution_date.setter
    def execution_date(self, date: Any) -> None:
        self.logical_date = date

    def execute(self, context: Any) -> None:
        run = self._start_run()
        self.log.info("Triggered run %s of %s%s", run.run_id, run.dag_id, f": {self.note}" if self.note else "")
        self.trigger_run_id = run.run_id
        context["ti"].xcom_push(XCOM_RUN_ID, run.run_id)
        if current.dialect() == 2 and run.logical_date:
            for key in (XCOM_LOGICAL_DATE_ISO, XCOM_EXECUTION_DATE_ISO):
                context["ti"].xcom_push(key, run.logical_date.isoformat())
        if not self.wait_for_completion:
            return

        endings = self.failed_states + self.allowed_states
        if self.deferrable:
            trigger = DagStateTrigger(run.dag_id, endings, run_ids=[run.run_id])
            self.defer(trigger=trigger, method_name="execute_complete")
        while (state := self._state_of_run()) not in endings:
            time.sleep(min(self.poke_interval, _LONGEST_PAUSE_SECONDS))
        self._mirror(state, AirflowException if current.dialect() == 2 else AirflowFailException)

    def execute_complete(self, context: Any, event: tuple[str, dict[str, Any]]) -> None:
        _, details = event
        (self.trigger_run_id,) = details["run_ids"]
        self._mirror(details[self.trigger_run_id], AirflowException)

    def _start_run(self) -> DagRun:
        if self.fail_when_dag_is_paused and (channel.call("dag.get", dag_id=self.trigger_dag_id) or {}).get(
            "is_paused"
        ):
            raise DagIsPaused(self.trigger_dag_id)
        run_id = str(self.trigger_run_id) if self.trigger_run_id else None
        try:
            return create_run(self.trigger_dag_id, run_id, self.conf, self._date(), self.reset_dag_run, _origin())
        except DagRunAlreadyExists as error:
            if self.skip_when_already_exists:
                raise AirflowSkipException(str(error)) from None
            if current.dialect() == 3:
                raise AirflowFailException(str(error)) from None
            raise

    def _date(self) -> datetime | None:
        if self.logical_date is NOTSET or (self.logical_date is None and current.dialect() == 2):
            return timezone.utcnow()
        date: datetime | None
        date = timezone.parse(self.logical_date) if isinstance(self.logical_date, str) else self.logical_date
        return date

    def _state_of_run(self) -> str:
        run = channel.call("run.get", dag_id=self.trigger_dag_id, run_id=self.trigger_run_id)
        if run is None:
            raise AirflowException(f"run {self.trigger_run_id!r} of DAG {self.trigger_dag_id!r} has been deleted")
        return str(run["state"])

    def _mirror(self, state: str, failure: type[Exception]) -> None:
        ending = f"run {self.trigger_run_id!r} of DAG {self.trigger_dag_id!r} reached the state {state}"
        if state in self.failed_states:
            raise failure(ending)
        self.log.info("The %s", ending)
