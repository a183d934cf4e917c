from __future__ import annotations

import copy
from base64 import b64encode
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any

from airflow._authoring.operator import BaseOperator
from airflow._authoring.unset import NOTSET
from airflow._builtin.ssh import jobs
from airflow._builtin.ssh.hook import SSHHook
from airflow._execution import actions
from airflow.configuration import conf
from airflow.exceptions import AirflowException, AirflowSkipException

_PLAIN_HOOKS = (SSHHook.__module__, "airflow.providers.ssh.hooks.ssh")


class SSHOperator(BaseOperator):
    """Runs a command on another machine. No Python process waits for it."""

    template_fields: Sequence[str] = ("command", "environment", "remote_host")
    template_ext: Sequence[str] = (".sh", ".bash", ".csh", ".zsh", ".dash", ".ksh")
    template_fields_renderers = {"command": "bash", "environment": "python"}  # noqa: RUF012

    def __init__(
        self,
        *,
        ssh_hook: Any = None,
        ssh_conn_id: str | None = None,
        remote_host: str | None = None,
        command: str | None = None,
        conn_timeout: float | None = None,
        cmd_timeout: Any = NOTSET,
        environment: Mapping[str, Any] | None = None,
        get_pty: bool = False,
        banner_timeout: float = 30.0,
        skip_on_exit_code: int | Container[int] | None = None,
        timeout: float | None = None,  # what old releases had for both timeouts
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if hasattr(ssh_hook, "exec_ssh_client_command"):
            self.ssh_hook = ssh_hook
        elif ssh_hook is not None and not ssh_conn_id:
            raise AirflowException(f"ssh_hook must be an SSHHook, not {ssh_hook!r}. For a connection, use ssh_conn_id.")
        self.ssh_conn_id = ssh_conn_id
        self.remote_host = remote_host
        self.command = command
        self.conn_timeout = timeout if conn_timeout is None else conn_timeout
        self.cmd_timeout = timeout if cmd_timeout is NOTSET and timeout is not None else cmd_timeout
        self.environment = environment
        self.get_pty = get_pty
        self.banner_timeout = banner_timeout
        if not isinstance(skip_on_exit_code, Container):
            skip_on_exit_code = [] if skip_on_exit_code is None else [skip_on_exit_code]
        self.skip_on_exit_code = skip_on_exit_code

    @cached_property
    def ssh_hook(self) -> Any:
        if not self.ssh_conn_id:
            raise AirflowException("SSHOperator has no host to log in to. Give it ssh_conn_id or ssh_hook.")
        return SSHHook(
            ssh_conn_id=self.ssh_conn_id,
            remote_host=self.remote_host,
            conn_timeout=self.conn_timeout,
            cmd_timeout=self.cmd_timeout,
            banner_timeout=self.banner_timeout,
        )

    @property
    def hook(self) -> Any:
        return self.ssh_hook

    def get_hook(self) -> Any:
        return self.ssh_hook

    def get_ssh_client(self) -> Any:
        return self._own_hook().get_conn()

    def exec_ssh_client_command(self, ssh_client: Any, command: str) -> tuple[int, bytes, bytes]:
        outcome: tuple[int, bytes, bytes] = self.hook.exec_ssh_client_command(
            ssh_client, command, get_pty=self.get_pty, environment=self.environment, timeout=self.cmd_timeout
        )
        return outcome

    def run_ssh_client_command(self, ssh_client: Any, command: str, context: Any = None) -> bytes:
        status, stdout, stderr = self.exec_ssh_client_command(ssh_client, command)
        self.raise_for_status(status, stderr, context=context)
        return stdout

    def raise_for_status(self, exit_status: int, stderr: bytes, context: Any = None) -> None:
        if context and self.do_xcom_push:
            context["task_instance"].xcom_push(key="ssh_exit", value=exit_status)
        if exit_status in self.skip_on_exit_code:
            raise AirflowSkipException(f"the SSH command's exit status {exit_status} is in skip_on_exit_code")
        if exit_status != 0:
            raise AirflowException(f"the SSH command failed with exit status = {exit_status}")

    def execute(self, context: Any = None) -> Any:
        if not isinstance(self.command, str):
            raise AirflowException(f"SSHOperator needs a command as text, and has {self.command!r}")
        self.get_pty = self.get_pty or self.command.startswith("sudo")
        hook = self._own_hook()
        if self._overrides("get_ssh_client", "exec_ssh_client_command", "run_ssh_client_command") or _is_custom(hook):
            with self.get_ssh_client() as client:
                return _as_xcom(self.run_ssh_client_command(client, self.command, context=context))

        self.log.info("Running command on %s: %s", hook.remote_host, self.command)
        command = jobs.command(
            self.command,
            get_pty=self.get_pty,
            environment=self.environment,
            timeout=hook.cmd_timeout if self.cmd_timeout is NOTSET else self.cmd_timeout,
            keep_stdout=self._wants_stdout(context),
            keep_stderr=self._overrides("raise_for_status"),
        )
        return actions.perform(self, context, jobs.KIND, {"target": jobs.target(hook), "command": command}, then="_end")

    def _end(self, context: Any, result: Mapping[str, Any]) -> Any:
        self.raise_for_status(result["status"], jobs.stream(result, "stderr"), context=context)
        if "stdout" in result.get("overflow", ()):  # the work is done, and failing would repeat it
            self.log.warning("There is no XCom, since the output is over %s. The log has it.", jobs.KEPT_LIMIT)
            return None
        return _as_xcom(jobs.stream(result, "stdout"))

    def _own_hook(self) -> Any:
        """A hook made at top level is shared by tasks, which may each name another host."""
        changes = {"remote_host": self.remote_host, "conn_timeout": self.conn_timeout}
        changes = {name: value for name, value in changes.items() if value and value != getattr(self.hook, name, None)}
        if changes:
            self.ssh_hook = copy.copy(self.hook)
            vars(self.ssh_hook).update(changes, client=None)
        return self.hook

    def _wants_stdout(self, context: Any) -> bool:
        is_the_task = bool(context) and context.get("task") is self
        has_reader = self.do_xcom_push or self._post_execute_hook or self._overrides("execute", "post_execute")
        return bool(has_reader) or not is_the_task

    def _overrides(self, *names: str) -> bool:
        return any(getattr(getattr(self, name), "__func__", None) is not getattr(SSHOperator, name) for name in names)


def _is_custom(hook: Any) -> bool:
    """Whether the hook logs in or runs commands in a way of its own, which Go cannot know."""
    methods = (hook.get_conn, hook.exec_ssh_client_command)
    if any(getattr(method, "__module__", None) not in _PLAIN_HOOKS for method in methods):
        return True
    return bool(hook.pkey) and not jobs.key_text(hook)["private_key"]


def _as_xcom(stdout: bytes) -> bytes | str:
    return stdout if conf.getboolean("core", "enable_xcom_pickling", fallback=False) else b64encode(stdout).decode()
