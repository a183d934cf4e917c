"""Import paths, and what is refused."""

import importlib
import subprocess
import sys

import airflow
import pytest
from airflow import _aliases, _finder
from airflow.exceptions import NotSupportedError
from standin import PACKAGE_ROOT, in_dag


def test_importing_airflow_loads_no_library():
    script = "import sys, airflow; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE_ROOT, text=True).split()
    assert "airflow" in loaded
    assert not {"jinja2", "pendulum", "logging"} & set(loaded)


def test_every_name_has_exactly_one_home():
    tables = (_aliases.HOMES, _aliases.NOT_YET, _aliases.REFUSED)
    homed = [name for table in tables for names in table.values() for name in names.split()] + [*_aliases.WHOLE_MODULES]
    exported = {ours for names in _finder.MODULES.values() for ours in names.values()}
    assert sorted(homed) == sorted(exported)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("BashOperator", "operators.bash_operator operators.bash providers.standard.operators.bash"),
        ("BaseOperator", "models models.baseoperator sdk sdk.bases.operator"),
        ("BaseHook", "hooks.base_hook hooks.base sdk"),
        ("AirflowSkipException", "exceptions sdk.exceptions"),
        ("utcnow", "utils.timezone sdk.timezone"),
        ("task_group", "decorators.task_group decorators sdk"),
    ],
)
def test_paths_of_all_versions_give_one_object(name, paths):
    assert len({getattr(importlib.import_module(f"airflow.{path}"), name) for path in paths.split()}) == 1


def test_submodules_are_reachable_as_attributes():
    assert airflow.operators.python_operator.PythonOperator.__name__ == "PythonOperator"
    assert airflow.utils.dates.days_ago(1).hour == 0
    assert not hasattr(airflow.models, "nothing")


def test_the_two_dag_classes_differ_and_accept_each_other():
    assert airflow.DAG is not airflow.sdk.DAG
    assert isinstance(airflow.DAG("a"), airflow.sdk.DAG)
    assert isinstance(airflow.sdk.DAG("a"), airflow.DAG)
    assert not isinstance("a", airflow.sdk.DAG)


def test_a_session_fails_only_when_used():
    from airflow.utils.session import provide_session

    @provide_session
    def look(use, session=None):
        return session.query("anything") if use else "unused"

    assert look(False) == "unused"
    with pytest.raises(NotSupportedError, match="needs Airflow's database"):
        look(True)


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ("from airflow.lineage.hook import *\nclass Mine(HookLineageReader): ...\nMine()", "collecting lineage"),
        ("import airflow.executors", "this part of Airflow"),
    ],
)
def test_missing_features_are_refused_by_name(binary, body, feature):
    assert f"baram does not support {feature}" in binary.describe(in_dag(body))["error"]["message"]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("import no_such_library", f"Install its package into {sys.executable}"),
        ("from airflow.operators.my import MyOp", "from the plugin's own module"),
        ("from airflow.hooks import MyHook", "from the plugin's own module"),
        ("from airflow.utils.db import initdb, resetdb\nresetdb()", "resetdb is not needed"),
        ("from airflow.api.client.local_client import Client\nClient(None, None)", "TriggerDagRunOperator"),
        ("dag.clear()", "Start a new run"),
        ("TaskInstance(EmptyOperator(task_id='t'), datetime(2024, 1, 1))", "dag.test()"),
    ],
)
def test_an_error_names_the_fix(binary, body, advice):
    assert advice in binary.describe(in_dag(body))["error"]["message"]
