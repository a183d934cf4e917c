"""Why a wait for another DAG failed."""

from airflow.exceptions import AirflowException


class AirflowExternalTaskSensorException(AirflowException): ...


class DuplicateStateError(AirflowExternalTaskSensorException): ...


class ExternalDagDeletedError(AirflowExternalTaskSensorException): ...


class ExternalDagFailedError(AirflowExternalTaskSensorException): ...


class ExternalDagNotFoundError(AirflowExternalTaskSensorException): ...


class ExternalTaskFailedError(AirflowExternalTaskSensorException): ...


class ExternalTaskGroupFailedError(AirflowExternalTaskSensorException): ...


class ExternalTaskGroupNotFoundError(AirflowExternalTaskSensorException): ...


class ExternalTaskNotFoundError(AirflowExternalTaskSensorException): ...
