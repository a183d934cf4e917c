"""Plugins, cluster policies, notifiers, XCom backends, run_as_user, and the warnings about what is passed over."""

import os
import pwd
from pathlib import Path
from textwrap import dedent

import pytest
from standin import FIRST_LINE, in_dag


@pytest.fixture(autouse=True)
def airflow_2(binary):
    """`in_dag` mixes the imports of both dialects, which would add a warning."""
    binary.settings["airflow_version"] = "2"


@pytest.fixture
def plugin(binary):
    folder = binary.home / "plugins"
    folder.mkdir()
    binary.settings["paths"] = [str(binary.dags), str(folder)]
    binary.answers["dag.files"] = lambda args: sorted(map(str, Path(args["folder"]).glob("*.py")))

    def write(name, text):
        (folder / name).write_text("from airflow.plugins_manager import AirflowPlugin\n" + dedent(text).lstrip())

    return write


SHOUT = """
    print("loading Shout")
    def shout(text): return text.upper()
    class Shout(AirflowPlugin):
        name = "loud"
        macros = [shout]
"""


def test_a_plugins_macros_load_on_first_use_beside_a_broken_plugin(binary, plugin):
    plugin("broken.py", "import flask_that_is_missing")
    plugin("shouting.py", SHOUT)
    body = """
        @task
        def imported():
            from airflow.macros.loud import shout
            return shout("b")
        imported()
        task(lambda x: x, task_id="template")("{{ macros.loud.shout('a') }}")
        task(lambda x: x, task_id="plain")("{{ macros.ds_add(ds, 1) }}")
        task(lambda x: x, task_id="unknown")("{{ macros.other.f() }}")
    """
    binary.write(in_dag(body))
    assert (binary.run("template").value, binary.run("imported").value) == ("A", "B")
    plain = binary.run("plain")
    assert plain.value == "2024-05-02" and "loading Shout" not in plain.log
    unknown = binary.run("unknown")
    assert "other" in unknown.error and "broken.py: ModuleNotFoundError" in unknown.log


def test_installed_packages_bring_plugins_and_policies(binary):
    site = binary.home / "site-packages"
    (site / "team-1.dist-info").mkdir(parents=True)
    (site / "team-1.dist-info" / "METADATA").write_text("Name: team\nVersion: 1\n")
    (site / "team-1.dist-info" / "entry_points.txt").write_text(
        "[airflow.plugins]\nloud = team:Shout\n[airflow.policy]\nrules = team\n"
    )
    imports = "from airflow.plugins_manager import AirflowPlugin\nfrom airflow.policies import hookimpl\n"
    (site / "team.py").write_text(imports + dedent(SHOUT) + "@hookimpl\ndef task_policy(task): task.retries = 4\n")
    binary.env["PYTHONPATH"] = str(site)
    binary.write(in_dag("""task(lambda x: x, task_id="t")("{{ macros.loud.shout('a') }}{{ task.retries }}")"""))
    assert binary.run().value == "A4"


def test_what_a_plugin_offers_in_vain_is_named_without_importing_it(binary, plugin):
    plugin("bad.py", "class (")
    plugin("ui.py", "import flask\nclass Ui(AirflowPlugin):\n  name = 'ui'\n  menu_links = []\n  listeners = [flask]")
    outcome = binary.describe(in_dag("pass"))
    assert [(Path(w["file"]).name, w["line"], w["message"].partition(":")[0]) for w in outcome["warnings"]] == [
        ("bad.py", 2, "this plugin cannot load"),
        ("ui.py", 6, "Ui.listeners has no effect"),
    ]
    assert outcome["inputs"] == []


POLICIES = """
    from airflow.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation
    def dag_policy(dag):
        if "draft" in dag.tags:
            raise AirflowClusterPolicySkipDag("not here")
        dag.tags.append("checked")
    def task_policy(operator):
        if operator.owner == "nobody":
            raise AirflowClusterPolicyViolation(f"{operator.task_id} has no owner")
        operator.queue = "fast"
    def task_instance_mutation_hook(task_instance): ...
"""


