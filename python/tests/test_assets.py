"""Assets and datasets: what a file says of them, and the events that tasks read and add."""

import pytest
from airflow.datasets import Dataset
from airflow.sdk import Asset
from standin import DATE, in_dag

IMPORTS = """
from airflow.datasets import Dataset, DatasetAlias
from airflow.lineage.entities import Table
from airflow.sdk import Asset, AssetAlias, AssetAny, Metadata, asset
from airflow.timetables.assets import AssetOrTimeSchedule
from airflow.timetables.trigger import CronTriggerTimetable
a, b, daily = Asset("a", "s3://lake/a"), Asset("b"), AssetAlias("daily")
"""
A, B = {"name": "a", "uri": "s3://lake/a"}, {"name": "b", "uri": "b"}
SOURCE = {"dag_id": "up", "run_id": "earlier", "task_id": "make", "map_index": -1}


def write(binary, body, arguments="", dialect=3):
    binary.write(IMPORTS + in_dag(body, arguments, dialect))


def test_uris_are_spelt_one_way():
    assert Asset("S3://lake/a//?z=1&y=2#part").uri == "s3://lake/a?y=2&z=1"
    assert Asset("x-mine://Lake/a/").uri == "x-mine://Lake/a/"
    assert Asset("plain name/").uri == "plain name/"
    assert Dataset("s3://lake/a/") == Dataset("s3://lake/a", {"team": "x"}) == Asset("s3://lake/a//")
    with pytest.warns(UserWarning, match="login was removed"):
        assert Asset("a", "s3://me:secret@lake/a").uri == "s3://lake/a"
    for bad in ("", " ", "airflow://a", 3):
        with pytest.raises(ValueError):
            Asset(bad)


def test_schedules_become_conditions(binary):
    def described(schedule):
        write(binary, "pass", f"schedule={schedule}")
        dag = binary.dag()
        return dag["schedule"]["kind"], dag.get("assets")

    a, b = {"asset": A}, {"asset": B}
    assert described("a") == ("none", a)
    assert described("{b, a}") == described("[a, b]") == ("none", {"all": [a, b]})
    assert described("(a & b) | daily | Asset.ref(name='c')") == (
        "none",
        {"any": [{"all": [a, b]}, {"asset": {"alias": "daily"}}, {"asset": {"name": "c"}}]},
    )
    clock = "CronTriggerTimetable('@daily', timezone='UTC')"
    assert described(f"AssetOrTimeSchedule(timetable={clock}, assets=a | b)") == ("cron_trigger", {"any": [a, b]})
    assert described("[]") == ("none", None)


def test_bad_schedules_are_refused(binary):
    for schedule, complaint in [
        ("[a, 's3://lake/b']", "Wrap a URI"),
        ("a & AssetAny()", "empty AssetAny"),
        ("AssetOrTimeSchedule(timetable='@daily', assets=a)", "goes by the clock"),
        ("Asset('c', watchers=[1])", "AssetWatcher"),
    ]:
        write(binary, "pass", f"schedule={schedule}")
        assert complaint in binary.describe()["error"]["message"]


def test_only_a_success_reports_its_outlets(binary):
    body = """
        EmptyOperator(task_id="t", outlets=[b, Table(database="d", cluster="c", name="n"), a, b])
        BashOperator(task_id="fails", bash_command="false", outlets=a)
        BranchPythonOperator(task_id="branch", python_callable=list, outlets=(a,)) >> EmptyOperator(task_id="other")
    """
    write(binary, body)
    task = binary.tasks()["t"]
    assert task["outlets"] == [A, B] and "empty" not in task
    assert binary.run().result["asset_events"] == [B | {"extra": {}}, A | {"extra": {}}]
    assert not binary.run("fails").result.get("asset_events")
    assert binary.run("branch").result["asset_events"] == [A | {"extra": {}}]


