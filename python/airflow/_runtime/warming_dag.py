"""A DAG file for the warm interpreter to practise on.

Its top level makes no DAG: `run_as_user` imports the whole package, and the home may be inside the DAG folder.
"""

import pendulum

from airflow import DAG
from airflow.providers.standard.decorators import task
from airflow.providers.standard.operators.bash import BashOperator


def build() -> DAG:
    with DAG("rehearsal", schedule=None, start_date=pendulum.datetime(2024, 1, 1), auto_register=False) as dag:
        step = task(lambda value=None: value, task_id="step", execution_timeout=None)
        first = step()
        step(first) >> step() >> BashOperator(task_id="shell", bash_command="echo {{ ds }}", retries=1)
        step.override(task_id="mapped").expand(value=first)
    return dag
