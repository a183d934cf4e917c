"""Writes to the file argv[1] what the installed Airflow finds in its examples."""

import json
import sys
from pathlib import Path

import airflow
from airflow.models.dagbag import DagBag


def describe(folder):
    bag = DagBag(folder, include_examples=False)
    dags = {
        dag.dag_id: {
            "file": dag.fileloc,
            "tasks": dag.task_ids,
            "edges": [[task.task_id, below] for task in dag.tasks for below in task.downstream_task_ids],
        }
        for dag in bag.dags.values()
    }
    return {"path": str(folder), "dags": dags}


installed = Path(airflow.__file__).parent
folders = {"core": "example_dags", "standard": "providers/standard/example_dags"}
Path(sys.argv[1]).write_text(json.dumps({name: describe(installed / folder) for name, folder in folders.items()}))
