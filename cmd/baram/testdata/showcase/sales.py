"""
## Daily sales

Loads the day's orders into the warehouse, and refreshes the revenue reports.

| Source | Owner | Lands by |
|---|---|---|
| `shop.orders` | checkout | 01:00 UTC |
| `payments.charges` | payments | 01:30 UTC |

If **load_orders** fails, later days wait for it: mend the cause, then clear it.
"""

import logging

from airflow import DAG, Dataset
from airflow.decorators import task
from airflow.models import BaseOperatorLink
from airflow.models.param import Param
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup
from calendar_days import age, days_ago

log = logging.getLogger(__name__)


class DashboardLink(BaseOperatorLink):
    name = "Dashboard"

    def get_link(self, operator, *, ti_key):
        return "https://bi.example.com/revenue"


class RefreshDashboard(BashOperator):
    operator_extra_links = (DashboardLink(),)


with DAG(
    "daily_sales",
    description="Orders and payments into the warehouse",
    schedule="@daily",
    start_date=days_ago(36),
    catchup=True,
    doc_md=__doc__,
    tags=["finance", "warehouse"],
    default_args={"owner": "analytics"},
    params={
        "regions": Param(["eu", "us", "apac"], type="array", title="Regions"),
        "mode": Param("incremental", enum=["incremental", "full"], description="A full load replaces the day's rows."),
        "batch_size": Param(5000, type="integer", minimum=100, maximum=100_000, title="Batch size"),
        "dry_run": Param(False, type="boolean", description="Check the data, and write nothing."),
    },
):
    with TaskGroup("extract", tooltip="Copies from the source systems") as extract:
        for table in ("orders", "customers", "products"):
            BashOperator(task_id=table, bash_command="echo copying {{ params.batch_size }} rows at a time for {{ ds }}")

        @task(retries=2, retry_delay=0)
        def payments(ds=None, ti=None):
            if age(ds) % 9 == 4 and ti.try_number == 1:
                raise ConnectionError("payments.example.com reset the connection")
            return {"charges": 18_204, "refunds": 311}

        payments()

    @task
    def list_regions(params=None):
        return params["regions"]

    @task(map_index_template="{{ task.op_kwargs.region }}")
    def validate(region, ds=None):
        if region == "apac" and age(ds) in (12, 27):
            raise ValueError("14 orders have no currency")
        return region

    with TaskGroup("warehouse") as warehouse:

        @task(depends_on_past=True, trigger_rule="all_done", pool="warehouse", doc_md="Merges on `order_id`.")
        def load_orders(ds=None):
            for batch in range(1, 25):
                log.info("merged batch %d of 40 into fact_orders", batch)
            log.warning("batch 25 has waited 30 s for a lock on fact_orders")
            if age(ds) == 4:
                raise TimeoutError("could not lock fact_orders: it is held by a VACUUM FULL")
            return 182_040

        load_orders() >> [
            BashOperator(task_id=model, bash_command=f"echo dbt run --select {model}", pool="warehouse")
            for model in ("revenue", "cohorts", "refunds")
        ]

    @task.branch
    def is_monday(logical_date=None):
        return "weekly_report" if logical_date.weekday() == 0 else "no_report"

    branch = is_monday()
    done = EmptyOperator(task_id="publish", trigger_rule="none_failed", outlets=[Dataset("s3://lake/sales/revenue")])
    regions = list_regions()
    extract >> regions
    validate.expand(region=regions) >> warehouse >> branch
    branch >> Label("Mondays") >> BashOperator(task_id="weekly_report", bash_command="echo sent") >> done
    branch >> Label("other days") >> EmptyOperator(task_id="no_report") >> done
    done >> RefreshDashboard(task_id="refresh_dashboard", bash_command="echo refreshed")