def test_policies_change_what_is_described_and_what_runs(binary):
    settings = binary.write(POLICIES, "airflow_local_settings.py")
    outcome = binary.describe(in_dag("task(lambda x: x, task_id='t')('{{ task.queue }}')"))
    (dag,) = outcome["dags"]
    assert (dag["tags"], dag["tasks"][0]["queue"], binary.run().value) == (["checked"], "fast", "fast")
    assert outcome["inputs"] == [settings]
    of_queue, warning = outcome["warnings"]
    assert "'fast' runs on this machine" in of_queue["message"]
    assert (warning["file"], warning["line"]) == (settings, 10)
    assert "does not call task_instance_mutation_hook" in warning["message"]


def test_policies_may_be_a_package_that_appears_later(binary):
    draft = in_dag("pass", "tags=['draft']")
    assert binary.describe(draft)["dags"]
    binary.write(POLICIES, "airflow_local_settings/__init__.py")
    assert binary.describe(draft)["dags"] == []


def test_policies_skip_and_refuse(binary):
    binary.write(POLICIES, "airflow_local_settings.py")
    assert binary.describe(in_dag("pass", "tags=['draft']"))["dags"] == []
    error = binary.describe(in_dag("EmptyOperator(task_id='t', owner='nobody')"))["error"]
    assert error["message"] == "AirflowClusterPolicyViolation: t has no owner"


def test_a_notifier_is_a_callback_with_templates(binary):
    body = """
        from airflow.notifications.basenotifier import BaseNotifier
        class Tell(BaseNotifier):
            template_fields = ("text", "room")
            def __init__(self, text, room):
                self.text, self.room = text, room
            def notify(self, context):
                Variable.set(self.room, self.text)
        tell = Tell("{{ ti.task_id }} to {{ room }}: {{ exception }}", "ops")
        task(lambda: 1 / 0, task_id="t", on_failure_callback=tell)()
    """
    binary.write(in_dag(body))
    binary.run()
    assert binary.variables == {"ops": "t to ops: division by zero"}


BACKENDS = """
    import pickle
    from airflow.models import Variable
    from airflow.models.xcom import BaseXCom

    class Early(BaseXCom):
        @staticmethod
        def serialize_value(value):
            return pickle.dumps(value)
        @staticmethod
        def deserialize_value(result):
            return pickle.loads(result.value)

    class Elsewhere(BaseXCom):
        @staticmethod
        def serialize_value(value, *, key=None, task_id=None, **rest):
            Variable.set(f"{task_id}/{key}", str(value))
            return BaseXCom.serialize_value(f"{task_id}/{key}")
        @staticmethod
        def deserialize_value(result):
            return complex(Variable.get(BaseXCom.deserialize_value(result)))
        @staticmethod
        def purge(xcom, session):
            Variable.set(BaseXCom.deserialize_value(xcom), "purged")

    class Careless(BaseXCom):
        @staticmethod
        def serialize_value(value, **rest):
            return value
        @classmethod
        def set(cls, **everything): ...
"""


def use_backend(binary, name, dialect=2):
    binary.settings["airflow_version"] = str(dialect)
    binary.conf["core"] = {"xcom_backend": f"backends.{name}"}
    binary.write(BACKENDS, "backends.py")
    body = """
        task(lambda x: Variable.set("got", repr(x)), task_id="t")(task(lambda: 2j, task_id="up")())
        task(lambda ti=None: (ti.xcom_push("k", 1), ti.clear_xcom_data()) and None, task_id="clears")()
    """
    binary.write(in_dag(body))


@pytest.mark.parametrize(("backend", "dialect"), [("Early", 2), ("Elsewhere", 2), ("Elsewhere", 3)])
def test_a_backend_carries_what_json_cannot(binary, backend, dialect):
    use_backend(binary, backend, dialect)
    assert binary.run("up").value
    binary.run()
    assert binary.variables["got"] == "2j"


def test_with_a_backend_an_item_from_before_it_is_not_used(binary):
    use_backend(binary, "Early")
    binary.write(in_dag("task(lambda x: print('got', x), task_id='t').expand(x=task(lambda: ['new'], task_id='up')())"))
    binary.run("up")
    assert "got new" in binary.run(instance={"map_index": 0}, lengths={"up": 1}, item="old").log


def test_a_backend_purges_what_a_task_deletes(binary):
    use_backend(binary, "Elsewhere")
    binary.answers |= {"xcom.delete": lambda args: None, "xcom.get": lambda args: binary.xcoms}
    binary.run("clears")
    assert binary.variables == {"clears/k": "purged"}


