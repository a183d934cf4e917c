"""What an XCom can hold, and how tasks pass them on."""

import json
import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pendulum
import pytest
from airflow._execution.encoding import decode, encode
from standin import in_dag


@dataclass
class Order:
    day: date
    parts: list


def round_trip(value):
    return decode(json.loads(json.dumps(encode(value), allow_nan=False)))


def test_plain_json_is_stored_as_it_is():
    value = {"a": [1, 2.5, None, True, "x"], "big": 2**70}
    assert encode(value) == value


@pytest.mark.parametrize(
    "value",
    [
        date(2024, 2, 29),
        time(1, 2, 3),
        datetime(2024, 1, 1, 1, 2, 3, 4),
        timedelta(days=-400, microseconds=1),
        Decimal("1.10"),
        UUID(int=7),
        float("-inf"),
        (1, (2, {3}), frozenset({(4,)})),
        {"__type__": "tuple", "value": [{"__type__": None}]},
        Order(date(2024, 1, 1), [Order(date(2024, 1, 2), [])]),
    ],
    ids=repr,
)
def test_values_come_back_with_their_types(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    ("value", "zone"),
    [
        (datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")), "Europe/Paris"),
        (pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"), "Asia/Seoul"),
        (datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=-5))), "-05:00"),
        (datetime(2024, 1, 1, tzinfo=timezone.utc), "UTC"),
    ],
)
def test_datetimes_keep_their_zone(value, zone):
    back = round_trip(value)
    assert (back.isoformat(), back.timezone_name) == (value.isoformat(), zone)


def test_nan_durations_and_keys():
    assert math.isnan(round_trip(math.nan))
    assert round_trip(pendulum.duration(hours=36)) == timedelta(hours=36)
    assert round_trip({1: "a", None: "b"}) == {"1": "a", "null": "b"}


def test_outputs_reach_the_next_task(binary):
    body = """
        from dataclasses import dataclass
        def build():
            @dataclass
            class Local:
                n: int
            @task
            def source() -> dict:
                return {"local": Local(1)}
            @task
            def t(local, whole, text, absent):
                return [local == Local(1), list(whole), text.endswith("(n=1)"), absent]
            out = source()
            t(out["local"], out, f"{out['local']}", out["absent"])
        build()
        """
    binary.write(in_dag(body))
    assert list(binary.run("source").result["xcoms"]) == ["local", "return_value"]
    assert binary.run().value == [True, ["local"], True, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("task(lambda: object(), task_id='t')()", "cannot hold a value of type object"),
        ("task(lambda: (x := [], x.append(x)), task_id='t')()", "contains itself"),
        ("task(lambda: [], task_id='t', multiple_outputs=True)()", "must return a dict"),
        ("task(lambda x: x, task_id='t')(EmptyOperator(task_id='a').output['k'])", "pushed no XCom with the key 'k'"),
    ],
)
def test_what_cannot_be_passed_fails_the_task(binary, call, message):
    binary.write(in_dag(call))
    assert message in binary.run().error


@pytest.mark.parametrize(
    ("dialect", "expected"), [(2, [["b", "a"], "b", "none"]), (3, [["b", None, "a"], None, "none"])]
)
def test_pulling(binary, dialect, expected):
    body = """
        for name in "ab":
            task(lambda ti: ti.xcom_push("k", ti.task_id), task_id=name)()
        @task
        def t(ti):
            return [ti.xcom_pull(["b", "x", "a"], key="k"), ti.xcom_pull(key="k"), ti.xcom_pull("a", default="none")]
        t()
        """
    binary.write(in_dag(body, dialect=dialect))
    binary.run("a"), binary.run("b")
    assert binary.run().value == expected
