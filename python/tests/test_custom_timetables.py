"""Which timetables the binary can answer for, and what Python answers for the rest."""

import pytest
from standin import in_dag

TIMETABLES = """
    from datetime import datetime, timedelta
    from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
    from airflow.timetables.events import EventsTimetable
    from airflow.timetables.interval import DeltaDataIntervalTimetable
    from airflow.timetables.trigger import CronTriggerTimetable, MultipleCronTriggerTimetable

    class Every(Timetable):
        def __init__(self, days):
            self.step = timedelta(days)
        def serialize(self):
            return {"days": self.step.days}
        def next_dagrun_info(self, *, last_automated_data_interval, restriction):
            start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
            if start <= restriction.latest:
                return DagRunInfo(start + self.step + timedelta(hours=8), DataInterval(start, start + self.step))
        def infer_manual_data_interval(self, run_after):
            return DataInterval(run_after - self.step, run_after)

    class Named(Every):
        def generate_run_id(self, *, run_type, logical_date, data_interval):
            return f"{run_type}-{logical_date:%d}"

    class Naive(Timetable):
        def next_dagrun_info(self, **_):
            return DagRunInfo.exact(datetime(2024, 1, 1))

    class Stretching(DeltaDataIntervalTimetable):
        def _get_next(self, current):
            return current + 2 * self._delta

    class Never(Timetable):
        can_be_scheduled = False

    class Noon(CronTriggerTimetable):
        def __init__(self):
            super().__init__("0 12 * * *", timezone="UTC")

    class Late(Noon):
        def _get_next(self, current):
            return super()._get_next(current).add(days=1)
"""


def write(binary, timetable):
    binary.write(TIMETABLES, "tables.py")
    binary.write("from tables import *\n" + in_dag("pass", f"schedule={timetable}, start_date=datetime(2024, 1, 1)"))


def ask(binary, timetable, **question):
    write(binary, timetable)
    return binary.load().command("timetable", dag_id="d", **question)


def test_only_a_change_of_behaviour_makes_a_timetable_custom(binary):
    kinds = {
        "Every(1)": "custom",
        "Late()": "custom",
        "Never()": "none",
        "Noon()": "cron_trigger",
        "EventsTimetable([datetime(2024, 1, 1)])": "events",
        "MultipleCronTriggerTimetable('@daily', '@hourly', timezone='UTC')": "multi_cron_trigger",
    }
    for timetable, kind in kinds.items():
        write(binary, timetable)
        assert binary.dag()["schedule"]["kind"] == kind


def test_the_revision_follows_arguments_and_code(binary):
    revisions = []
    for days, edit in [(1, ""), (1, ""), (2, ""), (1, "\n    HOLIDAYS = []")]:
        write(binary, f"Every({days})")
        binary.write(TIMETABLES + edit, "tables.py")
        revisions.append(binary.dag()["schedule"]["revision"])
    assert revisions[0] == revisions[1] and len(set(revisions)) == 3


def test_runs_are_fed_back_until_there_are_no_more(binary):
    bounds = {"earliest": "2024-01-01T00:00:00Z", "latest": "2024-01-04T00:00:00Z", "catchup": True}
    runs = ask(binary, "Named(2)", count=6, **bounds)["runs"]
    assert [(run["run_id"], run["data_interval_end"][:10], run["run_after"][:13]) for run in runs] == [
        ("scheduled-01", "2024-01-03", "2024-01-03T08"),
        ("scheduled-03", "2024-01-05", "2024-01-05T08"),
    ]


def test_a_manual_runs_interval(binary):
    assert ask(binary, "Every(2)", manual="2024-01-09T00:00:00Z") == {
        "interval": {
            "data_interval_start": "2024-01-07T00:00:00+00:00",
            "data_interval_end": "2024-01-09T00:00:00+00:00",
        }
    }


@pytest.mark.parametrize(
    ("question", "cause"),
    [({"count": 1}, "a time with no zone"), ({"manual": "2024-01-09T00:00:00Z"}, "must define infer_manual")],
)
def test_a_bad_answer_is_an_error(binary, question, cause):
    assert cause in ask(binary, "Naive()", **question)["error"]["message"]


def run_with(binary, timetable, template):
    binary.write(TIMETABLES, "tables.py")
    body = f"task(lambda text: text, task_id='t')({template!r})"
    binary.write("from tables import *\n" + in_dag(body, f"schedule={timetable}, start_date=datetime(2024, 1, 1)"))
    return binary.run()


def test_airflow_2s_neighbouring_dates_come_from_the_timetable(binary):
    attempt = run_with(binary, "Stretching(timedelta(1))", "{{ prev_ds }} {{ next_ds }} {{ next_execution_date.day }}")
    assert attempt.value == "2024-04-30 2024-05-02 2"


def test_a_timetable_that_raises_fails_only_the_tasks_that_use_its_dates(binary):
    attempt = run_with(binary, "Naive()", "{{ ds }} {{ prev_ds }}")
    assert attempt.value == "2024-05-01 None" and "a time with no zone" in attempt.log
    assert "'next_ds' is undefined" in run_with(binary, "Naive()", "{{ next_ds }}").error
