"""Tasks that call a function in another Python. Only its source goes there, so it imports what it needs itself."""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import json
import os
import signal
import sys
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import airflow
from airflow._authoring.templating import ResolveMixin
from airflow._execution import current, temporary
from airflow._host import host
from airflow._runtime import channel
from airflow.exceptions import AirflowException, AirflowSkipException
from airflow.providers.standard.elsewhere import callee
from airflow.providers.standard.elsewhere.context import IMPORTED, portable
from airflow.providers.standard.elsewhere.virtualenv import Virtualenv
from airflow.providers.standard.hooks.package_index import PackageIndexHook
from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator

_SERIALIZERS = ("pickle", "cloudpickle", "dill")


def _definition(function: Callable[..., Any]) -> tuple[str, int]:
    """The function's text from its `def` on, and the line at which that starts."""
    if hasattr(function, "__wrapped__"):
        raise AirflowException(
            f"a decorator wraps {function.__name__}, and only the function's own text goes to the other Python. "
            "Apply the decorator to a function that is defined inside it."
        )
    lines, first = inspect.getsourcelines(function)
    indented = lines[0][0].isspace()
    statement: Any = ast.parse("if True:\n" * indented + "".join(lines)).body[0]
    decorator_lines = statement.body[0].lineno - 2 if indented else statement.lineno - 1
    return "".join(lines[decorator_lines:]), first + decorator_lines


def _listed(value: Any) -> Any:
    if value is None or isinstance(value, ResolveMixin):
        return value
    return [value] if isinstance(value, str) else sorted(value) if isinstance(value, set) else list(value)


