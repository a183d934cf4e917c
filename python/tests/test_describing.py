"""The definitions that the binary gets."""

import pytest
from standin import FIRST_LINE, in_dag

TIMETABLES = """
from dateutil.relativedelta import relativedelta
from airflow.timetables.trigger import *
"""
START = "start_date=pendulum.datetime(2024, 1, 1, tz='Asia/Seoul')"
SEOUL = {"timezone": "Asia/Seoul"}


def test_a_whole_definition(binary):
    body = """
        with TaskGroup("g", tooltip="first"):
            a = BashOperator(task_id="a", bash_command="", retries=2, on_retry_callback=print, params={"n": 2, "m": 0})
        a >> Label("then") >> EmptyOperator(task_id="b", trigger_rule="dummy", wait_for_downstream=True)
        """
    arguments = f"schedule='@daily', {START}, tags=['y', 'x'], params={{'n': Param(1, minimum=0), 'r': Param()}}"
    dag = binary.dag(in_dag(body, arguments))

    def source(offset):
        return {"file": str(binary.dags / "dag.py"), "line": FIRST_LINE + offset}

    usual = {
        "owner": "airflow",
        "start_date": "2023-12-31T15:00:00+00:00",
        "retry_delay": 300,
        "pool": "default_pool",
        "pool_slots": 1,
        "queue": "default",
        "priority_weight": 1,
        "weight_rule": "downstream",
        "ignore_first_depends_on_past": True,
    }
    assert dag.pop("tasks") == [
        {
            **usual,
            "task_id": "g.a",
            "operator": "BashOperator",
            "ui_color": "#f0ede4",
            "source": source(1),
            "group": "g",
            "downstream": ["b"],
            "edge_labels": {"b": "then"},
            "trigger_rule": "all_success",
            "retries": 2,
            "callbacks": {"retry": True},
            "params": [{"name": "n", "default": 2, "schema": {"minimum": 0}}, {"name": "m", "default": 0}],
        },
        {
            **usual,
            "task_id": "b",
            "operator": "EmptyOperator",
            "ui_color": "#e8f7e4",
            "source": source(2),
            "empty": True,
            "trigger_rule": "always",
            "retries": 0,
            "depends_on_past": True,
            "wait_for_downstream": True,
        },
    ]
    assert dag == {
        "dag_id": "d",
        "dialect": 2,
        "source": source(-1),
        "schedule": {"kind": "cron_interval", "cron": "@daily", **SEOUL},
        **SEOUL,
        "start_date": "2023-12-31T15:00:00+00:00",
        "catchup": True,
        "is_paused_upon_creation": True,
        "max_active_runs": 16,
        "max_active_tasks": 16,
        "max_consecutive_failed_dag_runs": 0,
        "fail_fast": False,
        "params": [{"name": "n", "default": 1, "schema": {"minimum": 0}}, {"name": "r"}],
        "tags": ["x", "y"],
        "groups": [{"group_id": "g", "label": "g", "tooltip": "first"}],
    }


def test_documentation_and_colours(binary):
    body = """
        from airflow.decorators import task

        @task
        def documented(n=0):
            "From its *docstring*."

        with TaskGroup("g", ui_color="teal"):
            documented().operator.ui_color = "#123456"
        documented.override(task_id="mapped").expand(n=[1])
        EmptyOperator(task_id="plain", doc_yaml="a: 1")
        """
    dag = binary.dag(in_dag(body))
    assert [(task["doc_md"], task["ui_color"]) for task in dag["tasks"]] == [
        ("From its *docstring*.", "#123456"),
        ("From its *docstring*.", "#ffefeb"),
        ("~~~~~~~~\na: 1\n~~~~~~~~", "#e8f7e4"),
    ]
    assert dag["groups"][0]["ui_color"] == "teal"


def test_schedules(binary):
    no_interval = {"interval": {"seconds": 0}}
    for dialect, argument, expected in [
        (2, "", {"kind": "delta_interval", "every": {"seconds": 86400}, **SEOUL}),
        (3, "", {"kind": "none"}),
        (2, "schedule_interval='@once'", {"kind": "once"}),
        (3, "schedule='@continuous', max_active_runs=1", {"kind": "continuous"}),
        (3, "schedule='0 1 * * *'", {"kind": "cron_trigger", "cron": "0 1 * * *", **SEOUL, **no_interval}),
        (
            3,
            "schedule=timedelta(hours=1)",
            {"kind": "delta_trigger", "every": {"seconds": 3600}, **SEOUL, **no_interval},
        ),
        (
            2,
            "schedule=relativedelta(years=1, months=1, weeks=1, hours=1)",
            {"kind": "delta_interval", "every": {"months": 13, "days": 7, "seconds": 3600}, **SEOUL},
        ),
        (
            2,
            "timetable=CronTriggerTimetable('@hourly', timezone='UTC', run_immediately=timedelta(minutes=1))",
            {"kind": "cron_trigger", "cron": "@hourly", "timezone": "UTC", "run_immediately": {"within": 60}}
            | no_interval,
        ),
    ]:
        assert binary.dag(TIMETABLES + in_dag("pass", f"{START}, {argument}", dialect))["schedule"] == expected


