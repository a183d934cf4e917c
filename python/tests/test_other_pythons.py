"""Tasks that run in a virtual environment or another Python."""

import os
import zipfile

from standin import FIRST_LINE, in_dag


def test_an_external_python_gets_arguments_context_and_variables(binary):
    binary.variables["region"] = "eu"
    binary.env["OUTER"] = "outer"
    binary.write("WORD = 'shared'", "helper.py")
    body = """
        @task.external_python(
            python=sys.executable, string_args=["{{ ds }}", 7], templates_dict={"day": "{{ ds }}"}, env_vars={"A": "b"}
        )
        def t(number: NotImported, templates_dict=None, **context):
            import helper
            from airflow.models import Variable
            return {
                "given": [number, templates_dict["day"], virtualenv_string_args, os.environ["A"], os.environ["OUTER"]],
                "run": [context["dag_run"].conf, context["dag"].dag_id, context["task"].task_id, context["params"]],
                "dates": [str(context["logical_date"].add(days=1).date()), context["macros"].ds_add("2024-05-01", 2)],
                "imported": [helper.WORD, Variable.get("region")],
                "same_session": os.getsid(0) == os.getppid(),
                "has_ti": "ti" in context,
            }
        t(3)
    """
    binary.write("NotImported = int\n" + in_dag(body))
    assert binary.run(run={"conf": {"size": 1}}).value == {
        "given": [3, "2024-05-01", ["{{ ds }}", "7"], "b", "outer"],
        "run": [{"size": 1}, "d", "t", {"size": 1}],
        "dates": ["2024-05-02", "2024-05-03"],
        "imported": ["shared", "eu"],
        "same_session": True,
        "has_ti": False,
    }


def test_a_failure_shows_the_users_own_line(binary):
    body = """
        @task.external_python(
            python=sys.executable,
        )
        def t():
            raise ValueError("no rows")
        t()
    """
    path = binary.write(in_dag(body))
    attempt = binary.run()
    assert "ValueError: no rows" in attempt.error
    assert f'File "{path}", line {FIRST_LINE + 4}, in t\n    raise ValueError("no rows")' in attempt.log
    assert "callee.py" not in attempt.log


def test_exit_statuses_branches_and_a_bare_environment(binary):
    binary.env["OUTER"] = "outer"
    body = """
        def leave(status):
            sys.exit(status)
        for status in (0, 3, 4):
            task.external_python(sys.executable, task_id=f"exit_{status}", skip_on_exit_code=3)(leave)(status)
        ExternalPythonOperator(task_id="lost", python="python3", python_callable=leave)
        @task.branch_external_python(python=sys.executable, inherit_env=False)
        def t():
            return os.environ.get("OUTER", "bare")
        t() >> [EmptyOperator(task_id="outer"), EmptyOperator(task_id="bare")]
    """
    binary.write(in_dag(body))
    assert binary.run("exit_0").value is None
    assert binary.run("exit_3").result["state"] == "skipped"
    assert "status 4" in binary.run("exit_4").error
    assert "absolute path" in binary.run("lost").error
    assert binary.run().result["skip"] == ["outer"]


def test_an_isolated_virtualenv_needs_no_package_and_is_removed(binary):
    body = """
        @task.virtualenv(system_site_packages=False)
        def t(**context):
            from importlib.util import find_spec
            return [sys.prefix, find_spec("pendulum"), find_spec("airflow"), repr(context["logical_date"])]
        t()
    """
    binary.write(in_dag(body, dialect=3))
    prefix, *rest = binary.run().value
    assert rest == [None, None, "datetime.datetime(2024, 5, 1, 0, 0, tzinfo=datetime.timezone.utc)"]
    assert "venv" in prefix and not os.path.exists(prefix)


def test_requirements_are_installed_once_into_a_cached_virtualenv(binary, tmp_path):
    with zipfile.ZipFile(tmp_path / "greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'hello'")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    binary.write("# pinned\ngreeting=={{ 1.0 }}\n", "requirements.txt")
    body = f"""
        @task.virtualenv(
            requirements="requirements.txt",
            index_urls=[],
            pip_install_options=["--find-links", {str(tmp_path)!r}],
            venv_cache_path={str(tmp_path / "venvs")!r},
        )
        def t():
            import greeting, pendulum
            return greeting.WORD
        t()
    """
    binary.write(in_dag(body))
    first, second = binary.run(), binary.run()
    assert first.value == second.value == "hello"
    assert "Making a virtual" in first.log and "Making a virtual" not in second.log


def test_what_cannot_run_elsewhere_is_refused(binary):
    def refusal(arguments):
        body = f"def steps(): yield\ndef plain(): pass\nPythonVirtualenvOperator(task_id='t', {arguments})"
        return binary.describe(in_dag(body))["error"]["message"]

    assert "made with def" in refusal("python_callable=lambda: 1")
    assert "cannot yield" in refusal("python_callable=steps")
    assert "Choose from" in refusal("python_callable=plain, serializer='json'")


def test_a_missing_python_version_is_named(binary):
    binary.conf["standard"] = {"venv_install_method": "pip"}
    binary.write(in_dag("@task.virtualenv(python_version='3.99')\ndef t(): pass\nt()"))
    assert "no python3.99" in binary.run().error
