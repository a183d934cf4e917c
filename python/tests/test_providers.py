"""Finding installed providers, and the names that they import. The integration tests run real ones."""

from importlib import import_module
from pathlib import Path

import pytest
from airflow import _aliases
from standin import in_dag

INFO = {
    "package-name": "apache-airflow-providers-http",
    "connection-types": [
        {"connection-type": "http", "hook-class-name": "airflow.providers.http.hooks.http.HttpHook"},
        {"connection-type": "unused", "hook-class-name": "no_such_library.Hook"},
    ],
    "task-decorators": [{"name": "shout", "class-name": "airflow.providers.http.decorators.shout_task"}],
    "config": {"http": {"options": {"patience": {"default": "7"}}}},
}

SITE = {
    "airflow/__init__.py": "raise SystemExit('the installed core was loaded')",
    "airflow/jobs.py": "",
    "airflow/providers/standard/__init__.py": "raise SystemExit('the installed standard provider was loaded')",
    "airflow/providers/standard/only_installed.py": "",
    "airflow/providers/postgres/__init__.py": "",
    "airflow/providers/http/info.py": f"def get(): return {INFO!r}",
    "airflow/providers/http/operators/http.py": "class HttpOperator: ...",
    "airflow/providers/http/hooks/http.py": """
        class HttpHook:
            conn_name_attr = "http_conn_id"
            def __init__(self, **arguments):
                self.arguments = arguments
        """,
    "airflow/providers/http/decorators.py": """
        from airflow.sdk import task
        def shout_task(function):
            return task(lambda: function().upper(), task_id=function.__name__)
        """,
    "providers-1.2.dist-info/METADATA": "Name: providers\nVersion: 1.2\n",
    "providers-1.2.dist-info/entry_points.txt": """
        [apache_airflow_provider]
        broken = no_such_provider:get
        http = airflow.providers.http.info:get
        standard = airflow.providers.standard.get_provider_info:get_provider_info
        """,
}


@pytest.fixture
def installed(binary):
    for name, text in SITE.items():
        binary.write(text, f"../site-packages/{name}")
    binary.env["PYTHONPATH"] = str(binary.home / "site-packages")
    binary.answers["connection.get"] = lambda args: {"conn_id": args["conn_id"], "conn_type": args["conn_id"][3:]}
    return binary


def evaluate(binary, expression, imports=""):
    binary.write(in_dag(f"{imports}\ntask(lambda: {expression}, task_id='t')()"))
    return binary.run()


def test_what_providers_import_is_there():
    lines = Path(__file__).with_name("provider_imports.txt").read_text().splitlines()[1:]
    modules = {import_module(module): names for module, *names in map(str.split, lines)}
    missing = [(module.__name__, name) for module in modules for name in modules[module] if not hasattr(module, name)]
    assert missing == []
    unbuilt = {name for names in _aliases.NOT_YET.values() for name in names.split()}
    assert unbuilt & {name for names in modules.values() for name in names} == {"HookLineageReader"}


def test_a_connection_gives_the_hook_of_its_type(installed):
    attempt = evaluate(
        installed, "BaseHook.get_hook('my_http', {'x': 1}).arguments", "from airflow.sdk import BaseHook"
    )
    assert attempt.value == {"http_conn_id": "my_http", "x": 1}
    assert "Leaving out the provider at no_such_provider" in attempt.log


def test_a_type_with_no_hook_names_the_likely_package(installed):
    assert "apache-airflow-providers-amazon" in evaluate(installed, "Connection.get('my_aws').get_hook()").error


def test_a_connection_can_be_awaited(installed):
    imports = "import asyncio; from airflow.sdk import BaseHook"
    assert evaluate(installed, "asyncio.run(BaseHook.aget_connection('my_ftp')).conn_type", imports).value == "ftp"


def test_a_provider_adds_a_task_decorator(installed):
    installed.write(in_dag("@task.shout\ndef t(): return 'hello'\nt()"))
    assert installed.run().value == "HELLO"


def test_a_provider_gives_its_settings_defaults(installed):
    assert evaluate(installed, "conf.getint('http', 'patience')", "from airflow.configuration import conf").value == 7


def test_a_plain_task_does_not_look_for_providers(installed):
    assert evaluate(installed, "'airflow.providers_manager' in sys.modules").value is False


def test_an_old_path_gives_the_providers_class_by_its_old_name(installed):
    imports = "from airflow.operators.http_operator import SimpleHttpOperator as Old"
    assert (
        evaluate(installed, "repr(Old)", imports).value
        == "<class 'airflow.providers.http.operators.http.HttpOperator'>"
    )


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("import airflow.providers.nosuch.hooks.x", "Install apache-airflow-providers-nosuch into"),
        ("import airflow.providers.cncf.no_such.operators", "Install apache-airflow-providers-cncf-no-such into"),
        ("import airflow.contrib.hooks.gcs_hook", "Install apache-airflow-providers-google into"),
        ("import airflow.hooks.mssql_hook", "Install apache-airflow-providers-microsoft-mssql into"),
        ("from airflow.hooks.http_hook import Nothing", "version of apache-airflow-providers-http does not have it"),
        ("import airflow.operators.postgres_operator", "no longer has it. Use SQLExecuteQueryOperator"),
        ("import airflow.jobs", "No module named 'airflow.jobs'"),
        ("import airflow.providers.standard.only_installed", "baram does not support this part of Airflow"),
    ],
)
def test_a_failed_import_says_what_to_do(installed, statement, advice):
    assert advice in installed.describe(statement)["error"]["message"]
