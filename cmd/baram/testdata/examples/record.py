"""Records the states that Airflow's scheduler gives its example DAGs. README.md says how to run it."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

HERE = Path(__file__).resolve().parent
INSTALLED = Path(sysconfig.get_path("purelib"), "airflow")
FOLDERS = {"core": "example_dags", "standard": "providers/standard/example_dags"}
# A Wednesday: one example sleeps for an hour at weekends.
FIRST_DATE = datetime(2025, 1, 8, tzinfo=timezone.utc)
NEED_A_SERVICE = json.loads((HERE / "services.json").read_text())
CONFS = {"example_params_ui_tutorial": {"required_field": "Some text for it"}}


def configure(name, home):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ.update(
        AIRFLOW_HOME=home,
        PYTHONPATH=str(HERE / "site"),
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        AIRFLOW_CONN_FS_DEFAULT='{"conn_type": "fs"}',
        # Only load_examples registers the plugins that the core's examples need.
        AIRFLOW__CORE__LOAD_EXAMPLES=str(name == "core"),
        AIRFLOW__CORE__DAGS_FOLDER=f"{home}/dags" if name == "core" else str(INSTALLED / FOLDERS[name]),
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
        AIRFLOW__CORE__PARALLELISM="5",
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL=f"http://127.0.0.1:{port}/execution/",
        AIRFLOW__API__HOST="127.0.0.1",
        AIRFLOW__API__PORT=str(port),
        AIRFLOW__API_AUTH__JWT_SECRET=secrets.token_hex(32),
        AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE="False",
    )
    return port


@contextmanager
def service(*args):
    process = subprocess.Popen(["airflow", *args], start_new_session=True)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_all(dates):
    """Triggers one run of each DAG, and returns their states when all have ended."""
    from airflow.api.common.trigger_dag import trigger_dag
    from airflow.models import DagRun
    from airflow.utils.session import create_session
    from airflow.utils.types import DagRunTriggeredByType

    for dag_id, date in dates.items():
        conf = CONFS.get(dag_id)
        trigger_dag(dag_id, run_id="recorded", logical_date=date, conf=conf, triggered_by=DagRunTriggeredByType.CLI)
    while True:
        with create_session() as session:
            runs = session.query(DagRun).filter(DagRun.run_id == "recorded", DagRun.dag_id.in_(dates)).all()
            unfinished = [run.dag_id for run in runs if not run.end_date]
            if not unfinished:
                return {run.dag_id: states_of(run) for run in runs}
        print("Waiting for", *unfinished, file=sys.stderr)
        time.sleep(5)


def states_of(run):
    return {
        "logical_date": f"{run.logical_date:%FT%TZ}",
        "conf": run.conf,
        "started": f"{run.start_date:%FT%TZ}",
        "state": run.state,
        "tasks": {
            ti.task_id + (f"[{ti.map_index}]" if ti.map_index >= 0 else ""): ti.state for ti in run.task_instances
        },
    }


def record(name, port):
    subprocess.run(["airflow", "db", "migrate"], check=True)
    subprocess.run(["airflow", "dags", "reserialize"], check=True)
    from airflow.models.serialized_dag import SerializedDagModel

    dags = {key: dag for key, dag in SerializedDagModel.read_all_dags().items() if key not in NEED_A_SERVICE}
    # Each run is to be as if alone. So no two share a date, and those that emit asset events go last.
    dates = {dag_id: FIRST_DATE + timedelta(minutes=n) for n, dag_id in enumerate(sorted(dags))}
    emitters = {dag_id for dag_id, dag in dags.items() if any(task.outlets for task in dag.tasks)}
    with ExitStack() as services:
        server = services.enter_context(service("api-server", "--apps", "execution"))
        while not is_listening(port):
            if server.poll() is not None:
                sys.exit("Airflow's API server did not start.")
            time.sleep(1)
        services.enter_context(service("scheduler", "--skip-serve-logs"))
        services.enter_context(service("triggerer", "--skip-serve-logs"))
        states = run_all({dag_id: date for dag_id, date in dates.items() if dag_id not in emitters})
        states |= run_all({dag_id: dates[dag_id] for dag_id in emitters})
    (HERE / f"{name}.json").write_text(json.dumps(states, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        record(sys.argv[1], configure(sys.argv[1], home))
