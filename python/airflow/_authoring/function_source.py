"""Turns a function into a script, for providers that run it in a container."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

# Its arguments are the files for the input, the result, the string arguments and the error.
_SCRIPT = """\
from __future__ import annotations

import sys
import {pickling_library}

{python_callable_source}

def _call_for_task():
    global virtualenv_string_args
    call = dict(args=[], kwargs={{}})
    if {has_arguments}:
        with open(sys.argv[1], "rb") as file:
            call = {pickling_library}.load(file)
    if {has_string_arguments}:
        with open(sys.argv[3]) as file:
            virtualenv_string_args = [line.strip() for line in file]
    try:
        result = {python_callable}(*call["args"], **call["kwargs"])
    except Exception as error:
        for path in sys.argv[4:5]:
            with open(path, "w") as file:
                file.write(str(error))
        raise
    with open(sys.argv[2], "wb") as file:
        if result is not None:
            {pickling_library}.dump(result, file)

_call_for_task()
"""


class _Serializers(dict[str, Any]):
    """Imports a library when it is chosen, since two of the three may not be installed."""

    def __getitem__(self, name: str) -> Any:
        return import_module(super().__getitem__(name))


_SERIALIZERS = _Serializers({name: name for name in ("pickle", "dill", "cloudpickle")})


def source_of(function: Callable[..., Any]) -> str:
    """The function's definition, without `@task` and the decorators above it, which mean nothing elsewhere."""
    text = inspect.getsource(function)
    # Nesting an indented function in a block leaves its multi-line strings as they are, where dedenting would not.
    tree = ast.parse(f"if True:\n{text}" if text[0].isspace() else text)
    definition = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)), None)
    if definition is None:
        raise TypeError(f"{function!r} cannot be sent to another Python. Define it with def.")
    names = [ast.unparse(decorator).partition("(")[0].split(".") for decorator in definition.decorator_list]
    last_of_airflow = max((i for i, name in enumerate(names) if {"task", "setup", "teardown"} & {*name}), default=-1)
    del definition.decorator_list[: last_of_airflow + 1]
    return ast.unparse(definition) + "\n"


def write_python_script(
    jinja_context: Mapping[str, Any], filename: str, render_template_as_native_obj: bool = False
) -> None:
    script = _SCRIPT.format(
        **jinja_context,
        has_arguments=bool(jinja_context.get("op_args") or jinja_context.get("op_kwargs")),
        has_string_arguments=bool(jinja_context.get("string_args_global", True)),
    )
    Path(filename).write_text(script, encoding="utf-8")
