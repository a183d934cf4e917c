"""The built-in operators."""

import os

import pytest
from standin import in_dag


def shell(binary, arguments):
    binary.write(in_dag(f"BashOperator(task_id='t', {arguments})"))
    return binary.run()


def test_bash_returns_its_last_line(binary):
    for command, last_line in [
        ("echo one; echo 'two  ' >&2", "two"),
        ("echo one; echo", ""),
        ("true", ""),
        (r"printf '\xff'", r"\xff"),
        ("echo start; printf %0200000d 0", "0" * 200_000),
        (f"#{'x' * 200_000}\necho long", "long"),
    ]:
        assert shell(binary, f"bash_command={command!r}").value == last_line


def test_bash_exit_statuses(binary):
    assert shell(binary, "bash_command='exit 99'").result["state"] == "skipped"
    assert shell(binary, "bash_command='exit 0', skip_on_exit_code=0").result["state"] == "skipped"
    assert "status 99" in shell(binary, "bash_command='exit 99', skip_on_exit_code=None").error
    assert "signal 9" in shell(binary, "bash_command='kill -9 $$'").error


def test_bash_environment(binary):
    binary.env["OUTER"] = "outer"
    arguments = "bash_command='echo $OUTER,$DAY,$AIRFLOW_CTX_TASK_ID', env={'DAY': '{{ ds }}'}"
    assert shell(binary, arguments).value == ",2024-05-01,t"
    assert shell(binary, arguments + ", append_env=True").value == "outer,2024-05-01,t"
    assert "env['N'] must be a string" in shell(binary, "bash_command='true', env={'N': 1}").error


def test_bash_works_in_a_folder_that_is_then_removed(binary):
    folder = shell(binary, "bash_command='touch litter; pwd'").value
    assert os.path.isabs(folder)
    assert not os.path.exists(folder)
    assert "cwd must be a folder" in shell(binary, f"bash_command='true', cwd={folder!r}").error


def test_a_python_callable_gets_what_it_names(binary):
    body = """
        def show(first, ds, templates_dict, extra, unused="kept"):
            return [first, ds, templates_dict, extra, unused]
        PythonOperator(
            task_id="t", python_callable=show, op_args=[1], op_kwargs={"extra": 2, "unwanted": 3},
            templates_dict={"day": "{{ ds_nodash }}"}, provide_context=True,
        )
        @task
        async def later(): return "awaited"
        later()
        """
    binary.write(in_dag(body))
    assert binary.run().value == [1, "2024-05-01", {"day": "20240501"}, 2, "kept"]
    assert binary.run("later").value == "awaited"


BRANCHES = """
a, b, join, last = (EmptyOperator(task_id=name) for name in ("a", "b", "join", "last"))
with TaskGroup("g") as g:
    EmptyOperator(task_id="x")
t >> [a, b, join, g]
a >> join >> last
"""


@pytest.mark.parametrize(
    ("choice", "skipped"),
    [("a", ["b", "g.x"]), (["b", "g"], ["a", "join"]), (None, ["a", "b", "g.x", "join"])],
)
def test_a_branch_skips_children_that_its_choice_does_not_lead_to(binary, choice, skipped):
    binary.write(in_dag(f"t = task.branch(lambda: {choice!r}, task_id='t')()" + BRANCHES))
    attempt = binary.run()
    assert (attempt.result["skip"], attempt.value) == (skipped, choice)
    assert attempt.result["xcoms"]["skipmixin_key"] == {"followed": sorted({"a", "b", "g.x", "join"} - set(skipped))}


def test_in_airflow_3_a_branch_that_skips_returns_nothing(binary):
    binary.write(in_dag("t = BranchPythonOperator(task_id='t', python_callable=lambda: 'a')" + BRANCHES, dialect=3))
    attempt = binary.run()
    assert (attempt.result["skip"], attempt.value) == (["b", "g.x"], None)


@pytest.mark.parametrize(("choice", "message"), [("nobody", "has no such task"), (5, "must return a task id")])
def test_a_bad_choice_fails_the_branch(binary, choice, message):
    binary.write(in_dag(f"t = task.branch(lambda: {choice!r}, task_id='t')()" + BRANCHES))
    assert message in binary.run().error


@pytest.mark.parametrize(("value", "deep", "count"), [(0, True, 5), (0, False, 4), (1, True, 0)])
def test_short_circuit(binary, value, deep, count):
    gate = f"t = task.short_circuit(lambda: {value}, task_id='t', ignore_downstream_trigger_rules={deep})()"
    binary.write(in_dag(gate + BRANCHES))
    assert len(binary.run().result["skip"]) == count


def test_latest_only(binary):
    body = "from airflow.operators.latest_only import *\nLatestOnlyOperator(task_id='t') >> EmptyOperator(task_id='a')"
    binary.write(in_dag(body))
    for run_type, next_year, skipped in [("scheduled", 2025, ["a"]), ("scheduled", 2999, []), ("manual", 2025, [])]:
        end = f"{next_year}-01-01T00:00:00Z"
        following = {"run_after": end, "data_interval_start": "2024-05-02T00:00:00Z", "data_interval_end": end}
        binary.answers["schedule.after"] = lambda _, following=following: following
        assert binary.run(run={"run_type": run_type}).result["skip"] == skipped
