"""Attempts: results, logs, stopping and callbacks."""

import re
import sys

import pytest
from standin import FIRST_LINE, PACKAGE_ROOT, Refusal, in_dag

CALLBACKS = """
def note(event):
    return lambda context: print("callback", event, context["ti"].state, repr(context.get("exception")))
events = ("execute", "success", "failure", "retry", "skipped")
hooks = {f"on_{event}_callback": note(event) for event in events}
"""


def callbacks_in(attempt):
    return re.findall(r"^callback (.*)", attempt.log, re.MULTILINE)


def test_output_is_in_order_and_utf8_in_any_locale(binary):
    binary.env.update(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    body = """
        @task
        def t():
            import logging
            print("바람")
            print("second", file=sys.stderr)
            logging.getLogger("mine").debug("hidden")
            logging.getLogger("mine").info("third")
            os.system("echo $AIRFLOW_CTX_DAG_ID.$AIRFLOW_CTX_TASK_ID")
        t()
        """
    binary.write(in_dag(body))
    assert re.fullmatch(r"바람\nsecond\n\x1e<20 dag.py:\d+\x1fthird\x1e>\nd.t\n", binary.run().log)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has not forked since Python 3.8")
def test_a_pool_can_call_a_function_of_the_dag_file(binary):
    body = """
        def square(n):
            return n * n
        @task
        def t():
            import multiprocessing
            assert multiprocessing.get_start_method(allow_none=True) is None
            with multiprocessing.Pool(1) as pool:
                print(pool.map_async(square, [2, 3]).get(10))
        t()
        """
    binary.write(in_dag(body))
    assert binary.run().log == "[4, 9]\n"


def test_a_failure_ends_the_log_with_the_users_traceback(binary):
    binary.write(in_dag("@task\ndef t():\n    raise ValueError('boom')\nt()"))
    attempt = binary.run()
    assert (attempt.error, attempt.result["error"]["line"]) == ("ValueError: boom", FIRST_LINE + 2)
    assert attempt.log.endswith("raise ValueError('boom')\nValueError: boom\x1e>\n")
    assert PACKAGE_ROOT not in attempt.log


@pytest.mark.parametrize(
    ("dialect", "statement", "state", "no_retry"),
    [
        (2, "raise AirflowSkipException", "skipped", None),
        (2, "raise AirflowFailException", "failed", True),
        (2, "raise AirflowException", "failed", False),
        (2, "sys.exit(0)", "success", None),
        (2, "sys.exit(1)", "failed", False),
        (3, "sys.exit(0)", "failed", False),
        (3, "get_current_context()['task'].defer()", "failed", False),
    ],
)
def test_endings(binary, dialect, statement, state, no_retry):
    binary.write(in_dag(f"@task\ndef t(): {statement}\nt()", dialect=dialect))
    result = binary.run().result
    assert (result["state"], result.get("no_retry")) == (state, no_retry)


def test_an_operator_may_overwrite_its_params(binary):
    binary.write(in_dag("task(lambda params: params, task_id='t')().operator.params = None", "params={'n': 1}"))
    assert "params" not in binary.tasks()["t"]
    assert binary.run().value == {"n": 1}


def test_a_task_that_has_left_the_file_fails(binary):
    binary.write(in_dag("pass"))
    assert "no longer defines task 't'" in binary.run().error


@pytest.mark.parametrize(("dialect", "seen"), [(2, 7), (3, None)])
def test_post_execute_sees_the_result_only_in_airflow_2(binary, dialect, seen):
    body = """
        class Mine(BaseOperator):
            def execute(self, context):
                return 7
            def post_execute(self, context, result=None):
                print("saw", result, context["ti"].xcom_pull("t"))
        Mine(task_id="t")
        """
    binary.write(in_dag(body, dialect=dialect))
    assert f"saw {seen} {seen}" in binary.run().log


def test_callbacks_follow_the_state_that_the_binary_chose(binary):
    binary.write(CALLBACKS + in_dag("task(lambda: {}['k'], task_id='t', **hooks)()"))
    for state, expected in [
        ("failed", ["failure failed KeyError('k')"]),
        ("up_for_retry", ["retry up_for_retry KeyError('k')"]),
        (None, []),
    ]:
        binary.answers["result"] = lambda _, state=state: {"state": state}
        assert callbacks_in(binary.run()) == ["execute running None", *expected]


def test_a_callback_that_raises_changes_nothing(binary):
    binary.write(CALLBACKS + in_dag("EmptyOperator(task_id='t', on_success_callback=[lambda _: 1 / 0, note('next')])"))
    attempt = binary.run()
    assert attempt.result["state"] == "success"
    assert "ZeroDivisionError" in attempt.log
    assert callbacks_in(attempt) == ["next success None"]


def test_a_tasks_callback_in_a_process_of_its_own(binary):
    binary.write(CALLBACKS + in_dag("EmptyOperator(task_id='t', **hooks)"))
    attempt = binary.run(command="callback", state="failed", error="out of memory")
    assert callbacks_in(attempt) == ["failure failed AirflowException('out of memory')"]
    assert attempt.calls == [("log.flush", {})]


def test_a_dags_callback(binary):
    callback = "lambda c: print('callback', c['reason'], c['dag_run'].state, c['ds'], c.get('ti'))"
    binary.write(in_dag("EmptyOperator(task_id='t')", f"on_failure_callback={callback}"))
    fields = {"command": "callback", "state": "failed", "run": {"reason": "task_failure"}}
    last = {"dag_id": "d", "run_id": "r", "task_id": "t", "state": "failed"}
    assert callbacks_in(binary.run("", **fields, last_instance=last)) == [
        "task_failure failed 2024-05-01 <TaskInstance: d.t r [failed]>"
    ]
    assert callbacks_in(binary.run("", **fields)) == ["task_failure failed 2024-05-01 None"]


STUBBORN = """
class Stubborn(BaseOperator):
    def execute(self, context):
        try:
            Variable.get(self.doc, None)
            time.sleep(600)
        except Exception:
            return "swallowed"
    def on_kill(self):
        print("on_kill")
"""


def test_a_timeout_calls_on_kill_and_is_backed_by_the_watchdog(binary):
    binary.write(in_dag(STUBBORN + "Stubborn(task_id='t', doc='x', execution_timeout=timedelta(milliseconds=50))"))
    attempt = binary.run()
    assert attempt.error.startswith("AirflowTaskTimeout")
    assert attempt.log.count("on_kill\n") == 1
    assert attempt.calls[0] == ("watchdog", {"seconds": 0.05})
    assert attempt.calls[-2] == ("watchdog", {})


def test_sigterm_calls_on_kill_and_is_named(binary):
    binary.write(in_dag(STUBBORN + "Stubborn(task_id='t', doc='send_sigterm')"))
    attempt = binary.run()
    assert "SIGTERM" in attempt.error
    assert attempt.log.count("on_kill\n") == 1


def test_a_timeout_ends_descendants_that_ignore_sigterm_before_callbacks_run(binary):
    # The callback reads the pipe to its end, which comes only when the last descendant has gone.
    body = """
        pipe = os.path.join(os.path.dirname(__file__), "pipe")
        os.mkfifo(pipe)
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        def drain(context):
            os.set_blocking(reader, True)
            print("callback", open(reader).read(), os.getpgrp() == os.getpid())
        BashOperator(
            task_id="t",
            bash_command=f"trap '' TERM; (printf started; kill -ALRM $PPID; sleep 600) > {pipe} & wait",
            execution_timeout=timedelta(hours=1),
            on_failure_callback=drain,
        )
        """
    binary.write(in_dag(body))
    attempt = binary.run()
    assert attempt.error.startswith("AirflowTaskTimeout")
    assert callbacks_in(attempt) == ["started True"]


def test_a_fork_of_the_task_reports_nothing(binary):
    body = """
        @task
        def t():
            if os.fork() == 0:
                sys.exit(5)
            return os.waitstatus_to_exitcode(os.wait()[1])
        t()
        """
    binary.write(in_dag(body))
    attempt = binary.run()
    assert (attempt.value, len(attempt.calls)) == (5, 1)


def test_exit_waits_for_threads_and_runs_atexit_handlers(binary):
    body = """
        @task
        def t():
            import atexit, threading
            atexit.register(print, "atexit", end="")
            threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
        t()
        """
    binary.write(in_dag(body))
    assert binary.run().log == "thread\natexit"


def test_a_result_that_cannot_be_sent_becomes_a_failure(binary):
    def refuse_xcoms(result):
        if result.get("xcoms"):
            raise Refusal("too large")
        return {"state": result["state"]}

    binary.answers["result"] = refuse_xcoms
    binary.write(in_dag("task(lambda: 1, task_id='t', on_failure_callback=id)()"))
    assert "too large" in binary.run().error


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every task waits")
@pytest.mark.parametrize("event", ["execute", "success", "failure", "retry", "skipped"])
def test_only_a_task_with_a_callback_for_its_end_waits_to_hear_its_state(binary, event):
    binary.write(in_dag(f"task(lambda: 1, task_id='t', on_{event}_callback=id)()"))
    process, waited = binary.load(), []
    binary.answers["result"] = lambda _: waited.append(process.call_id is not None)
    assert binary.run(process=process).value == 1
    assert waited == [event != "execute"]


@pytest.mark.parametrize(
    ("decorator", "mishap"),
    [
        ("task", "Variable.get('send_sigterm')"),
        ("task", "os.fork() or os._exit(0)"),
        ("task.external_python(python=sys.executable)", "os._exit(0)"),
    ],
)
def test_a_task_that_may_have_left_an_answer_unread_waits_to_hear_its_state(binary, decorator, mishap):
    binary.write(in_dag(f"@{decorator}\ndef t():\n    {mishap}\nt()"))
    process, waited = binary.load(), []
    binary.answers["result"] = lambda _: waited.append(process.call_id is not None)
    binary.run(process=process)
    assert waited == [True]