def test_time_zones(binary):
    binary.conf["core"] = {"default_timezone": "Europe/Paris"}
    for zone, name, start in [
        ("None", "Europe/Paris", "11:00"),
        ("timezone.utc", "UTC", "12:00"),
        ("timezone(timedelta(hours=-3, minutes=-30), 'NST')", "-03:30", "15:30"),
        ("__import__('zoneinfo').ZoneInfo('Asia/Tokyo')", "Asia/Tokyo", "03:00"),
    ]:
        dag = binary.dag(in_dag("pass", f"start_date=datetime(2024, 1, 1, 12, tzinfo={zone})"))
        assert (dag["timezone"], dag["start_date"]) == (name, f"2024-01-01T{start}:00+00:00")


def test_the_teams_settings_override_the_dialects_defaults(binary):
    binary.conf.update(
        core={"dag_concurrency": "3", "default_task_retries": "1", "default_task_execution_timeout": "60"},
        scheduler={"catchup_by_default": "True", "create_cron_data_intervals": "True"},
        operators={"default_owner": "data", "allow_illegal_arguments": "True"},
    )
    binary.env.update(AIRFLOW__CORE__DEFAULT_TASK_RETRIES="4", AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="false")
    dag = binary.dag(in_dag("EmptyOperator(task_id='t', stray=1)", f"schedule='@daily', {START}", dialect=3))
    assert (dag["catchup"], dag["max_active_tasks"], dag["is_paused_upon_creation"]) == (True, 3, False)
    assert dag["schedule"]["kind"] == "cron_interval"
    (task,) = dag["tasks"]
    assert (task["retries"], task["execution_timeout"], task["owner"]) == (4, 60, "data")


def test_a_bad_setting_is_named(binary):
    binary.conf["core"] = {"default_task_retries": "many"}
    message = binary.describe(in_dag("EmptyOperator(task_id='t')"))["error"]["message"]
    assert "[core] default_task_retries must be a whole number, not 'many'" in message


def test_airflow_version_forces_the_dialect(binary):
    binary.settings["airflow_version"] = "3"
    dag = binary.dag(in_dag("pass", dialect=2))
    assert (dag["dialect"], dag["catchup"]) == (3, False)


@pytest.mark.parametrize(("version", "count"), [("auto", 1), ("2", 0)])
def test_a_library_that_chooses_the_dialect_is_reported(binary, version, count):
    binary.write("from airflow.sdk import DAG\ndef make(): return DAG('d')", "../site-packages/factory.py")
    binary.env["PYTHONPATH"] = str(binary.home / "site-packages")
    binary.settings["airflow_version"] = version
    outcome = binary.describe("import factory\ndag = factory.make()")
    assert outcome["dags"][0]["source"]["line"] == 2
    assert ["factory.py" in warning["message"] for warning in outcome["warnings"]] == [True] * count


def test_each_ignored_argument_gets_one_warning(binary):
    binary.settings["airflow_version"] = "2"
    body = """
        EmptyOperator(task_id="quiet", sla=timedelta(1), email="ops@example.com")
        EmptyOperator(task_id="a", executor="LocalExecutor", resources={"cpus": 1})
        EmptyOperator(task_id="b", executor="LocalExecutor")
        """
    warnings = binary.describe(in_dag(body))["warnings"]
    assert [(warning["line"], warning["message"].split()[4]) for warning in warnings] == [
        (FIRST_LINE + 1, "executor"),
        (FIRST_LINE + 1, "resources"),
    ]


def test_an_empty_task_with_a_callback_needs_a_process(binary):
    assert "empty" not in binary.tasks(in_dag("EmptyOperator(task_id='t', on_success_callback=print)"))["t"]


def test_a_subclass_is_placed_where_it_is_used(binary):
    body = """
        class Mine(BaseOperator):
            def __init__(self, **kwargs):
                super().__init__(**kwargs)
        Mine(task_id="t")
        """
    assert binary.tasks(in_dag(body))["t"]["source"]["line"] == FIRST_LINE + 3


def test_an_operator_may_have_a_source_of_its_own(binary):
    body = """
        class Copy(BaseOperator):
            def __init__(self, source, **kwargs):
                super().__init__(**kwargs)
                self._source = source
            def execute(self, context):
                return self._source
        Copy(task_id="t", source="s3://raw")
        """
    assert binary.tasks(in_dag(body))["t"]["source"]["line"] == FIRST_LINE + 6
    assert binary.run().value == "s3://raw"


def test_params_that_are_not_json_are_written_without_addresses(binary):
    dag = binary.dag(in_dag("pass", "params={'a': object(), 'b': {'y', 'x'}, 'c': None, 'd': float('nan')}"))
    assert [param["default"] for param in dag["params"]] == ["<object>", ["x", "y"], None, "nan"]


@pytest.mark.parametrize(
    ("body", "arguments", "offset", "message"),
    [
        ("pass", "schedule='@daily'", -1, "has no start_date"),
        ("pass", f"schedule='@continuous', {START}", -1, "needs max_active_runs=1"),
        ("EmptyOperator(task_id='t', trigger_rule='all_done')", "fail_stop=True", 0, "cannot have the trigger rule"),
        ("t = EmptyOperator(task_id='t')\nt.retries = 'many'", "", 0, "task 't': retries must be a whole number"),
    ],
)
def test_faults_found_after_the_load_have_a_line(binary, body, arguments, offset, message):
    error = binary.describe(in_dag(body, arguments))["error"]
    assert error["line"] == FIRST_LINE + offset
    assert message in error["message"]
