"""Building graphs, which needs no binary."""

import copy
import inspect
from datetime import datetime, timedelta, timezone

import pytest
from airflow import DAG
from airflow.decorators import dag as dag_decorator
from airflow.decorators import task, task_group
from airflow.exceptions import AirflowException, DuplicateTaskIdFound
from airflow.models import BaseOperator
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.sdk import Label, TaskGroup, chain, chain_linear


@pytest.fixture
def dag():
    with DAG("d", schedule=None, auto_register=False) as dag:
        yield dag


def empties(names):
    return [EmptyOperator(task_id=name) for name in names]


def edges(dag):
    return {f"{task.task_id}>{child}" for task in dag.tasks for child in task.downstream_task_ids}


def test_shifts_with_lists_on_either_side(dag):
    a, b, c, d, e = empties("abcde")
    a >> [b, c] >> d
    [a, b] << e
    assert edges(dag) == {"a>b", "a>c", "b>d", "c>d", "e>a", "e>b"}
    assert d.get_flat_relative_ids(upstream=True) == set("abce")


def test_chain_pairs_lists_and_chain_linear_crosses_them(dag):
    a, b, c, d, e, f, g = empties("abcdefg")
    chain([a, b], [c, d])
    chain_linear([c, d], [e, f], g)
    assert edges(dag) == {"a>c", "b>d", "c>e", "c>f", "d>e", "d>f", "e>g", "f>g"}
    with pytest.raises(AirflowException, match="chain_linear"):
        chain([a], [b, c])


def test_a_label_is_kept_in_either_direction(dag):
    a, b, c = empties("abc")
    a >> Label("yes") >> b
    c << Label("no") << a
    assert dag.edge_info == {"a": {"b": {"label": "yes"}, "c": {"label": "no"}}}


def test_a_label_out_of_a_group_leaves_from_the_groups_end(dag):
    with TaskGroup("g"):
        a, b = empties("ab")
        a >> b
    a >> Label("out") >> EmptyOperator(task_id="c")
    assert edges(dag) == {"g.a>g.b", "g.b>c"}


def test_a_group_is_entered_at_its_roots_and_left_from_its_leaves(dag):
    with TaskGroup("g", prefix_group_id=False) as group:
        a, b, _ = empties("abc")
        a >> b
    first, last = empties("yz")
    first >> group >> last
    assert edges(dag) == {"a>b", "y>a", "y>c", "b>z", "c>z"}
    assert (group.upstream_task_ids, group.downstream_list) == ({"y"}, [last])


def test_a_task_joins_a_dag_through_an_edge():
    dag = DAG("d", schedule=None, start_date=datetime(2024, 1, 1))
    loose = EmptyOperator(task_id="loose")
    EmptyOperator(task_id="member", dag=dag) >> loose
    assert loose.dag is dag
    assert loose.start_date == datetime(2024, 1, 1, tzinfo=timezone.utc)
    with pytest.raises(AirflowException, match="cannot join"):
        loose >> EmptyOperator(task_id="stranger", dag=DAG("other"))


def test_tasks_and_groups_share_one_set_of_ids(dag):
    TaskGroup("a")
    with pytest.raises(DuplicateTaskIdFound):
        EmptyOperator(task_id="a")


def test_repeated_calls_are_numbered_within_their_group(dag):
    @task
    def t(): ...

    @task_group
    def inner():
        t(), t()

    @task_group(group_id="outer")
    def both():
        inner(), inner()

    both(), t.override(task_id="t__5")(), t(), t()
    nested = ["outer.inner.t", "outer.inner.t__1", "outer.inner__1.t", "outer.inner__1.t__1"]
    assert dag.task_ids == [*nested, "t__5", "t", "t__6"]


def test_outputs_draw_edges_from_any_depth_and_at_any_time(dag):
    class Query:
        template_fields = ("text",)

    a, b, c = empties("abc")
    query = Query()
    query.text = b.output
    shell = BashOperator(task_id="shell", bash_command="", env={"x": [(a.output["key"],)], "y": query})
    shell.bash_command = c.output
    assert shell.upstream_task_ids == set("abc")


@pytest.mark.parametrize(
    ("annotation", "expected"), [(dict, True), ("dict[str, int]", True), (list[int], False), ("Unknown", False)]
)
def test_multiple_outputs_follows_the_annotation(dag, annotation, expected):
    def function(): ...

    function.__annotations__["return"] = annotation
    assert task(function)().operator.multiple_outputs is expected


def test_a_call_that_cannot_work_fails_at_once(dag):
    @task
    def t(needed, ds): ...

    assert t(1).operator.op_args == (1,)
    with pytest.raises(TypeError, match="lacks the argument 'needed'"):
        t()
    with pytest.raises(TypeError, match="unexpected keyword"):
        t(1, other=2)


def test_default_args_reach_every_constructor_and_task_function():
    class Mixin:
        def __init__(self, *, colour, **kwargs):
            super().__init__(**kwargs)
            self.colour = colour

    class Painted(Mixin, BashOperator):
        pool = "hidden by the constructor, as in Airflow"

    defaults = {"colour": "red", "bash_command": "true", "retries": "2", "retry_delay": 5, "stray": 1}
    with DAG("d", default_args=defaults, auto_register=False), TaskGroup("g", default_args={"colour": "blue"}):
        painted = Painted(task_id="t")
        called = task(lambda colour: None, task_id="f")()
    assert (painted.colour, painted.bash_command, painted.pool) == ("blue", "true", "default_pool")
    assert (painted.retries, painted.retry_delay) == (2, timedelta(seconds=5))
    assert called.operator.op_kwargs == {"colour": "blue"}


def test_default_args_are_copied():
    shared = {"email": ["a@example.com"]}
    dag = DAG("d", default_args=shared)
    shared["email"].append("b@example.com")
    assert dag.default_args == {"email": ["a@example.com"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"retrys": 1}, "no argument 'retrys'. Did you mean 'retries'"),
        ({"trigger_rule": "sometimes"}, "Choose from: all_success"),
        ({"execution_timeout": 5}, "must be a timedelta"),
        ({"pool_slots": 0}, "at least 1"),
        ({"task_id": "a b"}, "not a valid id"),
    ],
)
def test_bad_arguments_say_what_to_do(dag, arguments, message):
    with pytest.raises((AirflowException, ValueError), match=message):
        EmptyOperator(**{"task_id": "t"} | arguments)


def test_libraries_can_read_the_signature_and_copy_a_task(dag):
    assert {"task_id", "retries", "trigger_rule"} <= set(inspect.signature(BaseOperator.__init__).parameters)
    original = BashOperator(task_id="t", bash_command="", env={"a": "b"})
    twin = copy.deepcopy(original)
    assert twin.env == original.env
    assert twin.env is not original.env


def test_arguments_of_a_dag_function_become_params():
    @dag_decorator(schedule=None, auto_register=False)
    def report(day, size=3):
        """Sales."""

    made = report("monday")
    assert (made.dag_id, made.doc_md, made.params) == ("report", "Sales.", {"day": "monday", "size": 3})
