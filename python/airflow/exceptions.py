"""The exceptions and warnings that DAGs and providers raise and catch."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any


class AirflowException(Exception):
    """The base of Airflow's errors. It fails a try like any other exception."""


class AirflowSkipException(AirflowException):
    """Ends the task as skipped."""


class AirflowFailException(AirflowException):
    """Fails the task, whatever retries it has left."""


class AirflowSensorTimeout(AirflowException):
    """A wait went on too long. It is not retried."""


class AirflowTaskTimeout(BaseException):
    """The task ran past its execution_timeout. `except Exception` does not catch it."""


class AirflowTaskTerminated(BaseException):
    """The task was asked to stop. `except Exception` does not catch it."""


class DownstreamTasksSkipped(AirflowException):
    """Ends the task as a success, and skips the tasks named."""

    def __init__(self, *, tasks: Iterable[str | tuple[str, int]]) -> None:
        super().__init__()
        self.tasks = list(tasks)


class NotSupportedError(AirflowException):
    """The code uses a part of Airflow that baram lacks."""


class TaskDeferred(BaseException):
    """Asks to wait for a trigger."""

    def __init__(
        self,
        *,
        trigger: Any,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> None:
        super().__init__()
        self.trigger = trigger
        self.method_name = method_name
        self.kwargs = kwargs
        self.timeout = timedelta(seconds=timeout) if isinstance(timeout, int | float) else timeout


class AirflowRescheduleException(AirflowException):
    """Asks to be run again later, within the same try."""

    def __init__(self, reschedule_date: datetime) -> None:
        super().__init__(reschedule_date)
        self.reschedule_date = reschedule_date


class XComNotFound(AirflowException):
    """An argument names an XCom that its task did not push."""

    def __init__(self, dag_id: str, task_id: str, key: str) -> None:
        super().__init__(dag_id, task_id, key)
        self.dag_id, self.task_id, self.key = dag_id, task_id, key

    def __str__(self) -> str:
        return f"task {self.task_id!r} of DAG {self.dag_id!r} pushed no XCom with the key {self.key!r}"


class AirflowRuntimeError(Exception):
    """What Airflow 3 raises when its server refuses a task's request."""


class VariableNotFound(KeyError, AirflowRuntimeError):
    """No Variable has that key. It is caught as Airflow 2's error and as Airflow 3's."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


class AirflowBadRequest(AirflowException): ...


class DagRunAlreadyExists(AirflowBadRequest):
    """The DAG has a run with that id or that logical date."""

    def __init__(self, dag_run: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(f"DAG {dag_run.dag_id!r} already has the run {dag_run.run_id!r}")
        self.dag_run = dag_run


class AirflowClusterPolicyError(AirflowException): ...


class AirflowClusterPolicySkipDag(AirflowException): ...


class AirflowClusterPolicyViolation(AirflowException): ...


class AirflowConfigException(AirflowException): ...


class AirflowDagCycleException(AirflowException): ...


class AirflowDagDuplicatedIdException(AirflowException): ...


class AirflowNotFoundException(AirflowException): ...


class AirflowOptionalProviderFeatureException(AirflowException): ...


class AirflowTimetableInvalid(AirflowException): ...


class DagNotFound(AirflowNotFoundException): ...


class DagRunNotFound(AirflowNotFoundException): ...


class DagRunTriggerException(AirflowException): ...


class DeserializingResultError(ValueError): ...


class DuplicateTaskIdFound(AirflowException): ...


class ParamValidationError(AirflowException): ...


class PoolNotFound(AirflowNotFoundException): ...


class SerializationError(AirflowException): ...


class TaskAlreadyInTaskGroup(AirflowException): ...


class TaskDeferralError(AirflowException): ...


class TaskDeferralTimeout(AirflowException): ...


class TaskInstanceNotFound(AirflowNotFoundException): ...


class TaskNotFound(AirflowNotFoundException): ...


class AirflowContextDeprecationWarning(DeprecationWarning): ...


class AirflowProviderDeprecationWarning(DeprecationWarning): ...


class RemovedInAirflow3Warning(DeprecationWarning): ...


class RemovedInAirflow4Warning(DeprecationWarning): ...