@pytest.mark.parametrize(
    ("backend", "cause"),
    [("Careless", "must return JSON values or bytes"), ("Absent", "does not import"), ("Variable", "a subclass of")],
)
def test_a_bad_backend_fails_the_task(binary, backend, cause):
    use_backend(binary, backend)
    assert cause in binary.run("up").error


def test_a_backends_other_overrides_are_not_passed_over_in_silence(binary):
    use_backend(binary, "Careless")
    assert "does not call backends.Careless.set" in binary.run("up").log


def test_an_unknown_user_fails_the_task_for_good(binary):
    binary.conf["core"] = {"default_impersonation": "no-such-user"}
    binary.write(in_dag("task(os.getuid, task_id='t')()"))
    attempt = binary.run()
    assert "default_impersonation is 'no-such-user'" in attempt.error and attempt.result["no_retry"]


def test_only_root_switches_users(binary):
    binary.write(in_dag("task(lambda: [os.getuid(), os.environ['USER']], task_id='t', run_as_user='nobody')()"))
    attempt = binary.run()
    if os.geteuid() == 0:
        assert attempt.value == [pwd.getpwnam("nobody").pw_uid, "nobody"]
    else:
        assert "only root can switch users" in attempt.error


def test_uses_of_the_database_are_found_in_the_file_and_its_helpers(binary):
    helper = """
        from airflow import settings
        from airflow.models import DagModel
        from airflow.operators.subdag import SubDagOperator as Sub
        from airflow.utils.session import provide_session

        @provide_session
        def hands_on(model: DagModel, session=None):
            return queries(session=session)

        @provide_session
        def queries(session=None):
            return session.query(DagModel).all()

        def other(session):
            session.get("not Airflow's")
            return Sub(task_id="sub"), settings.Session()
    """
    helper = binary.write(helper, "helper.py")
    body = """
        import helper
        from airflow.utils.session import create_session
        def clean():
            with create_session() as db:
                db.commit()
    """
    warnings = binary.describe(in_dag(body))["warnings"]
    assert {(w["file"], w["line"], w["message"].split(": ")[1].split()[0]) for w in warnings} == {
        (str(binary.dags / "dag.py"), FIRST_LINE + 4, "Session"),
        (helper, 12, "Session"),
        (helper, 16, "SubDagOperator"),
    }


@pytest.mark.parametrize(("dialect", "count"), [(2, 1), (3, 0)])
def test_an_airflow_2_dag_among_airflow_3_imports_gets_a_warning(binary, dialect, count):
    binary.settings["airflow_version"] = "auto"
    warnings = binary.describe(in_dag("pass", dialect=dialect))["warnings"]
    assert ["also imports airflow.sdk" in warning["message"] for warning in warnings] == [True] * count


def test_a_load_that_registers_an_exit_function_is_not_shared(binary):
    binary.write(in_dag("import atexit; atexit.register(print)"))
    assert not binary.load().outcome["forkable"]


def warned(binary, body):
    return {w["line"] - FIRST_LINE: w["message"] for w in binary.describe(in_dag(body))["warnings"]}


def test_a_plugins_operators_get_a_warning(binary, plugin):
    plugin("old.py", "class Old(AirflowPlugin):\n    name = 'old'\n    operators = [object]")
    (message,) = warned(binary, "pass").values()
    assert message.startswith("Old.operators has no effect")


def test_imports_in_functions_are_tried_without_running_a_provider(binary):
    provider = binary.home / "installed" / "airflow" / "providers" / "here"
    provider.mkdir(parents=True)
    (provider / "__init__.py").write_text("raise RuntimeError('imported')")
    (provider / "hooks.py").touch()
    body = f"""
        def late():
            from airflow.providers.absent.hooks.thing import ThingHook
            from airflow.hooks.postgres_hook import PostgresHook
            from airflow.models import Variable, Varible
            import airflow.providers.here.gone
            from airflow.providers.here.hooks import Hook
            from airflow.utils import dates
            try:
                import airflow.jobs
            except ImportError:
                pass
        def elsewhere():
            import airflow.executors
        PythonVirtualenvOperator(task_id="v", python_callable=elsewhere)
        import airflow.providers
        airflow.providers.__path__.append({str(provider.parent)!r})
    """
    warnings = warned(binary, body)
    assert sorted(warnings) == [1, 2, 3, 4]
    assert "Install apache-airflow-providers-absent" in warnings[1]
    assert "Install apache-airflow-providers-postgres" in warnings[2]
    assert "'Varible'" in warnings[3]


