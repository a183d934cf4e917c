"""Three checks of a host at once, and one summary whatever comes of them."""

import base64
import os

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.providers.ssh.hooks.ssh import SSHHook
from airflow.providers.ssh.operators.ssh import SSHOperator

hook = SSHHook(ssh_conn_id="box")


def summarise(dag_run, ti):
    states = {i.task_id: i.state for i in dag_run.get_task_instances() if i.task_id != ti.task_id}
    zone = base64.b64decode(ti.xcom_pull(task_ids="zone")).decode().strip()
    with open(os.environ["SITE"] + "/marks", "a") as marks:
        print(zone, *(f"{task}={state}" for task, state in sorted(states.items())), file=marks)


with DAG("checks", schedule=None, params={"zone": "eu-west"}):
    [
        SSHOperator(task_id="disk", ssh_hook=hook, command="df -h /"),
        SSHOperator(task_id="zone", ssh_hook=hook, command="echo $ZONE", environment={"ZONE": "{{ params.zone }}"}),
        SSHOperator(task_id="file", ssh_hook=hook, command="test -e /no/such/file"),
    ] >> PythonOperator(task_id="notify", python_callable=summarise, trigger_rule="all_done")
