"""Mapped tasks: the sizes that the binary is told, and how an instance finds its arguments."""

import copy
import pickle

import pytest
from airflow import DAG
from airflow._execution.sequences import Joined, Transformed, Zipped
from airflow.decorators import task, task_group
from airflow.models.mappedoperator import MappedOperator
from airflow.operators.bash import BashOperator
from standin import in_dag

TASKS = """
@task
def give(value=None): return value
@task
def t(x, y=None): return [x, y]
a, b = give.override(task_id="a")(), give.override(task_id="b")()
"""


def run_instance(binary, body, index, *, dialect=2, task_id="t", **lists):
    """Run one instance. Each of `lists` is the result of a plain task, or the results of a mapped one."""
    binary.answers |= {
        "xcom.item": lambda asked: lists[asked["task_id"]][asked["offset"]],
        "xcom.count": lambda asked: len(lists[asked["task_id"]]),
        "xcom.slice": lambda asked: lists[asked["task_id"]][asked["offset"] :][: asked["limit"]],
    }
    binary.write(in_dag(TASKS + body, dialect=dialect))
    lengths = {name: len(items) for name, items in lists.items()}
    return binary.run(task_id, instance={"map_index": index}, lengths=lengths)


def xcom_calls(attempt):
    return [op for op, _ in attempt.calls if op.startswith("xcom.")]


def test_sizes_and_edges(binary):
    body = """
t.override(task_id="product", max_active_tis_per_dagrun=2).expand(y={"k": 1}, x=a.map(str))
t.override(task_id="zips").expand_kwargs(a.zip(b).concat(b.zip(a, fillvalue=None)))
BashOperator.partial(task_id="classic", env=b).expand(bash_command=[])
@task_group
def lane(n):
    with TaskGroup("inner"):
        give()
lane.expand(n=b)
"""
    tasks = binary.tasks(in_dag(TASKS + body))
    a, b = {"task": "a"}, {"task": "b"}
    assert {name: t.get("expand") for name, t in tasks.items()} == {
        "a": None,
        "b": None,
        "product": {"product": [{"count": 1}, a]},
        "zips": {"sum": [{"min": [a, b]}, {"max": [b, a]}]},
        "classic": {"count": 0},
        "lane.inner.give": b,
    }
    assert tasks["lane.inner.give"]["mapped_group"] == "lane"
    assert tasks["b"]["downstream"] == ["classic", "lane.inner.give", "zips"]
    assert (tasks["product"]["max_active_tis_per_dagrun"], tasks["classic"]["operator"]) == (2, "BashOperator")


def test_a_task_that_is_mapped_over_reports_its_items(binary):
    def result(value, arguments=""):
        binary.write(in_dag(f"{TASKS}t.expand(x=give.override(task_id='source', {arguments})({value}))"))
        return binary.run("source")

    assert result("{1: 'a'}").result["items"] == [{"__type__": "tuple", "value": ["1", "a"]}]
    assert result("[]").result["length"] == 0
    assert "a list or a dict, not a str" in result("'abc'").error
    assert "it has none" in result("[1]", "do_xcom_push=False").error
    assert "length" not in binary.run("a").result


def test_an_instance_fetches_only_its_own_items(binary):
    many = list(range(10_000))
    body = "t.expand(x=a.zip(b, fillvalue='-').map(list), y=b.concat(give.override(task_id='m').expand(value=a)))"
    attempt = run_instance(binary, body, 9_998 * 10_002 + 7_002, a=many, b=["p", "q"], m=many)
    assert attempt.value == [[9_998, "-"], 7_000]
    assert sorted(xcom_calls(attempt)) == ["xcom.item", "xcom.slice"]
    assert attempt.result["length"] == 1
    assert run_instance(binary, "give.override(task_id='t').expand(value=[None])", 0).result["length"] == 0


@pytest.mark.parametrize(
    ("expansion", "item", "value", "calls"),
    [
        ("x=a", None, [None, None], []),
        ("x=a, y=['p']", "sent", ["sent", "p"], []),
        ("x=a, y=['p', 'q']", "sent", ["first", "q"], ["xcom.item"]),
    ],
)
def test_the_item_at_its_own_index_comes_with_the_command(binary, expansion, item, value, calls):
    binary.answers["xcom.item"] = lambda asked: ["first", "second"][asked["offset"]]
    binary.write(in_dag(f"{TASKS}t.expand({expansion})"))
    attempt = binary.run(instance={"map_index": 1}, lengths={"a": 2}, item=item)
    assert (attempt.value, xcom_calls(attempt)) == (value, calls)


def test_what_the_file_says_is_a_template_and_what_a_task_gave_is_not(binary):
    given = "{{ ds }}"
    assert run_instance(binary, "t.partial(y='{{ ds }}').expand(x=a)", 0, a=[given]).value == [given, "2024-05-01"]
    assert run_instance(binary, "t.expand(x=['{{ ds }}'], y=a)", 0, a=[[given]]).value == ["2024-05-01", [given]]


def test_the_values_of_a_row_are_templates_wherever_it_came_from(binary):
    assert run_instance(binary, "t.expand_kwargs(a)", 0, a=[{"x": "{{ ds }}"}]).value == ["2024-05-01", None]


