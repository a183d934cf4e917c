"""Constants that only providers use."""

from __future__ import annotations

from airflow._authoring.unset import ArgNotSet


class SetDuringExecution(ArgNotSet):
    """Stands for an argument that a decorated function returns when its task runs."""

    def __repr__(self) -> str:
        return "SET_DURING_EXECUTION"

    __reduce__ = __repr__


SET_DURING_EXECUTION = SetDuringExecution()

# The size in bytes above which operators of 2024 refuse to push a file as an XCom.
MAX_XCOM_SIZE = 49344

AIRFLOW_VAR_NAME_FORMAT_MAPPING = {
    f"AIRFLOW_CONTEXT_{name.upper()}": {
        "default": f"airflow.ctx.{name}",
        "env_var_format": f"AIRFLOW_CTX_{name.upper()}",
    }
    for name in (
        "dag_id",
        "task_id",
        "logical_date",
        "execution_date",
        "try_number",
        "dag_run_id",
        "dag_owner",
        "dag_email",
    )
}
