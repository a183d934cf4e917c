"""The environment of this process, and programs run from it."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence


@contextlib.contextmanager
def patch_environ(new_env_variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in new_env_variables if name in os.environ}
    os.environ.update(new_env_variables)
    try:
        yield
    finally:
        for name in new_env_variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def execute_in_subprocess(cmd: Sequence[str], cwd: str | None = None, env: Mapping[str, str] | None = None) -> None:
    """Run a program with its output in the task's log, and raise if it fails."""
    subprocess.run(cmd, cwd=cwd, env=env, check=True)
