"""Waits for another DAG's run, or for tasks in it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import Any

from airflow._authoring.enums import DagRunState, TaskInstanceState
from airflow._authoring.operator import BaseOperatorLink
from airflow._authoring.sensor import BaseSensorOperator, is_deferrable
from airflow._execution import current
from airflow._execution.calling import make_kwargs_callable
from airflow._execution.watching import CLEANED, cleaned_message
from airflow._host import host
from airflow._runtime import channel
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.providers.standard import exceptions
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.triggers.external_task import WorkflowTrigger


class ExternalDagLink(BaseOperatorLink):
    name = "External DAG"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return host.page_url(operator.external_dag_id)


class ExternalTaskSensor(BaseSensorOperator):
    """Looks at the run with this run's logical date, unless `execution_delta` or `execution_date_fn` moves it."""

    template_fields: Collection[str] = (
        "external_dag_id",
        "external_task_id",
        "external_task_ids",
        "external_task_group_id",
    )
    operator_extra_links: Collection[BaseOperatorLink] = (ExternalDagLink(),)
    ui_color = "#4db7db"

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: Iterable[str] | None = None,
        skipped_states: Iterable[str] | None = None,
        failed_states: Iterable[str] | None = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float = 2.0,
        deferrable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if sum(map(bool, (external_task_id, external_task_ids, external_task_group_id))) > 1:
            raise ValueError("pass only one of external_task_id, external_task_ids and external_task_group_id")
        if execution_delta is not None and execution_date_fn is not None:
            raise ValueError("pass execution_delta or execution_date_fn, not both")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.external_task_ids = [external_task_id] if external_task_id else external_task_ids or None
        self.external_task_group_id = external_task_group_id
        self.allowed_states = list(allowed_states or ["success"])
        self.skipped_states = list(skipped_states or ())
        self.failed_states = list(failed_states or ())
        self.execution_delta = execution_delta
        self.execution_date_fn = execution_date_fn
        self.check_existence = check_existence
        self.poll_interval = poll_interval
        self.deferrable = is_deferrable(deferrable)
        self._has_checked_existence = False
        self._check_states()

    def _check_states(self) -> None:
        states = self.allowed_states + self.skipped_states + self.failed_states
        if len(set(states)) < len(states):
            raise exceptions.DuplicateStateError(
                "a state may appear only once among allowed_states, skipped_states and failed_states"
            )
        of_tasks = self.external_task_ids or self.external_task_group_id
        known = [state.value for state in (TaskInstanceState if of_tasks else DagRunState)]
        for state in states:
            if state not in known and not (of_tasks and state is None):
                raise ValueError(f"a {'task' if of_tasks else 'run'} has no state {state!r}. Use: {', '.join(known)}")

    def poke(self, context: Any, session: Any = None) -> bool:
        trigger = self._prepare(context)
        if self.execution_date_fn and current.active:
            self._tell_awaited(trigger._watch().as_wait(()))
        outcome = trigger._watch().outcome(trigger._outcomes())
        if outcome:
            self.execute_complete(context, outcome.payload)
        return outcome is not None

    def _tell_awaited(self, wait: dict[str, Any] | None) -> None:
        """`baram why` follows this XCom, since the definition does not say which dates a function chose."""
        if wait and wait != vars(self).get("_awaited"):
            self._awaited = wait
            channel.call("xcom.set", key="_link_awaited", value=wait["watch"])

    def execute(self, context: Any) -> None:
        if self.deferrable:
            self.defer(trigger=self._prepare(context), method_name="execute_complete")
        super().execute(context)

    def execute_complete(self, context: Any, event: dict[str, Any]) -> None:
        if event["status"] == "skipped":
            raise AirflowSkipException(f"{self._subject} reached one of the skipped_states")
        if event["status"] == "success":
            return
        if event["status"] == CLEANED:
            raise self._lost_history()
        failure = f"{self._subject} reached one of the failed_states"
        if self.soft_fail:
            raise AirflowSkipException(failure)
        if self.external_task_ids:
            raise exceptions.ExternalTaskFailedError(failure)
        if self.external_task_group_id:
            raise exceptions.ExternalTaskGroupFailedError(failure)
        raise exceptions.ExternalDagFailedError(failure)

    def get_count(self, dttm_filter: Collection[datetime], session: Any, states: Collection[str]) -> float:
        """How many of the runs are in those states. A run counts by the share of its watched tasks that are."""
        by_run = self._trigger(dttm_filter)._watch().states_by_run()
        if [CLEANED] in by_run:
            raise self._lost_history()
        return sum(sum(state in states for state in seen) / len(seen) for seen in by_run)

    def _lost_history(self) -> Exception:
        """No retry could bring it back."""
        kind = AirflowSkipException if self.soft_fail else AirflowFailException
        return kind(cleaned_message(self.external_dag_id))

    @property
    def _subject(self) -> str:
        dag = f"DAG {self.external_dag_id!r}"
        if self.external_task_ids:
            return f"{', '.join(map(repr, self.external_task_ids))} of {dag}"
        return f"group {self.external_task_group_id!r} of {dag}" if self.external_task_group_id else dag

    def _prepare(self, context: Any) -> WorkflowTrigger:
        task_ids = self.external_task_ids or ()
        if isinstance(task_ids, str) or len(set(task_ids)) < len(task_ids):
            raise ValueError(f"external_task_ids must be a list of distinct ids, not {task_ids!r}")
        if self.check_existence and not self._has_checked_existence:
            self._check_for_existence()
        dates = self._get_dttm_filter(context)
        self.log.info("Waiting for %s at %s", self._subject, ", ".join(date.isoformat() for date in dates))
        return self._trigger(dates)

    def _trigger(self, dates: Collection[datetime]) -> WorkflowTrigger:
        return WorkflowTrigger(
            self.external_dag_id,
            logical_dates=list(dates),
            external_task_ids=self.external_task_ids,
            external_task_group_id=self.external_task_group_id,
            failed_states=self.failed_states,
            skipped_states=self.skipped_states,
            allowed_states=self.allowed_states,
            poke_interval=self.poll_interval,
        )

    def _get_dttm_filter(self, context: Any) -> list[datetime]:
        date = context.get("logical_date") or context["dag_run"].run_after
        if self.execution_delta:
            return [date - self.execution_delta]
        if not self.execution_date_fn:
            return [date]
        others = {key: context[key] for key in context if key not in ("execution_date", "logical_date")}
        chosen = make_kwargs_callable(self.execution_date_fn)(date, **others | {"context": context})
        dates = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
        if not all(isinstance(date, datetime) for date in dates):
            raise TypeError(f"execution_date_fn must return a datetime or a list of them, not {chosen!r}")
        return dates

    def _check_for_existence(self, session: Any = None) -> None:
        dag, name = channel.call("dag.get", dag_id=self.external_dag_id), f"DAG {self.external_dag_id!r}"
        if dag is None:
            raise exceptions.ExternalDagNotFoundError(f"there is no {name}")
        if not dag.get("is_loaded"):
            raise exceptions.ExternalDagDeletedError(f"no file defines {name} any more")
        for task_id in self.external_task_ids or ():
            if task_id not in (dag.get("task_ids") or ()):
                raise exceptions.ExternalTaskNotFoundError(f"{name} has no task {task_id!r}")
        if self.external_task_group_id and self.external_task_group_id not in (dag.get("groups") or ()):
            raise exceptions.ExternalTaskGroupNotFoundError(f"{name} has no group {self.external_task_group_id!r}")
        self._has_checked_existence = True


class ExternalTaskMarker(EmptyOperator):
    """Names the task of another DAG that depends on this point. As a task it does nothing."""

    template_fields: Collection[str] = ("external_dag_id", "external_task_id", "logical_date")
    operator_extra_links: Collection[BaseOperatorLink] = (ExternalDagLink(),)
    ui_color = "#4db7db"

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: str | datetime = "{{ logical_date.isoformat() }}",
        execution_date: str | datetime | None = None,
        recursion_depth: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        date = execution_date or logical_date
        if not isinstance(date, str | datetime):
            raise TypeError(f"logical_date must be a datetime or a string, not {date!r}")
        if recursion_depth < 1:
            raise ValueError(f"recursion_depth must be at least 1, not {recursion_depth}")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.logical_date = self.execution_date = date if isinstance(date, str) else date.isoformat()
        self.recursion_depth = recursion_depth

    @property
    def _marker(self) -> dict[str, Any]:
        """What the binary needs in order to clear the other task with this one."""
        return {
            "dag_id": str(self.external_dag_id),
            "task_id": str(self.external_task_id),
            "logical_date": str(self.logical_date),
            "recursion_depth": int(self.recursion_depth),
        }
