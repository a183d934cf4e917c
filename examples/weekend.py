"""An Airflow 2 DAG: a branch, a join and a retry, over a week of runs.

baram run examples/weekend.py --from 2024-05-01 --to 2024-05-07
"""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator


def choose(logical_date):
    return "full_load" if logical_date.weekday() >= 5 else "incremental_load"


with DAG("weekend", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=False):
    branch = BranchPythonOperator(task_id="choose", python_callable=choose)
    incremental = BashOperator(task_id="incremental_load", bash_command="echo rows since {{ data_interval_start }}")
    full = BashOperator(
        task_id="full_load",
        bash_command="echo all rows; test {{ ti.try_number }} -gt 1",  # fails the first time
        retries=1,
        retry_delay=timedelta(milliseconds=200),
    )
    branch >> [incremental, full] >> EmptyOperator(task_id="done", trigger_rule="none_failed_min_one_success")
