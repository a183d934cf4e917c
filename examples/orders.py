"""An Airflow 3 DAG: TaskFlow, XComs, a validated param and a template.

baram run examples/orders.py --conf '{"minimum": 20}' --verbose
"""

from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Param, dag, task


@dag(schedule="@daily", start_date=datetime(2024, 1, 1), params={"minimum": Param(0, type="integer", minimum=0)})
def orders():
    @task
    def extract():
        return [{"region": "eu", "amount": 12}, {"region": "us", "amount": 30}, {"region": "eu", "amount": 25}]

    @task
    def total(rows, region, params=None):
        return sum(row["amount"] for row in rows if row["region"] == region and row["amount"] >= params["minimum"])

    rows = extract()
    totals = [total.override(task_id=f"total_{region}")(rows, region) for region in ("eu", "us")]
    totals >> BashOperator(
        task_id="report",
        bash_command="echo {{ ds }}: eu={{ ti.xcom_pull('total_eu') }} us={{ ti.xcom_pull('total_us') }}",
    )


orders()
