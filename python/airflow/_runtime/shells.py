"""Starts a plain BashOperator's command from the process that loaded its file, which spares it a fork of Python.

That process serves other tasks too, so nothing here may run the user's code, ask the binary, or change the DAG.
Whatever would is left to a fork, as is every error. The binary does the rest of the operator's work.
"""

from __future__ import annotations

import copy
import functools
import logging
import os
import re
import shutil
import subprocess
import tempfile
from typing import Any

import jinja2

from airflow._authoring.dag import DAG, SdkDAG
from airflow._authoring.params import Param, ParamsDict
from airflow._authoring.templating import FILTERS
from airflow._authoring.unset import NOTSET
from airflow._execution import context as contexts
from airflow._execution import current, temporary, xcom
from airflow._execution.dagrun import DagRun
from airflow._execution.taskinstance import TaskInstance
from airflow._runtime import loading, output, stopping
from airflow.configuration import conf
from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.providers.standard.operators.bash import LONGEST_INLINE_COMMAND, BashOperator, last_line_as_is

# The command begins once the binary has recorded its process, and never if the binary dies first.
_GATE = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh")

_NAMES = {*FILTERS, "logical_date", "execution_date", "data_interval_start", "data_interval_end", "run_id"}
_HARMLESS = re.compile(rf"\{{\{{ *({'|'.join(_NAMES)}) *(\| *({'|'.join(FILTERS)}) *)?\}}\}}")
_TEMPLATE = re.compile(r"\{[{%#]")
# The gate's sh would drop other variables, or act on them and pass on something else.
_VARIABLE = re.compile(r"(?!(SHELLOPTS|BASHOPTS|OPTIND)$)[A-Za-z_][A-Za-z0-9_]*")

_NEED_PYTHON = (
    *(f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped")),
    *("_pre_execute_hook", "_post_execute_hook", "_expansion", "_is_mapped_over"),
    *("outlets", "multiple_outputs", "run_as_user", "start_from_trigger"),
)


def _methods() -> list[tuple[str, object]]:
    owners = (*BashOperator.__mro__[:-1], SubprocessHook, SdkDAG, DAG)
    return [item for owner in owners for item in vars(owner).items() if hasattr(item[1], "__get__")]


_OUR_METHODS = _methods()
_OUR_FIELDS = tuple(BashOperator.template_fields)
_OPERATOR_METHODS = {name for name, _ in _OUR_METHODS if hasattr(BashOperator, name)}


@functools.cache
def _bash() -> str | None:
    """None if the file or the settings have changed what any BashOperator or DAG does."""
    changed = _methods() != _OUR_METHODS or xcom.has_backend() or conf.get("core", "default_impersonation", "")
    return None if changed else shutil.which("bash")


@functools.cache
def _environment() -> dict[str, str]:
    return dict(os.environ)


@functools.cache
def _template_env(dag: DAG) -> jinja2.Environment:
    return dag.get_template_env()


def start(request: dict[str, Any], gate: int, output_pipe: int) -> tuple[int, dict[str, Any]] | None:
    """The command's process id and an `interp.Shell`, or None for a task that needs a fork."""
    folder = ""
    try:
        dag = loading.loaded_dag(request["dag_id"])
        if dag is None or not ((bash := _bash()) and _is_plain_dag(dag)):
            return None
        task = dag.task_dict[request["task_id"]]
        if not (_is_plain_task(task) and (rendered := _render(task, dag, request))):
            return None
        task, env = rendered
        shell = _describe(task)
        if task.cwd is None:
            folder = os.path.abspath(tempfile.mkdtemp(temporary.SUFFIX, "airflowtmp"))
        process = subprocess.Popen(
            [*_GATE, bash, "-c", task.bash_command],
            stdin=gate,
            stdout=output_pipe,
            stderr=output_pipe,
            cwd=folder or task.cwd,
            env=env,
            start_new_session=True,
        )
    except Exception:  # the fork meets it again, and reports it
        if folder:
            os.rmdir(folder)
        return None
    process.returncode = 0  # or subprocess would reap it before the fork server does
    return process.pid, shell | {"folder": folder}


def _is_plain_dag(dag: DAG) -> bool:
    return (
        type(dag) in (DAG, SdkDAG)
        and "get_template_env" not in vars(dag)
        and not (dag.user_defined_filters or dag.jinja_environment_kwargs or dag.render_template_as_native_obj)
        and dag.template_undefined in (jinja2.StrictUndefined, jinja2.Undefined)
        and _NAMES.isdisjoint(dag.user_defined_macros or ())
        and not dag.timetable._users_classes()
        and _need_no_check(dag.params)
    )


def _is_plain_task(task: Any) -> bool:
    is_bash_operator = type(task) is BashOperator
    return (
        is_bash_operator
        and _OPERATOR_METHODS.isdisjoint(vars(task))
        and tuple(task.template_fields) == _OUR_FIELDS
        and type(task.env) in (dict, type(None))
        and not any(getattr(task, name) for name in _NEED_PYTHON)
        and task.output_processor is last_line_as_is
        and task.output_encoding == "utf-8"
        and type(task.skip_on_exit_code) in (list, tuple, set)
        and all(type(status) is int for status in task.skip_on_exit_code)
        and _need_no_check(task.params)
        and output.is_only_destination(task.log)
    )


def _need_no_check(params: object) -> bool:
    return type(params) is ParamsDict and all(
        type(param) is Param and not param.schema and param.value is not NOTSET for param in params.values()
    )


def _render(task: Any, dag: DAG, request: dict[str, Any]) -> tuple[Any, dict[str, str]] | None:
    """A copy of the task with its templates rendered, and its environment."""
    task = copy.copy(task)
    task.resolve_template_files()
    texts = (task.bash_command, *(task.env or {}).values(), *([] if task.cwd is None else [task.cwd]))
    for text in texts:
        if type(text) is not str or task._names_file(text) or _TEMPLATE.search(_HARMLESS.sub("", text)):
            return None

    run = DagRun(request["run"], dag)
    ti = TaskInstance._from_record(request, run)
    context = contexts.Context(task=ti.task, task_instance=ti, dag_run=run)  # which name the task in its environment
    if any(map(_TEMPLATE.search, texts)):
        context = contexts.build(run, ti, {})
    current.active = current.Attempt(run, context)
    try:
        task.render_template_fields(context, _template_env(dag))
        env = task._env_within(_environment(), context)
    finally:
        current.active = None
    fits = len(task.bash_command) <= LONGEST_INLINE_COMMAND and all(map(_VARIABLE.fullmatch, env))
    # Its parent would be this process, so that `kill $PPID` would end the other tasks too.
    return (task, env) if fits and "PPID" not in task.bash_command else None


def _describe(task: Any) -> dict[str, Any]:
    shell = {
        "source": task._written_at._asdict(),
        "skip_on": [*task.skip_on_exit_code],
        "pushes": bool(task.do_xcom_push),
    }
    if task.log.isEnabledFor(logging.INFO):
        shell["preamble"] = output.marked(logging.INFO, f"Running: {task.bash_command}", "bash.py")
    if task.execution_timeout:
        seconds, overdue = stopping.limit_of(task)
        shell.update(timeout=seconds, overdue=f"AirflowTaskTimeout: {overdue}")
    return shell
