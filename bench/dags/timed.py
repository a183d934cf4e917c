"""The DAGs of `make bench`. Each task adds the time to one file, so the figures need no help from the scheduler."""

import os
import time
from datetime import timedelta

from airflow import DAG
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def note_the_time():
    with open(os.environ["SITE"] + "/marks", "a") as marks:
        print(time.time(), file=marks)


def python_tasks(count):
    return [PythonOperator(task_id=f"t{n}", python_callable=note_the_time) for n in range(count)]


def bash_tasks(prefix, count):
    command = 'echo "$EPOCHREALTIME" >> "$SITE/marks"'
    return [BashOperator(task_id=f"{prefix}{n}", bash_command=command) for n in range(count)]


def python_chain():
    with DAG("python_chain", schedule=None) as dag:
        chain(*python_tasks(50))
    return dag


def python_fan():
    with DAG("python_fan", schedule=None) as dag:
        python_tasks(200)
    return dag


def bash_lines():
    with DAG("bash_lines", schedule=None) as dag:
        for line in range(20):
            chain(*bash_tasks(f"line{line}_", 10))
    return dag


def mapped():
    with DAG("mapped", schedule=None) as dag:
        numbers = PythonOperator(task_id="numbers", python_callable=lambda params: [[n] for n in range(params["size"])])
        PythonOperator.partial(task_id="each", python_callable=lambda n: note_the_time() or n).expand(
            op_args=numbers.output
        )
    return dag


def deferred():
    from airflow.sensors.time_delta import TimeDeltaSensor

    with DAG("deferred", schedule=None) as dag:
        days = PythonOperator(task_id="days", python_callable=lambda params: [timedelta(days=1)] * params["size"])
        TimeDeltaSensor.partial(task_id="nap", deferrable=True).expand(delta=days.output)
    return dag


# Only the DAG under test is built, since every task's process loads the whole file.
dag = globals()[os.environ.get("BENCH_DAG", "python_chain")]()
