"""The DAGs of history.sql, and one that Airflow has never had."""

import os
from datetime import datetime

from airflow import DAG, Dataset, sdk
from airflow.decorators import task

orders, stock = Dataset("s3://lake/orders"), Dataset("s3://lake/stock")
eager = {"start_date": datetime(2024, 5, 1), "catchup": True, "is_paused_upon_creation": False}


def mark(*words):
    with open(os.environ["SITE"] + "/marks", "a") as marks:
        marks.write(" ".join(map(str, words)) + "\n")


with DAG("sales", schedule="@daily", end_date=datetime(2024, 5, 4), max_active_runs=1, **eager):

    @task
    def regions(ds=None):
        mark("regions", ds)
        return {"kr": 3}

    @task(retries=1)
    def load(pair, ds=None, ti=None):
        mark("load", ds, pair, "try", ti.try_number)
        return pair[0] + " by baram"

    @task(depends_on_past=True, outlets=[orders])
    def report(loaded, ds=None, ti=None):
        mark("report", ds, list(loaded), *ti.xcom_pull("regions", key="kinds") or ())

    report(load.expand(pair=regions()))

with DAG("gated", schedule="@daily", end_date=datetime(2024, 5, 2), **eager):

    @task(depends_on_past=True)
    def step(ds=None):
        mark("step", ds)

    step()

with DAG("adhoc", schedule=None, **eager):

    @task
    def show(dag_run=None):
        mark("show", dag_run.run_id, dag_run.conf)

    show()

with DAG("digest", schedule=[orders, stock], **eager):

    @task
    def read(triggering_dataset_events=None):
        mark("read", [event.extra for event in triggering_dataset_events[stock.uri]])

    read()

with sdk.DAG("billing", schedule="@daily", **eager):
    task(mark, task_id="wait")("billing")

with DAG("newcomer", schedule="@once", **eager):
    task(mark)("newcomer")
