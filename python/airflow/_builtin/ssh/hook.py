from __future__ import annotations

import getpass
from collections.abc import Mapping
from typing import Any, NoReturn

from airflow._authoring.unset import NOTSET
from airflow._builtin.ssh import jobs
from airflow._builtin.ssh.client import Client
from airflow._execution import actions
from airflow._execution.connection import BaseHook
from airflow.exceptions import AirflowException

CMD_TIMEOUT = 10
_PORT = 22


class SSHHook(BaseHook):
    """A host and a way to log in to it. An argument takes precedence over the connection."""

    conn_name_attr = "ssh_conn_id"
    default_conn_name = "ssh_default"
    conn_type = "ssh"
    hook_name = "SSH"

    def __init__(
        self,
        ssh_conn_id: str | None = None,
        remote_host: str | None = "",
        username: str | None = None,
        password: str | None = None,
        key_file: str | None = None,
        port: int | None = None,
        conn_timeout: float | None = None,
        cmd_timeout: Any = NOTSET,
        keepalive_interval: float = 30,
        banner_timeout: float = 30.0,
        disabled_algorithms: Mapping[str, list[str]] | None = None,
        ciphers: list[str] | None = None,
        auth_timeout: float | None = None,
        host_proxy_cmd: str | None = None,
        timeout: float | None = None,  # conn_timeout's old name
    ) -> None:
        super().__init__()
        extra: dict[str, Any] = {}
        if ssh_conn_id is not None:
            connection = self.get_connection(ssh_conn_id)
            extra = connection.extra_dejson
            remote_host = remote_host or connection.host
            username = _first(username, connection.login)
            password = _first(password, connection.password)
            port = _first(port, connection.port)

        self._extra = extra
        self.ssh_conn_id = ssh_conn_id
        self.remote_host = remote_host
        self.port = port or _PORT
        self.username = username or getpass.getuser()
        self.password = password
        self.key_file = _first(key_file, extra.get("key_file"))
        self.pkey = extra.get("private_key") or None
        self.look_for_keys = not _says(extra, "look_for_keys", "false")

        self.host_key = extra.get("host_key") or None
        self.no_host_key_check = _says(extra, "no_host_key_check", "true", unset=self.host_key is None)
        self.allow_host_key_change = _says(extra, "allow_host_key_change", "true")

        self.conn_timeout = _first(conn_timeout, extra.get("conn_timeout"), timeout, extra.get("timeout"))
        self.cmd_timeout = (extra.get("cmd_timeout", CMD_TIMEOUT) or None) if cmd_timeout is NOTSET else cmd_timeout
        self.banner_timeout = banner_timeout
        self.auth_timeout = auth_timeout
        self.keepalive_interval = keepalive_interval

        # For these two alone, the provider lets the connection win.
        self.disabled_algorithms = extra.get("disabled_algorithms", disabled_algorithms)
        self.ciphers = extra.get("ciphers", ciphers)
        self.compress = not _says(extra, "compress", "false")
        self.host_proxy_cmd = host_proxy_cmd
        self.client: Client | None = None
        self._check()

    def _check(self) -> None:
        where = f"connection {self.ssh_conn_id!r}"
        if not self.remote_host:
            raise AirflowException("SSHHook has no remote_host. Pass one, or name a connection that has a host.")
        if self.host_key and self.no_host_key_check:
            raise ValueError(f"{where} has a host_key, and no_host_key_check says not to check it. Remove one of them.")
        if self.pkey and self.key_file:
            raise AirflowException(f"{where} has a private_key, and there is a key_file too. Remove one of them.")

    def __enter__(self) -> SSHHook:
        return self

    def __exit__(self, *_: object) -> None:
        self.client = None

    def get_conn(self) -> Client:
        """Log in once, so that a host that cannot be reached is an error here."""
        self.client = Client(jobs.target(self))
        self.client.run(None)
        return self.client

    def exec_ssh_client_command(
        self,
        ssh_client: Client,
        command: str,
        get_pty: bool,
        environment: Mapping[str, Any] | None,
        timeout: Any = NOTSET,
    ) -> tuple[int, bytes, bytes]:
        """Run a command with its output going to the log, and return its exit status, stdout and stderr."""
        if not isinstance(ssh_client, Client):
            raise actions.unsupported("SSHHook", "a client that its own get_conn did not make", provider="ssh")
        self.log.info("Running command: %s", command)
        timeout = self.cmd_timeout if timeout is NOTSET else timeout
        result = ssh_client.run(jobs.command(command, get_pty=get_pty, environment=environment, timeout=timeout))
        return result["status"], jobs.stream(result, "stdout"), jobs.stream(result, "stderr")

    def test_connection(self) -> tuple[bool, str]:
        try:
            self.get_conn()
        except AirflowException as error:
            return False, str(error)
        return True, "Connection successfully tested"

    def get_tunnel(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise actions.unsupported("SSHHook", "tunnels", provider="ssh")

    create_tunnel = get_tunnel


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _says(extra: Mapping[str, Any], key: str, word: str, *, unset: bool = False) -> bool:
    return unset if extra.get(key) is None else str(extra[key]).lower() == word
