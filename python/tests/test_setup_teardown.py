"""Setups and teardowns: the edges that they draw, and what the binary is told."""

import pytest
from airflow import DAG, sdk
from airflow.decorators import setup, task, task_group, teardown
from airflow.decorators.setup_teardown import context_wrapper
from airflow.exceptions import AirflowException
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup
from standin import FIRST_LINE, in_dag


@pytest.fixture
def dag():
    with DAG("d", schedule=None, auto_register=False) as dag:
        yield dag


def work(name):
    return EmptyOperator(task_id=name)


def up(name):
    return work(name).as_setup()


def down(name):
    return work(name).as_teardown()


def edges(dag):
    return {f"{task.task_id}>{child}" for task in dag.tasks for child in task.downstream_task_ids}


def test_every_way_to_mark_a_task_is_described(binary):
    body = """
    from airflow.decorators import setup, teardown
    @setup
    def create(): ...
    @teardown(on_failure_fail_dagrun=True)
    @task.bash
    def destroy(name): ...
    name = create()
    destroy(name)
    destroy.override(task_id="lenient", on_failure_fail_dagrun=False).expand(name=[1])
    EmptyOperator(task_id="down").as_teardown(setups=[task(lambda: 1, task_id="up")()])
    """
    keys = ("is_setup", "is_teardown", "on_failure_fail_dagrun")
    tasks = binary.tasks(in_dag(body))
    assert {name: (*(key for key in keys if t.get(key)), t["trigger_rule"]) for name, t in tasks.items()} == {
        "create": ("is_setup", "all_success"),
        "destroy": ("is_teardown", "on_failure_fail_dagrun", "all_done_setup_success"),
        "lenient": ("is_teardown", "all_done_setup_success"),
        "up": ("is_setup", "all_success"),
        "down": ("is_teardown", "all_done_setup_success"),
    }
    assert tasks["up"]["downstream"] == ["down"]


def test_wrong_roles_are_refused_at_the_task(binary):
    for line, complaint in {
        "t.as_setup() >> EmptyOperator(task_id='u', trigger_rule='all_done')": "'u' after it needs the trigger rule",
        "t.as_setup().as_teardown()": "both a setup and a teardown",
        "t.on_failure_fail_dagrun = True": "only for teardowns",
    }.items():
        error = binary.describe(in_dag(f"t = EmptyOperator(task_id='t')\n{line}"))["error"]
        assert complaint in error["message"]
        assert error["line"] == FIRST_LINE


def test_decorators_refuse_groups_and_trigger_rules(dag):
    with pytest.raises(AirflowException, match="Mark the tasks inside"):
        setup(task_group(lambda: None))
    with pytest.raises(ValueError, match="Remove trigger_rule"):
        teardown(task(lambda: None, task_id="t", trigger_rule="all_done"))()


def test_a_block_puts_its_tasks_between_setup_and_teardown(dag):
    earlier = work("earlier")
    with up("s") >> down("t") as block:
        work("a") >> work("b")
        block.add_task(earlier)
    work("later")
    assert edges(dag) == {"s>t", "s>a", "a>b", "b>t", "s>earlier", "earlier>t"}


def test_blocks_nest(dag):
    with down("t") << up("s"):
        work("a")
        with [up("s1"), up("s2")] >> down("t1"):
            work("b")
    inner = {"s1>t1", "s2>t1", "s1>b", "s2>b", "b>t1"}
    assert edges(dag) == {"s>t", "s>a", "a>t", "s>s1", "s>s2", "t1>t"} | inner


def test_a_block_needs_tasks_of_one_role(dag):
    for opener in (work("a"), context_wrapper([up("s"), down("t")])):
        with pytest.raises(AirflowException, match="all of one kind"), opener:
            pass


def test_what_follows_a_group_waits_for_its_work_and_not_its_teardowns(dag):
    with TaskGroup("g", prefix_group_id=False) as group:
        s, a, b, t = up("s"), work("a"), work("b"), down("t")
        s >> a >> b >> t >> down("last")
        [s, a] >> t
    group >> (after := work("after"))
    assert after.upstream_task_ids == {"b"}


@pytest.mark.parametrize(("dag_class", "expected"), [(DAG, set()), (sdk.DAG, {"before"})])
def test_only_airflow_3_passes_through_a_group_with_no_work(dag_class, expected):
    with dag_class("d", auto_register=False):
        with TaskGroup("g") as group:
            down("t")
        work("before") >> group >> TaskGroup("empty") >> (after := work("after"))
    assert after.upstream_task_ids == expected
