"""Templates, the context, and what a task can look up."""

from datetime import date, datetime, time

import pendulum
import pytest
from airflow._authoring.templating import FILTERS, SandboxedEnvironment, Templater
from airflow._execution.context import KNOWN_CONTEXT_KEYS
from standin import in_dag


def rendered(binary, value, arguments="", dialect=2, **fields):
    binary.write(in_dag(f"task(lambda value: value, task_id='t')({value})", arguments, dialect))
    return binary.run(**fields)


def evaluated(binary, expression, dialect=2, **fields):
    body = f"EmptyOperator(task_id='other')\ntask(lambda ti, dag_run, **context: {expression}, task_id='t')()"
    binary.write(in_dag(body, dialect=dialect))
    return binary.run(**fields)


@pytest.mark.parametrize(
    "text", ["", "a\n", "a\n\n", "a\r\nb\r", "{ # }", "a {# note #}b", "% if true\nx\n% endif", "é\x0b\x85"]
)
@pytest.mark.parametrize(
    "options", [{}, {"keep_trailing_newline": True}, {"newline_sequence": "\r\n"}, {"line_statement_prefix": "%"}]
)
def test_plain_text_comes_out_as_jinja_would_leave_it(text, options):
    env = SandboxedEnvironment(**options)
    assert Templater().render_template(text, {}, env) == env.from_string(text).render()


@pytest.mark.parametrize(
    "moment",
    [date(2024, 2, 9), datetime(1999, 12, 31, 4, 5, 6), pendulum.datetime(2024, 10, 1, 23), datetime.min, time(4, 5)],
)
def test_the_date_filters_write_what_strftime_would(moment):
    forms = {"ds": "%Y-%m-%d", "ds_nodash": "%Y%m%d", "ts_nodash": "%Y%m%dT%H%M%S"}
    assert {name: FILTERS[name](moment) for name in forms} == {name: moment.strftime(forms[name]) for name in forms}


def test_dates_of_a_scheduled_run(binary):
    names = [
        "ts",
        "data_interval_end | ds",
        "prev_ds",
        "next_ds_nodash",
        "yesterday_ds",
        "prev_start_date_success | ts",
    ]
    attempt = rendered(
        binary,
        ["{{ " + name + " }}" for name in names],
        previous_logical_date="2024-04-24T00:00:00Z",
        next_logical_date="2024-05-08T00:00:00Z",
        previous_success={"start_date": "2024-04-25T00:00:01.5Z"},
    )
    dates = ["2024-05-02", "2024-04-24", "20240508", "2024-04-30"]
    assert attempt.value == ["2024-05-01T00:00:00+00:00", *dates, "2024-04-25T00:00:01.500000+00:00"]


def test_a_manual_run_is_its_own_previous_and_next(binary):
    assert (
        rendered(binary, "'{{ prev_ds }} {{ next_ds }}'", run={"run_type": "manual"}).value == "2024-05-01 2024-05-01"
    )


def test_context_keys_of_each_dialect(binary):
    two, three = (set(evaluated(binary, "list(context)", dialect).value) for dialect in (2, 3))
    assert {"execution_date", "conf", "tomorrow_ds"} <= two - three
    assert KNOWN_CONTEXT_KEYS - two - three == {"ti", "dag_run", "exception", "reason", "try_number"}
    assert two | three <= KNOWN_CONTEXT_KEYS
    assert "ds" not in evaluated(binary, "list(context)", 3, run={"logical_date": None}).value


def test_template_errors(binary):
    assert "'nobody' is undefined" in rendered(binary, "'{{ nobody }}'").error
    assert "SecurityError" in rendered(binary, "'{{ ti.xcom_pull.__func__.name }}'").error
    assert "baram variables set absent" in rendered(binary, "'{{ var.value.absent }}'").error


def test_native_rendering_literals_and_user_macros(binary):
    arguments = (
        "render_template_as_native_obj=True, user_defined_macros={'n': 2}, user_defined_filters={'neg': lambda x: -x}"
    )
    assert rendered(binary, "['{{ [n | neg] }}', '12', literal('{{ n }}')]", arguments).value == [[-2], 12, "{{ n }}"]


def test_template_files(binary):
    binary.write("echo {{ ds }}\n", "../scripts/day.sh")
    body = "BashOperator(task_id='t', bash_command='day.sh')\nBashOperator(task_id='lost', bash_command='bash x.sh')"
    binary.write(in_dag(body, f"template_searchpath={str(binary.home / 'scripts')!r}"))
    assert binary.run().value == "2024-05-01"
    assert "end it with a space" in binary.run("lost").error


