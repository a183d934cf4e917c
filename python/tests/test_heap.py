"""The warm interpreter's rearranged memory must not show to the user's code."""

import sys

from airflow._runtime import heap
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