def test_extras_aliases_and_references(binary):
    binary.answers["assets.find"] = lambda args: (
        {"name": "c", "uri": "s3://c"} if args["asset"]["name"] == "c" else None
    )
    body = """
        @task(outlets=[a, Asset.ref(name="c"), daily, AssetAlias("all")])
        def t(outlet_events):
            outlet_events[a].extra = {"rows": 1}
            outlet_events.for_asset(name="c").extra["rows"] = 2
            outlet_events[AssetAlias("all")].add(b, {"day": 1})
            outlet_events[AssetAlias("undeclared")].add(a)
            yield Metadata(a, {"size": 3})
            yield Metadata(b, {"day": 1}, alias=daily)
            return a
        @task(outlets=[a])
        def odd():
            yield Metadata(a, {"when": datetime.now()})
        @task
        def reader(given):
            return given == a and given.group
        reader(t()), odd(), EmptyOperator(task_id="lost", outlets=[Asset.ref(name="nowhere")])
    """
    write(binary, body)
    assert binary.run().result["asset_events"] == [
        A | {"extra": {"rows": 1, "size": 3}},
        {"name": "c", "uri": "s3://c", "extra": {"rows": 2}},
        B | {"extra": {"day": 1}, "aliases": ["daily", "all"]},
    ]
    assert binary.run("reader").value == "asset"
    assert "only JSON values" in binary.run("odd").error
    assert "no DAG defines" in binary.run("lost").error


def test_airflow_2_names_datasets_and_aliases_by_strings(binary):
    body = """
        class Loader(BaseOperator):
            def execute(self, context):
                context["outlet_events"]["s3://lake/x/"].extra["rows"] = 1
                yield Metadata("s3://lake/y", {"rows": 2}, alias="daily")
        Loader(task_id="t", outlets=[Dataset("s3://lake/x"), DatasetAlias("daily")])
    """
    write(binary, body, dialect=2)
    assert binary.run().result["asset_events"] == [
        {"name": "s3://lake/x", "uri": "s3://lake/x", "extra": {"rows": 1}},
        {"name": "s3://lake/y", "uri": "s3://lake/y", "extra": {"rows": 2}, "aliases": ["daily"]},
    ]


def test_inlet_events_fetch_no_more_than_is_read(binary):
    events = [A | {"extra": {"n": n}, "timestamp": DATE, "source": SOURCE} for n in range(3)]
    binary.answers["assets.events"] = lambda args: events[:: -1 if args.get("descending") else 1][: args.get("limit")]
    body = """
        @task(inlets=[a])
        def t(inlet_events):
            return [inlet_events[a][-1].extra, [event.extra["n"] for event in inlet_events[0]]]
        t(), task(task_id="stranger")(lambda inlet_events: inlet_events[b])()
    """
    write(binary, body)
    attempt = binary.run()
    assert attempt.value == [{"n": 2}, [0, 1, 2]]
    assert [args.get("limit") for op, args in attempt.calls if op == "assets.events"] == [1, None]
    assert "not an inlet" in binary.run("stranger").error


def test_triggering_events_lead_to_their_source(binary):
    binary.answers["assets.triggering"] = lambda args: [A | {"timestamp": DATE, "source": SOURCE, "aliases": ["daily"]}]
    binary.answers["run.get"] = lambda args: args | {"run_type": "manual", "state": "success", "run_after": DATE}
    body = """
        @task
        def t(triggering_asset_events):
            (event,) = events = triggering_asset_events[a]
            assert events == triggering_asset_events[daily] == triggering_asset_events[Asset.ref(name="a")]
            return [event.source_task_id, triggering_asset_events[b], b in triggering_asset_events]
        t()
    """
    write(binary, body, "schedule=a | b")
    assert binary.run(run={"run_type": "asset_triggered"}).value == ["make", [], False]
    command = "echo {{ triggering_dataset_events['s3://lake/a'][0].source_dag_run.run_id }}"
    write(binary, f"BashOperator(task_id='t', bash_command={command!r})", "schedule=[a]", dialect=2)
    assert binary.run(run={"run_type": "dataset_triggered"}).value == "earlier"


def test_an_asset_function_is_a_dag_that_updates_it(binary):
    functions = """
@asset(schedule=a, uri="s3://lake/d", extra={"team": "x"}, tags=["made"])
def d(self, context, a, size=2):
    return [self.uri, self.extra, a.uri, context["run_id"], size]

@asset.multi(schedule=d, outlets=[a, b])
def both(): ...
"""
    binary.write(IMPORTS + functions)
    dags = {dag["dag_id"]: dag for dag in binary.describe()["dags"]}
    assert (dags["d"]["assets"], dags["d"]["tags"], dags["d"]["dialect"]) == ({"asset": A}, ["made"], 3)
    assert dags["both"]["assets"] == {"asset": {"name": "d", "uri": "s3://lake/d"}}
    assert dags["both"]["tasks"][0]["outlets"] == [A, B]
    attempt = binary.run("d")
    assert attempt.value == ["s3://lake/d", {"team": "x"}, "s3://lake/a", "r", 2]
    assert attempt.result["asset_events"] == [{"name": "d", "uri": "s3://lake/d", "extra": {}}]
