"""Loading files: which DAGs are found, what goes wrong, and what the load depends on."""

import os
import sys
import zipfile

import pytest
from standin import PACKAGE_ROOT, in_dag

NAMED_BY_HELPER = "import helper\nfrom airflow import DAG\ndag = DAG(helper.name)"


def ids(outcome):
    return [dag["dag_id"] for dag in outcome["dags"]]


def test_which_dags_are_found(binary):
    outcome = binary.describe("""
        from airflow import DAG
        from airflow.decorators import dag

        print("noise at the top level")
        named = again = DAG("named")
        twin = DAG("named")
        DAG("dropped")
        with DAG("opened"): pass
        with DAG("private", auto_register=False): pass

        @dag
        def called(): ...
        @dag
        def never_called(): ...
        called()
        """)
    assert ids(outcome) == ["named", "named", "opened", "called"]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("x = 1\ndef broken(:", 2, "SyntaxError: "),
        ("import json\n\njson.loads('')", 3, "JSONDecodeError: Expecting value"),
        ("import sys\nsys.exit(3)", 2, "SystemExit: the code called sys.exit(3)"),
        ("raise KeyboardInterrupt", 1, "KeyboardInterrupt"),
        ("raise ValueError('two\\nlines')", 1, "ValueError: two lines"),
        ("from airflow import DAG\nDAG('no spaces')", 2, "AirflowException: 'no spaces' is not a valid id"),
    ],
)
def test_errors_have_the_users_line_and_none_of_our_frames(binary, text, line, message):
    error = binary.describe(text)["error"]
    assert (error["file"], error["line"]) == (str(binary.dags / "dag.py"), line)
    assert error["message"].startswith(message)
    assert f'dag.py", line {line}' in error["traceback"]
    assert PACKAGE_ROOT not in error["traceback"]


def test_an_error_in_a_helper_is_placed_there(binary):
    helper = binary.write("\n1 / 0", "helper.py")
    outcome = binary.describe("import helper")
    assert outcome["error"]["file"] == helper
    assert "importlib" not in outcome["error"]["traceback"]
    assert helper in outcome["inputs"]


@pytest.mark.parametrize("head", [b"\xef\xbb\xbfword = 'caf\xc3\xa9'\r\n", b"# coding: latin-1\nword = 'caf\xe9'\n"])
def test_encodings(binary, head):
    (binary.dags / "dag.py").write_bytes(head + b"from airflow import DAG\r\ndag = DAG('d', description=word)\r\n")
    assert binary.dag()["description"] == "café"


def test_an_edit_is_seen_whatever_its_size_and_time_and_nothing_is_written_beside_it(binary):
    binary.env["PYTHONPYCACHEPREFIX"] = ""
    binary.env["PYTHONDONTWRITEBYTECODE"] = "1"  # for our own package; the file turns it off again
    binary.write("import sys; sys.dont_write_bytecode = False\n" + NAMED_BY_HELPER)
    for name in ("one", "two"):
        os.utime(binary.write(f"name = {name!r}", "helper.py"), (0, 0))
        assert ids(binary.describe()) == [name]
    assert sorted(os.listdir(binary.dags)) == ["dag.py", "helper.py"]
    assert len(os.listdir(binary.home / "cache")) == 2


def test_a_damaged_cache_is_rebuilt(binary):
    binary.dag(in_dag("pass"))
    (entry,) = (binary.home / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:20])
    assert binary.dag()["dag_id"] == "d"


def test_a_folder_swapped_by_symlink(binary):
    binary.dags.rmdir()
    binary.env["PYTHONPATH"] = str(binary.dags)  # so that the fork server lists it
    for name in ("one", "two"):
        (binary.home / name).mkdir()
        binary.dags.unlink(missing_ok=True)
        binary.dags.symlink_to(name)
        binary.write(f"name = {name!r}", f"{name}.py")
        binary.write(f"import {name} as helper\nfrom airflow import DAG\ndag = DAG(helper.name)")
        os.utime(binary.dags, (0, 0))
        outcome = binary.describe()
        assert (ids(outcome), outcome["inputs"]) == ([name], [str(binary.dags / f"{name}.py")])


