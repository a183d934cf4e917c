"""Runs a DAG file and collects its DAGs."""

from __future__ import annotations

import atexit
import contextlib
import os
import random
import sys
import zipfile
import zipimport
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, NamedTuple
from zlib import crc32

from airflow._authoring import scope, source
from airflow._authoring.dag import DAG
from airflow._authoring.limits import MAX_SOURCE_BYTES
from airflow._authoring.source import Source
from airflow._execution.belongings import belongings
from airflow._host import host
from airflow._runtime import bytecode, output, policies, problems
from airflow.configuration import conf


class _Loaded(NamedTuple):
    dags: dict[str, DAG]
    process_id: int


_loaded = _Loaded({}, 0)


def load_dags(file: str) -> list[DAG]:
    """The DAGs of the file that this process is for. Raises whatever the file or a cluster policy raises."""
    source.set_dag_file(file)
    _forget_listings()
    return collect_dags(file)


def collect_dags(file: str) -> list[DAG]:
    """Those that a global name holds or a `with` block registered. A DagBag calls this in the midst of other files."""
    rules = policies.load()
    found: dict[int, DAG] = {}
    outer, scope.registered_dags[:] = list(scope.registered_dags), []
    try:
        for module in _run_zip(file) if file.endswith(".zip") else [run_file(file)]:
            # Not isinstance, which would wake lazy proxies among the globals.
            named = [value for value in vars(module).values() if DAG in type(value).__mro__]
            for dag in named:
                found.setdefault(id(dag), dag).fileloc = module.__file__ or file
        for dag in scope.registered_dags:
            if found.setdefault(id(dag), dag) is dag and not source.is_within(dag.fileloc, file):
                dag.fileloc = file
    finally:
        scope.registered_dags[:] = outer
        output.flush()
    return [dag for dag in found.values() if policies.admit(dag, rules)]


def _forget_listings() -> None:
    """The fork server may have listed a folder long ago, or before git-sync swapped it."""
    for folder in sys.path:
        if folder in host.paths or not source.is_installed(folder + os.sep):
            sys.path_importer_cache.pop(folder, None)


def module_name(file: str) -> str:
    """The same in every process, because XComs and pickles name classes by their module."""
    stem = os.path.basename(file).partition(".")[0]
    return f"dag_file_{crc32(os.fsencode(file.removeprefix(host.dags_folder))):08x}_{stem}"


def _run_module(name: str, file: str, text: bytes, loader: Any) -> ModuleType:
    spec = ModuleSpec(name, loader, origin=file)
    spec.has_location = True
    module = sys.modules[name] = module_from_spec(spec)
    exec(bytecode.compile_cached(text, file), vars(module))
    return module


def _check_size(size: int) -> None:
    """Compiling takes many times a source's size in memory."""
    if size > MAX_SOURCE_BYTES:
        raise ValueError(
            f"the file has {size >> 20} MiB of source, and the limit is {MAX_SOURCE_BYTES >> 20} MiB. "
            "Split it, or keep its data in a file that it reads."
        )


def run_file(file: str) -> ModuleType:
    _check_size(os.path.getsize(file))
    loader = SourceFileLoader(module_name(file), file)
    return _run_module(loader.name, file, loader.get_data(file), loader)


def _run_zip(archive: str) -> list[ModuleType]:
    """Run the modules at the top of the archive that look as if they define DAGs."""
    with zipfile.ZipFile(archive) as members:
        top = [info for info in members.infolist() if info.filename.endswith(".py") and "/" not in info.filename]
        _check_size(sum(info.file_size for info in top))
        texts = {info.filename: members.open(info).read(info.file_size) for info in top}
    sys.path.insert(0, archive)
    runs_all = not conf.getboolean("core", "dag_discovery_safe_mode")
    modules = []
    for member, text in sorted(texts.items()):
        if not (runs_all or _mentions_dags(text.lower())):
            continue
        name, file = member.removesuffix(".py"), os.path.join(archive, member)
        if getattr(sys.modules.get(name), "__file__", None) == file:  # an earlier one imported it
            modules.append(sys.modules[name])
        else:
            name = module_name(file) if name in sys.modules else name
            modules.append(_run_module(name, file, text, zipimport.zipimporter(archive)))
    return modules


def _mentions_dags(text: bytes) -> bool:
    """The test that internal/discover puts to plain files."""
    return b"airflow" in text and (b"dag" in text or b"asset" in text)


def load_for_tasks(file: str, alone: bool) -> dict[str, Any]:
    global _loaded
    before = set() if alone else unshareable()
    try:
        dags = load_dags(file)
    except BaseException as error:
        problem = problems.from_exception(error, Source(file, 0))
        output.write(problem["traceback"])
        return {"error": problem, "forkable": False}
    _loaded = _Loaded({dag.dag_id: dag for dag in dags}, os.getpid())
    return {"forkable": not alone and unshareable() <= before, "tasks": {dag.dag_id: dag.task_ids for dag in dags}}


def unshareable() -> set[object]:
    """What forks of this process could not each have as their own.

    A thread is lost in a fork. A socket or a file's position is shared. A finalizer, such as a
    TemporaryDirectory's, or an atexit function would be run by the first fork to end. A fork
    reseeds `random`, which would undo a seed that the file has set.
    """
    return belongings() | {random.getstate(), ("atexit", atexit._ncallbacks())}


def loaded_dag(dag_id: str) -> DAG | None:
    return _loaded.dags.get(dag_id)


@contextlib.contextmanager
def lend(dag: DAG) -> Iterator[None]:
    """Have attempts use a DAG that this process built by itself."""
    global _loaded
    before, _loaded = _loaded, _Loaded({dag.dag_id: dag}, os.getpid())
    try:
        yield
    finally:
        _loaded = before


def is_shared() -> bool:
    """Whether this process is one of several forks of the process that loaded the file."""
    return os.getpid() != _loaded.process_id
