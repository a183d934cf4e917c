"""Switches a task's process to its `run_as_user`."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from airflow._host import host
from airflow.configuration import conf
from airflow.exceptions import AirflowFailException

if TYPE_CHECKING:
    from airflow._authoring.operator import BaseOperator


def assume(task: BaseOperator) -> None:
    """There is no way back, so `dag.test()`, whose tasks share the caller's process, does not switch."""
    name = task.run_as_user or conf.get("core", "default_impersonation", "")
    if not name or host.is_interactive:
        return
    import pwd

    setting = "run_as_user" if task.run_as_user else "[core] default_impersonation"
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise AirflowFailException(f"{setting} is {name!r}, and this machine has no such user") from None
    if user.pw_uid == os.geteuid():
        return
    if os.geteuid() != 0:
        raise AirflowFailException(
            f"{setting} is {name!r}, and only root can switch users. "
            f"Run baram as root or as {name}, or remove the setting."
        )
    _import_our_modules()
    os.initgroups(name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.environ.update(HOME=user.pw_dir, USER=name, LOGNAME=name)


def _import_our_modules() -> None:
    """This package is unpacked in a folder that the other user may not be able to read."""
    from importlib import import_module
    from pathlib import Path

    package = Path(__file__).parent.parent
    for file in package.rglob("*.py"):
        with contextlib.suppress(ImportError):  # it wraps a library that is not installed
            import_module(".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"))