def test_inputs_are_what_the_load_read(binary):
    helper, table = binary.write("name = 'd'", "helper.py"), binary.write("", "tables/a.json")
    outcome = binary.describe("""
        import pathlib, wave, helper
        here = pathlib.Path(__file__).resolve().parent
        [path.read_text() for path in (here / "tables").iterdir()]
        (here / "trace.log").write_text("loaded")
        (here / "trace.log").read_text()
        """)
    assert outcome["inputs"] == [helper, str(binary.dags / "tables"), table]


def test_a_missing_helper_makes_the_folder_an_input(binary):
    assert str(binary.dags) in binary.describe(NAMED_BY_HELPER)["inputs"]


def test_a_zip_with_a_package_and_a_template(binary):
    with zipfile.ZipFile(binary.dags / "all.zip", "w") as archive:
        archive.writestr(
            "first.py", in_dag("import lib.names\nBashOperator(task_id=lib.names.t, bash_command='sh/a.sh')")
        )
        archive.writestr("setup.py", "raise SystemExit")
        archive.writestr("lib/__init__.py", "")
        archive.writestr("lib/names.py", "t = 't'")
        archive.writestr("sh/a.sh", "echo {{ ds }}")
    assert ids(binary.describe(name="all.zip")) == ["d"]
    assert binary.run(process=binary.load("all.zip")).value == "2024-05-01"


def test_a_zip_whose_module_mentions_only_assets(binary):
    with zipfile.ZipFile(binary.dags / "all.zip", "w") as archive:
        archive.writestr("first.py", "from airflow.sdk import asset\n@asset(schedule=None)\ndef orders(): ...")
    assert ids(binary.describe(name="all.zip")) == ["orders"]


def test_classes_of_the_file_can_be_pickled(binary):
    body = """
        import pickle
        class Point: ...
        task(lambda: type(pickle.loads(pickle.dumps(Point()))) is Point, task_id="t")()
        """
    binary.write(in_dag(body))
    assert binary.run().value is True


def test_what_makes_a_load_unforkable(binary):
    for line, forkable in [
        ("open(__file__).close()", True),
        ("import socket; held = socket.socketpair()", False),
        ("import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", False),
        ("held = open(__file__)", False),
        ("import random; random.seed(1)", False),
        ("import tempfile; held = tempfile.TemporaryDirectory(dir=os.path.dirname(__file__))", False),
    ]:
        binary.write(in_dag(f"EmptyOperator(task_id='t')\n{line}"))
        assert binary.load().outcome == {"forkable": forkable, "tasks": {"d": ["t"]}}, line


def test_a_load_that_is_alone_is_not_forkable(binary):
    binary.write(in_dag("EmptyOperator(task_id='t')"))
    assert binary.load(alone=True).outcome == {"forkable": False, "tasks": {"d": ["t"]}}


def test_forks_of_one_load_get_their_own_random_numbers(binary):
    binary.write(in_dag("import random\ntask(lambda: random.random(), task_id='t')()"))
    loaded = binary.load().serve()
    assert binary.run(process=loaded.fork()).value != binary.run(process=loaded.fork()).value


def test_a_fork_counts_references_only_to_its_own_objects(binary):
    body = """
        import sys, weakref

        @task
        def t():
            before = sys.getrefcount(DAG)
            held = [DAG] * 5
            return [sys.getrefcount(DAG) - before, weakref.ref(type("Own", (), {})())() is None]

        t()
        """
    binary.write(in_dag(body))
    counted = 0 if sys.version_info[:2] in ((3, 12), (3, 13)) else 5
    assert binary.run(process=binary.load().serve().fork()).value == [counted, True]