def test_changing_a_state_gets_a_warning(binary):
    body = """
        def meddle(lamp, **context):
            context["dag_run"].get_task_instance("other").set_state("success")
            context["dag_run"].set_state("failed")
            context["dag"].clear()
            lamp.set_state("on"), context.clear()
    """
    assert sorted(warned(binary, body)) == [1, 2, 3]


def test_tasks_that_count_on_what_is_not_here_get_a_warning(binary):
    binary.env["PATH"] = str(binary.home)
    binary.write("true", "present.sh")
    body = """
        BashOperator(task_id="a", bash_command="missing.sh")
        BashOperator(task_id="b", bash_command="true", queue="gpu")
        BashOperator(task_id="c", bash_command="airflow dags list")
        BashOperator.partial(task_id="d", bash_command="mapped.sh").expand(cwd=["/"])
        BashOperator(task_id="e", bash_command="present.sh")
        BashOperator(task_id="f", bash_command="bash missing.sh ")
    """
    warnings = warned(binary, body)
    assert sorted(warnings) == [0, 1, 2, 3]
    assert "'missing.sh'" in warnings[0] and "'gpu'" in warnings[1] and "`airflow`" in warnings[2]


def test_a_template_files_syntax_error_is_named_with_its_place(binary):
    binary.write("echo {{ ds }}\necho ${#names[@]}\n", "count.sh")
    binary.write("{% include 'no.sql' ignore missing %}{% include 'outer.sh' %}{% include 'sql/in.sql' %}", "outer.sh")
    binary.write("select 1\nwhere day = '{{ ds }'\n", "sql/in.sql")
    binary.write("a\nb\n{% if x %}", "in_dict.sh")
    binary.write("{{ 3 | exit }}", "good.sh")
    binary.write("echo ${#names[@]}", "other.sh")
    body = """
        for name in "count", "outer":
            BashOperator(task_id=name, bash_command=f"{name}.sh")
        BashOperator(task_id="again", bash_command="count.sh", env={"SCRIPT": "in_dict.sh"})
        import os
        comments = {"comment_start_string": "<#"}
        with DAG("other", user_defined_filters={"exit": os._exit}, jinja_environment_kwargs=comments):
            BashOperator(task_id="a", bash_command="good.sh", env={"SCRIPT": "other.sh"})
    """
    outcome = binary.describe(in_dag(body))
    causes = [(w["file"], w["line"], w["message"].split(": ")[1].split(". ")[0]) for w in outcome["warnings"]]
    assert causes == [
        (f"{binary.dags}/count.sh", 2, "Missing end of comment tag"),
        (f"{binary.dags}/sql/in.sql", 2, "unexpected '}'"),
        (f"{binary.dags}/in_dict.sh", 3, "Unexpected end of template"),
    ]
    assert outcome["inputs"] == []


def test_a_syntax_error_in_a_template_in_the_code_is_blamed_on_its_task(binary):
    body = """
        BashOperator(task_id="a", bash_command="echo {{ ds }} {{ params.x }} ${#names[@]}")
        for n in range(3): BashOperator(task_id=f"b{n}", bash_command=f"head -{n}" + " {{.Names}}")
        BashOperator.partial(task_id="c", env={"DAY": "{{ ds }"}).expand(bash_command=["true"])
        BashOperator(task_id="d", bash_command="{% raw %}{{.Names}}{% endraw %} {{ ds | own }} {a,b}", doc_md="{{")
        from airflow.sdk import literal
        BashOperator(task_id="e", bash_command=literal("{{.Names}}"))
        BashOperator(task_id="f", bash_command="{{.Id}}").template_fields = ()
        with DAG("other", jinja_environment_kwargs={"comment_start_string": "<#"}):
            BashOperator(task_id="a", bash_command="echo ${#names[@]}")
    """
    causes = {line: message.split(": ")[1].split(". ")[0] for line, message in warned(binary, body).items()}
    assert causes == {0: "Missing end of comment tag", 1: "unexpected '.'", 2: "unexpected '}'"}
