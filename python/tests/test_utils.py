"""The small helpers that providers borrow."""

import json
import os
import pickle
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest
from airflow._authoring.function_source import source_of, write_python_script
from airflow.sdk import task
from airflow.sdk.log import mask_secret, redact
from airflow.utils import helpers
from airflow.utils.email import build_mime_message
from airflow.utils.json import WebEncoder, XComDecoder, XComEncoder
from airflow.utils.process_utils import patch_environ


@pytest.mark.parametrize(
    ("mode", "pruned"), [("strict", {"b": 0, "c": {"d": []}, "e": ["", 1]}), ("truthy", {"e": [1]})]
)
def test_prune_dict(mode, pruned):
    assert helpers.prune_dict({"a": None, "b": 0, "c": {"d": [None]}, "e": ["", 1]}, mode) == pruned


def test_convert_camel_to_snake():
    assert helpers.convert_camel_to_snake("LocalTaskURL") == "local_task_url"


def test_patch_environ_restores_after_an_error(monkeypatch):
    monkeypatch.setenv("OLD", "before")
    with pytest.raises(LookupError, match="during"), patch_environ({"OLD": "during", "ADDED": "1"}):
        raise LookupError(os.environ["OLD"])
    assert (os.environ["OLD"], os.environ.get("ADDED")) == ("before", None)


def test_redact_hides_recorded_values_and_telling_keys():
    mask_secret({"password": "hunter22", "host": "example"})
    value = {"url": "hunter22@example", "nested": [{"Api_Key": ["k"], "port": 1}]}
    assert redact(value) == {"url": "***@example", "nested": [{"Api_Key": ["***"], "port": 1}]}


def test_blind_copies_are_delivered_and_not_shown(tmp_path):
    (report := tmp_path / "report.csv").write_text("1,2")
    message, recipients = build_mime_message("me@x", "a@x; b@x", "Hi", "<p>", [str(report)], cc=["c@x"], bcc="d@x")
    assert recipients == ["a@x", "b@x", "c@x", "d@x"]
    assert (message["To"], message["CC"]) == ("a@x, b@x", "c@x")
    assert "d@x" not in message.as_string()
    attachment = message.get_payload(1)
    assert (attachment.get_filename(), attachment.get_payload(decode=True)) == ("report.csv", b"1,2")


def test_json_for_others_drops_types_and_json_for_xcoms_keeps_them():
    value = (datetime(2024, 1, 1), date(2024, 1, 2), Decimal("1.5"))
    assert json.dumps(value, cls=WebEncoder) == '["2024-01-01T00:00:00+00:00", "2024-01-02", 1.5]'
    assert json.loads(json.dumps(value, cls=XComEncoder), cls=XComDecoder) == value


def test_a_decorated_function_runs_as_a_script(tmp_path):
    @task(
        retries=1,
    )
    def greet(name, times):
        return """{}
        !""".format(name * times)  # noqa: UP032

    script, given, result = (tmp_path / name for name in ("script.py", "given", "result"))
    given.write_bytes(pickle.dumps({"args": ["ho"], "kwargs": {"times": 2}}))
    details = {"python_callable": "greet", "python_callable_source": source_of(greet.function), "op_args": ["ho"]}
    write_python_script(details | {"pickling_library": "pickle", "string_args_global": False}, script)
    subprocess.run([sys.executable, script, given, result], check=True)
    assert pickle.loads(result.read_bytes()) == greet.function("ho", 2)