def test_a_classic_operator_is_built_through_its_own_constructor(binary):
    body = """
class Greet(BaseOperator):
    template_fields = ("text",)
    def __init__(self, *, name, greeting, **kwargs):
        super().__init__(**kwargs)
        self.text = f"{greeting} {name.title()} " + "{{ params.mark }}"
    def execute(self, context):
        same = context["task"] is self is context["ti"].task
        return [self.text, self.task_id, self.retries, self.is_teardown, same, context["expanded_ti_count"]]
with TaskGroup("g", default_args={"greeting": "Hi", "retries": 4}):
    fixed = Greet.partial(task_id="greet", params={"mark": "."})
fixed.expand_kwargs([{"name": "ann"}, {"name": "bo", "params": {"mark": "!"}}]).as_teardown()
"""
    assert run_instance(binary, body, 1, task_id="g.greet").value == ["Hi Bo !", "g.greet", 4, True, True, 2]


def test_a_list_that_has_shrunk_since_the_run_began_fails_the_surplus(binary):
    assert "now gives the task 2 items" in run_instance(binary, "t.expand(x=[1, 2])", 2).error


def test_expand_kwargs_is_checked_when_an_instance_runs(binary):
    assert "already set y" in run_instance(binary, "t.partial(y=1).expand_kwargs(a)", 0, a=[{"y": 2}]).error
    lenient = "t.partial(x=1, y=1).expand_kwargs(a, strict=False)"
    assert run_instance(binary, lenient, 0, a=[{"y": 2}]).value == [1, 2]
    assert "needs a dict" in run_instance(binary, "t.expand_kwargs(a)", 0, a=[3]).error
    classic = "BashOperator.partial(task_id='t').expand_kwargs([{'bash_command': 'true', 'pool': 'p'}])"
    assert "pool must be the same for every instance" in run_instance(binary, classic, 0).error


def test_an_instance_is_named_by_its_template_even_if_it_fails(binary):
    body = """
@task(map_index_template="{{ name }}")
def named(n):
    get_current_context()["name"] = f"no. {n}"
    return 1 / n
named.expand(n=[1, 0])
"""
    results = [run_instance(binary, body, index, task_id="named").result for index in (0, 1)]
    assert [(r["state"], r["rendered_map_index"]) for r in results] == [("success", "no. 1"), ("failed", "no. 0")]


@pytest.mark.parametrize("dialect", [2, 3])
def test_a_reducer_reads_pages(binary, dialect):
    body = "task(lambda v: [len(v), v[-1], sum(v)], task_id='t')(give.override(task_id='m').expand(value=a))"
    attempt = run_instance(binary, body, -1, dialect=dialect, m=list(range(450)))
    assert attempt.value == [450, 449, sum(range(450))]
    assert xcom_calls(attempt) == ["xcom.count"] + ["xcom.slice"] * 4


def test_lazy_sequences_act_as_lists():
    lazy = Joined([Transformed([1, 2], str), [], Zipped([[3, 4], [5]])])
    plain = ["1", "2", (3, 5)]
    assert (lazy, lazy[::-2], lazy[-1], str(lazy)) == (plain, plain[::-2], plain[-1], str(plain))
    assert type(pickle.loads(pickle.dumps(lazy))) is type(copy.deepcopy(lazy)) is list
    with pytest.raises(IndexError):
        lazy[3]


@task
def step(x=None, y=None): ...


@task_group
def lane(n):
    step.expand(x=[1])


@task_group
def road(n):
    lane.expand(n=[1])


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda: step.expand(), "needs something to map over"),
        (lambda: step.expand(x="abc"), "x is a str. Pass it to partial"),
        (lambda: step.expand(x={1, 2}), "Make it a list"),
        (lambda: step.expand(z=[1]), "do not fit step"),
        (lambda: step.expand(ds=[1]), "gets ds from its context"),
        (lambda: step.partial(x=1).expand(x=[1]), "already set x"),
        (lambda: step.expand(x=step()["key"]), "only a task's return value"),
        (lambda: step.expand_kwargs([1]), "takes a list of dicts"),
        (lambda: step().zip([1]), "works on tasks' return values"),
        (lambda: step().map(step), "takes a plain function"),
        (lambda: BashOperator.partial(task_id="t", bash_comand="x"), "Did you mean 'bash_command'"),
        (lambda: BashOperator.partial(task_id="t").expand(retries=[1]), "same for every instance"),
        (lambda: BashOperator.partial(task_id="t").expand(env=step().operator), r"Pass its \.output"),
        (lambda: step() >> BashOperator.partial(task_id="t"), r"Call expand\(\) on it"),
        (lambda: lane.expand(n=[1]), "task 'lane.step' cannot be mapped inside the mapped group 'lane'"),
        (lambda: road.expand(n=[1]), "group 'road.lane' cannot be mapped inside the mapped group 'road'"),
    ],
)
def test_mistakes_are_refused_while_the_file_loads(mistake, complaint):
    with DAG("d", auto_register=False), pytest.raises(Exception, match=complaint):
        mistake()


def test_unmapping_leaves_the_dag_alone():
    with DAG("d", auto_register=False) as dag:
        mapped = step() >> BashOperator.partial(task_id="t").expand(bash_command=["true"])
    mapped.retries = 3
    operator = mapped.unmap({"bash_command": "true"})
    assert (type(operator), operator.retries, operator.upstream_task_ids) == (BashOperator, 3, {"step"})
    assert isinstance(dag.get_task("t"), MappedOperator)


@pytest.mark.parametrize(("kind", "choice"), [("branch", "a"), ("short_circuit", False)])
def test_a_mapped_task_that_skips_keeps_its_result_in_airflow_3(binary, kind, choice):
    body = f"""
        choose = task.{kind}(lambda choice: choice, task_id="t")
        choose.expand(choice=[{choice!r}]) >> [EmptyOperator(task_id="a"), EmptyOperator(task_id="b")]
    """
    binary.write(in_dag(body, dialect=3))
    attempt = binary.run(instance={"map_index": 0})
    assert attempt.value == choice and "b" in attempt.result["skip"]
