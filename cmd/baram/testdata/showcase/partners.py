from datetime import timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.sensors.python import PythonSensor
from calendar_days import age, days_ago

with DAG(
    "partner_feed",
    description="Waits for the partner's file, and loads it",
    schedule="@daily",
    start_date=days_ago(12),
    catchup=True,
    tags=["partners"],
    default_args={"owner": "integrations"},
):
    (
        PythonSensor(
            task_id="wait_for_file", python_callable=lambda ds: age(ds) > 1, mode="reschedule", poke_interval=600
        )
        >> BashOperator(task_id="load", bash_command="echo loaded", sla=timedelta(minutes=1))
        >> BashOperator(task_id="acknowledge", bash_command="echo done")
    )

with DAG("search_reindex", schedule=None, tags=["platform"], default_args={"owner": "search"}):
    BashOperator(task_id="reindex", bash_command="for i in $(seq 86400); do echo indexed shard $i; sleep 1; done")

with DAG(
    "legacy_export",
    schedule="@weekly",
    start_date=days_ago(60),
    catchup=False,
    is_paused_upon_creation=True,
    tags=["partners"],
):
    BashOperator(task_id="export", bash_command="echo exported")

for source, schedule in {"crm": "@daily", "ads": "30 2 * * *", "support": "0 5 * * 1-5"}.items():
    with DAG(
        f"ingest_{source}",
        schedule=schedule,
        start_date=days_ago(10),
        catchup=True,
        tags=["ingest"],
        default_args={"owner": "analytics"},
    ) as dag:
        BashOperator(task_id="copy", bash_command="echo copied")
    globals()[dag.dag_id] = dag