class _BasePythonVirtualenvOperator(PythonOperator):
    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        serializer: str | None = None,
        use_dill: bool = False,  # Airflow 2's way to say serializer="dill"
        string_args: Iterable[str] | None = None,
        expect_airflow: bool = True,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: dict[str, str] | None = None,
        inherit_env: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(python_callable=python_callable, **kwargs)
        if not inspect.isfunction(python_callable) or python_callable.__name__ == "<lambda>":
            raise ValueError(f"task {self.task_id!r} runs in another Python, so its function must be made with def")
        if inspect.isgeneratorfunction(python_callable):
            raise ValueError(f"task {self.task_id!r} runs in another Python, so its function cannot yield")
        self.serializer = serializer or ("dill" if use_dill else "pickle")
        if self.serializer not in _SERIALIZERS:
            raise AirflowException(f"serializer cannot be {serializer!r}. Choose from: {', '.join(_SERIALIZERS)}.")
        self.string_args = string_args or []
        self.expect_airflow = expect_airflow
        self.skip_on_exit_code = [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        self.env_vars = env_vars
        self.inherit_env = inherit_env

    @functools.cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def get_python_source(self) -> str:
        return _definition(self.python_callable)[0]

    def execute(self, context: Any) -> Any:
        if find_spec(self.serializer) is None:
            raise AirflowException(f"serializer={self.serializer!r} needs that package in {sys.executable} too")
        self._imported = [key for key in IMPORTED if key in context and key not in self.op_kwargs]
        return super().execute(portable(context))

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()

    def _call_in(self, python: str) -> Any:
        with temporary.folder("venv-call") as name:
            folder, descriptor = Path(name), channel.lend()
            self._write_call(folder, descriptor)
            status, _ = self.subprocess_hook.run_command(
                [python, "-u", callee.__file__, name],
                env={**(os.environ if self.inherit_env else {}), **(self.env_vars or {})},
                cwd=os.getcwd(),
                pass_fds=[descriptor] if descriptor else [],
            )
            if status in self.skip_on_exit_code:
                raise AirflowSkipException(f"the function's Python exited with status {status}")
            if (folder / "error").exists():
                raise AirflowException((folder / "error").read_text(encoding="utf-8"))
            if status < 0:
                raise AirflowException(f"{python} was ended by signal {-status} ({signal.strsignal(-status)})")
            if status:
                raise AirflowException(f"{python} exited with status {status}")
            return self._read_result(folder / "result")

    def _write_call(self, folder: Path, descriptor: int | None) -> None:
        kwargs = {key: value for key, value in self.op_kwargs.items() if key not in self._imported}
        try:
            callee.dump((list(self.op_args), kwargs), folder / "arguments", self.serializer)
        except Exception as error:
            raise AirflowException(
                f"{self.serializer} cannot send the function's arguments to the other Python: {error}. "
                "Pass plainer values, or choose another serializer."
            ) from error
        code = self.python_callable.__code__
        call = {
            "name": code.co_name,
            "source": self.get_python_source(),
            "file": code.co_filename,
            "line": _definition(self.python_callable)[1],
            "serializer": self.serializer,
            "string_args": [str(argument).strip() for argument in self.string_args],
            "from_airflow": [key for key in self._imported if key in self.op_kwargs],
            "expect_airflow": bool(self.expect_airflow),
            "dag_module": self.python_callable.__module__ if code.co_filename == self.dag.fileloc else "__main__",
            "package_root": os.path.dirname(os.path.dirname(airflow.__file__)),
            "host": dataclasses.asdict(host) | {"airflow_version": str(current.dialect())},
            "channel": descriptor,
        }
        (folder / "call.json").write_text(json.dumps(call), encoding="utf-8")

    def _read_result(self, path: Path) -> Any:
        if not path.exists():  # the function called sys.exit(0)
            return None
        try:
            return callee.load(path, self.serializer)
        except Exception as error:
            raise AirflowException(
                f"the function's result cannot be read outside its own Python: {error}. Return plainer values."
            ) from error


class PythonVirtualenvOperator(_BasePythonVirtualenvOperator):
    """Calls a function in a virtual environment that is made for it."""

    template_fields: Collection[str] = (
        *PythonOperator.template_fields,
        "requirements",
        "index_urls",
        "index_urls_from_connection_ids",
        "venv_cache_path",
    )
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: Iterable[str] | str | None = None,
        python_version: str | float | None = None,
        system_site_packages: bool = True,
        pip_install_options: list[str] | None = None,
        index_urls: Collection[str] | str | None = None,
        index_urls_from_connection_ids: Collection[str] | str | None = None,
        venv_cache_path: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.requirements = _listed(requirements) or []
        self.python_version = python_version
        self.system_site_packages = system_site_packages
        self.pip_install_options = pip_install_options
        self.index_urls = _listed(index_urls)
        self.index_urls_from_connection_ids = _listed(index_urls_from_connection_ids)
        self.venv_cache_path = venv_cache_path

    def execute_callable(self) -> Any:
        environment = self._environment()
        if self.venv_cache_path:
            return self._call_in(environment.cached(Path(self.venv_cache_path), self.subprocess_hook))
        with temporary.folder("venv") as folder:
            return self._call_in(environment.create(Path(folder), self.subprocess_hook))

    def _environment(self) -> Virtualenv:
        is_ours = str(self.python_version or 3) in ("3", "{}.{}".format(*sys.version_info))
        requirements = [line for item in _listed(self.requirements) for line in str(item).splitlines() if line.strip()]
        if self.serializer != "pickle" and not (self.system_site_packages and is_ours):
            requirements.append(self.serializer)
        urls = _listed(self.index_urls)
        for conn_id in _listed(self.index_urls_from_connection_ids) or ():
            urls = [*(urls or ()), PackageIndexHook(conn_id).get_connection_url()]
        return Virtualenv(
            python=sys.executable if is_ours else f"python{self.python_version}",
            system_site_packages=self.system_site_packages,
            requirements=requirements,
            pip_install_options=self.pip_install_options or (),
            index_urls=urls,
        )


class ExternalPythonOperator(_BasePythonVirtualenvOperator):
    """Calls a function in a Python that is already installed."""

    template_fields: Collection[str] = (*PythonOperator.template_fields, "python")

    def __init__(self, *, python: str | os.PathLike[str], expect_pendulum: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not python:
            raise ValueError(f"task {self.task_id!r} needs python=, the path of the interpreter to use")
        self.python = python
        self.expect_pendulum = expect_pendulum

    def execute_callable(self) -> Any:
        if not (os.path.isabs(self.python) and os.path.isfile(self.python)):
            raise ValueError(f"python must be the absolute path of an interpreter, and {str(self.python)!r} is not")
        return self._call_in(os.fspath(self.python))


class BranchPythonVirtualenvOperator(BranchPythonOperator, PythonVirtualenvOperator):
    pass


class BranchExternalPythonOperator(BranchPythonOperator, ExternalPythonOperator):
    pass
