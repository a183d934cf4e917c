"""ObjectStoragePath."""

import sys

import pytest
from airflow._execution.encoding import decode, encode
from airflow.io import attach
from airflow.io.path import ObjectStoragePath
from airflow.operators.bash import BashOperator


def test_a_path_is_taken_apart_and_put_together_with_no_store():
    path = ObjectStoragePath("s3://aws@lake") / "in" / "a.csv.gz"
    assert path == ObjectStoragePath("s3://lake/in/a.csv.gz", conn_id="aws") == decode(encode(path))
    assert path != ObjectStoragePath("s3://lake/in/a.csv.gz")
    assert (path.bucket, path.key, path.namespace, path.stem) == ("lake", "in/a.csv.gz", "s3://lake", "a.csv")
    assert [str(parent) for parent in path.parents] == ["s3://aws@lake/in", "s3://aws@lake/"]
    assert str(path.with_name("b") / "/top") == "s3://aws@lake/top"


def test_a_path_in_a_template_field_is_rendered():
    operator = BashOperator(task_id="t", bash_command="true")
    rendered = operator.render_template(ObjectStoragePath("s3://aws@lake/{{ ds }}"), {"ds": "2024-05-01"})
    assert rendered == ObjectStoragePath("s3://aws@lake/2024-05-01")


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ModuleNotFoundError, match="needs the package fsspec"):
        ObjectStoragePath("s3://lake/a").exists()


def test_a_missing_provider_is_named():
    pytest.importorskip("fsspec")
    with pytest.raises(ValueError, match="Install apache-airflow-providers-google"):
        ObjectStoragePath("gs://lake/a").exists()


def test_files_are_written_listed_and_moved_between_stores(tmp_path):
    attach("memory", fs=pytest.importorskip("fsspec").filesystem("memory"))
    folder = ObjectStoragePath(f"file://{tmp_path}") / "in"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.txt").write_text("one")
    (folder / "deep" / "b.txt").write_bytes(b"three")
    assert [path.name for path in folder.iterdir()] == ["a.txt", "deep"]
    assert [(path.name, path.stat().st_size) for path in folder.rglob("*.txt")] == [("a.txt", 3), ("b.txt", 5)]

    remote = ObjectStoragePath("memory://lake/out")
    folder.move(remote, recursive=True)
    assert not folder.exists()
    assert (remote / "deep/b.txt").rename("c.txt").read_text() == "three"
    assert [path.key for path in remote.rglob("*.txt")] == ["out/a.txt", "out/deep/c.txt"]
