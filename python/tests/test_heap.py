"""The warm interpreter's rehearsals and rearranged memory must not show to the user's code."""

import sys

from airflow._runtime import heap, warming
from standin import in_dag


def test_code_that_was_moved_still_has_its_source_and_can_be_replaced(binary):
    body = """
        import gc, inspect, logging, traceback
        @task
        def t():
            try:
                logging.getLogger(1)
            except TypeError as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
            source = inspect.getsource(logging.getLogger)
            logging.getLogger.__code__ = (lambda name=None: "replaced").__code__
            gc.unfreeze()
            gc.collect()
            return [frame.name, frame.line.split()[0], source.split("(")[0], logging.getLogger.__call__()]
        t.override(show_return_value_in_logs=False)()
    """
    binary.write(in_dag(body))
    assert binary.run().value == ["getLogger", "raise", "def getLogger", "replaced"]


def test_a_profiler_that_started_with_the_interpreter_is_left_in_place():
    def profiler(*_): ...

    sys.setprofile(profiler)
    try:
        with heap.gathering_code(()):
            during = sys.getprofile()
        assert during is sys.getprofile() is profiler
    finally:
        sys.setprofile(None)


def test_the_file_that_is_rehearsed_defines_no_dag_for_others_who_find_it(binary):
    outcome = binary.fork().command("describe", file=warming._DAG_FILE)
    assert "error" not in outcome and not outcome.get("dags")


def test_the_rehearsals_leave_nothing_for_a_file_to_see(binary):
    body = """
        import threading
        seen = [name for name in (*sys.modules, *os.environ) if "warming_dag" in name or "AIRFLOW_CTX" in name]
        task(lambda: [seen, threading.main_thread().is_alive()], task_id="t")()
    """
    binary.write(in_dag(body))
    assert binary.run().value == [[], True]


def test_the_rehearsals_meet_no_error_that_a_start_would_pass_over(binary):
    binary.dag("from airflow._runtime import warming\nwarming._fill_caches()\ndag = warming._rehearse()")