@pytest.mark.parametrize("line", ["echo {{ nobody }}", "echo {{ ds }"])
@pytest.mark.parametrize(
    "bind", ["(task_id='t', bash_command='a.sh')", ".partial(task_id='t', bash_command='a.sh').expand(cwd=['/'])"]
)
def test_an_error_in_a_template_file_names_its_line(binary, bind, line):
    binary.write(f"echo first\n{line}\n", "a.sh")
    binary.write(in_dag("BashOperator" + bind))
    attempt = binary.run(instance={"map_index": 0 if "expand" in bind else -1})
    problem = attempt.result["error"]
    assert (problem["file"], problem["line"]) == (str(binary.dags / "a.sh"), 2)
    assert line in attempt.log


def test_conf_overrides_params_and_only_schemas_are_sent_for_checking(binary):
    binary.answers["param.check"] = lambda args: "too big" if args["value"] > args["schema"]["maximum"] else None
    arguments = "params={'n': Param(1, maximum=5), 'plain': 'p'}"
    attempt = rendered(binary, "'{{ params.n }} {{ params.plain }}'", arguments, run={"conf": {"n": 4}})
    assert attempt.value == "4 p"
    assert [op for op, _ in attempt.calls] == ["param.check", "result"]
    assert "param 'n' is not valid: too big" in binary.run(run={"conf": {"n": 6}}).error


def test_variables_come_from_the_environment_first(binary):
    binary.env["AIRFLOW_VAR_REGION"] = "eu"
    binary.variables.update(region="us", limits='{"max": 5}')
    calls = "Variable.get('region'), Variable.get('limits', deserialize_json=True), Variable.get('x', default=None)"
    assert evaluated(binary, f"[{calls}, Variable.set('n', 1)]").value == ["eu", {"max": 5}, None, None]
    assert binary.variables["n"] == "1"


def test_connections(binary):
    binary.env["AIRFLOW_CONN_OUTER"] = "x://from-environment"
    binary.answers["connection.parse"] = lambda args: {"host": args["text"][4:]}
    binary.answers["connection.get"] = lambda args: {"db": {"port": 1, "extra": '{"a": "b"}'}}.get(args["conn_id"])
    template = "'{{ conn.outer.host }} {{ conn.db.extra_dejson.a }} {{ conn.db.login }} {{ conn.get(\"no\", 0) }}'"
    assert rendered(binary, template).value == "from-environment b None 0"
    assert "AirflowNotFoundException" in rendered(binary, "'{{ conn.no.host }}'").error


def test_other_instances_of_the_run(binary):
    states = {"other": "failed", "t": "running", "gone": None}
    binary.answers["run.instances"] = lambda _: [{"task_id": t, "map_index": -1, "state": s} for t, s in states.items()]
    listing = "{i.task_id: i.current_state() for i in dag_run.get_task_instances()}"
    assert evaluated(binary, listing).value == states
    assert evaluated(binary, "len(dag_run.get_task_instances(['failed', None]))").value == 2
    by_hand = "TaskInstance(ti.task.dag.get_task('other'), ti.execution_date)"
    assert evaluated(binary, f"[{by_hand}.state, {by_hand}.current_state()]").value == [None, "failed"]
    assert "other than the running one" in evaluated(binary, f"{by_hand}.xcom_push('k', 1)").error

    assert "ti.get_task_states" in evaluated(binary, listing, dialect=3).error
    run = {"run_type": "manual", "state": "running", "run_after": "2024-05-01T00:00:00Z"}
    binary.answers["run.find"] = lambda asked: [run | {"dag_id": asked["dag_ids"][0], "run_id": asked["run_ids"][0]}]
    asking = "ti.get_task_states('d', task_ids=['other'], run_ids=['r'])"
    assert evaluated(binary, asking, dialect=3).value == {"r": {"other": "failed"}}


def test_conf_reads_the_environment_at_the_time_of_the_call(monkeypatch):
    from airflow.configuration import conf
    from airflow.exceptions import AirflowConfigException

    assert conf.getint("team", "size", fallback=1) == 1
    with pytest.raises(AirflowConfigException, match="AIRFLOW__TEAM__SIZE"):
        conf.get("team", "size")
    monkeypatch.setenv("AIRFLOW__TEAM__SIZE", "7")
    assert (conf.getint("TEAM", "size"), conf.getsection("team")) == (7, {"size": "7"})


def test_a_missing_date_is_explained(binary):
    undated = {"dialect": 3, "run": {"logical_date": None}}
    assert "'ds' is undefined. This run has no logical date" in rendered(binary, "'{{ ds }}'", **undated).error
    assert "logical date" not in rendered(binary, "'{{ sd }}'", **undated).error


def test_what_a_task_can_ask_of_itself_and_its_dag(binary):
    binary.answers["dag.get"] = lambda _: {"is_paused": True}
    asked = "[dag_run.dag.get_is_paused(), ti.is_mapped, ti.task.priority_weight_total, str(ti.id)]"
    first, second = (evaluated(binary, asked, instance={"try_number": number}).value for number in (1, 2))
    assert first[:3] == [True, False, 1]
    assert first[3] != second[3]
