import pytest
from airflow.exceptions import AirflowException
from airflow.secrets.local_filesystem import LocalFilesystemBackend, load_variables


def saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return str(tmp_path / name)


def test_an_env_file_as_windows_saves_it(tmp_path):
    path = saved(tmp_path, "v.ENV", "\ufeff# note\r\n\r\nexport city=Zürich\r\nsum=a=b\r\n".encode())
    assert load_variables(path) == {"city": "Zürich", "sum": "a=b"}


@pytest.mark.parametrize(("key", "value"), [("quoted", '"hunter2"'), ("spaced", "hunter2 "), ("noted", "hunter2 # x")])
def test_what_a_shell_would_drop_is_kept_with_a_warning(tmp_path, caplog, key, value):
    assert load_variables(saved(tmp_path, "v.env", f"{key}={value}".encode())) == {key: value}
    assert f"the value of {key} in" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("c.env", b"db=hunter2\ndb=hunter2", "line 2 sets db again"),
        ("c.env", b"hunter2", "line 1 must have the form"),
        ("c.env", "db=hunter2".encode("utf-16"), "not UTF-8"),
        ("c.json", b'{"db": "hunter2",}', "not JSON"),
        ("c.json", b'["hunter2"]', "must hold an object"),
        ("c.json", b'{"db": ["hunter2", "hunter2"]}', "one URI or one object"),
        ("c.json", b'{"db": {"pasword": "hunter2"}}', "has pasword; the fields are"),
        ("c.txt", b"db=hunter2", "must end in"),
    ],
)
def test_a_bad_file_is_named_and_not_quoted(tmp_path, name, data, cause):
    with pytest.raises(AirflowException, match=cause) as raised:
        LocalFilesystemBackend(connections_file_path=saved(tmp_path, name, data)).get_connection("db")
    assert name in str(raised.value)
    assert "hunter2" not in str(raised.value)
