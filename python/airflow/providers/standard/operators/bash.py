"""Tasks that run a shell command."""

from __future__ import annotations

import functools
import os
import shutil
import signal
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._execution import temporary
from airflow._execution.context import context_to_airflow_vars
from airflow.exceptions import AirflowException, AirflowSkipException
from airflow.providers.standard.hooks.subprocess import SubprocessHook, SubprocessResult

# Linux takes 128 KiB in one argument, and a character may need four bytes.
LONGEST_INLINE_COMMAND = 32_000


def last_line_as_is(output: str) -> str:
    return output


class BashOperator(BaseOperator):
    """Runs a command or a script template in bash, and returns the last line that it prints."""

    template_fields: Collection[str] = ("bash_command", "env", "cwd")
    template_ext: Sequence[str] = (".sh", ".bash")
    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        bash_command: str,
        env: dict[str, str] | None = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        skip_on_exit_code: int | Container[int] | None = 99,
        skip_exit_code: int | None = None,  # the name before Airflow 2.6
        cwd: str | None = None,
        output_processor: Callable[[str], Any] = last_line_as_is,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        skips = skip_on_exit_code if skip_exit_code is None else skip_exit_code
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        self.skip_on_exit_code = [skips] if isinstance(skips, int) else skips or []
        self.cwd = cwd
        self.output_processor = output_processor

    @functools.cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def get_env(self, context: Any) -> dict[str, str]:
        return self._env_within(os.environ, context)

    def _env_within(self, ours: Mapping[str, str], context: Any) -> dict[str, str]:
        inherited = ours if self.env is None or self.append_env else {}
        return {**inherited, **(self.env or {}), **context_to_airflow_vars(context, in_env_var_format=True)}

    def execute(self, context: Any) -> Any:
        if not isinstance(self.bash_command, str):
            raise AirflowException(f"bash_command must be a string, and it was rendered as {self.bash_command!r}")
        if self.cwd is not None and not os.path.isdir(self.cwd):
            raise AirflowException(f"cwd must be a folder that exists, and {self.cwd!r} is not")
        env = self.get_env(context)
        for name, value in env.items():
            if not isinstance(value, str | bytes | os.PathLike):
                raise AirflowException(f"env[{name!r}] must be a string, not {type(value).__name__}")

        self.log.info("Running: %s", self.bash_command)
        status, output = self._run(env)
        if status in self.skip_on_exit_code:
            raise AirflowSkipException(f"the command exited with status {status}")
        if status < 0:
            raise AirflowException(f"the command was ended by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise AirflowException(f"the command exited with status {status}")
        return self.output_processor(output)

    def _run(self, env: dict[str, str]) -> SubprocessResult:
        bash = shutil.which("bash") or "bash"
        run = functools.partial(
            self.subprocess_hook.run_command, env=env, output_encoding=self.output_encoding, cwd=self.cwd
        )
        if len(self.bash_command) <= LONGEST_INLINE_COMMAND:
            return run([bash, "-c", self.bash_command])
        with temporary.script(self.bash_command) as script:
            return run([bash, script])

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()
