"""Makes virtual environments."""

from __future__ import annotations

import dataclasses
import fcntl
import hashlib
import json
import logging
import os
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path

from airflow._execution.variable import Variable
from airflow.configuration import conf
from airflow.exceptions import AirflowException
from airflow.providers.standard.hooks.subprocess import SubprocessHook

log = logging.getLogger("airflow.task")


@dataclasses.dataclass
class Virtualenv:
    """`requirements` are the lines of a requirements file. An empty `index_urls` means no index at all."""

    python: str
    system_site_packages: bool
    requirements: Sequence[str]
    pip_install_options: Sequence[str]
    index_urls: Sequence[str] | None

    def cached(self, cache: Path, hook: SubprocessHook) -> str:
        """Tasks with the same needs share one, and the first of them makes it while the others wait."""
        # Changing this Variable is how Airflow's users make every environment anew.
        identity = [dataclasses.astuple(self), Variable.get("PythonVirtualenvOperator.cache_key", "")]
        folder = cache.absolute() / f"venv-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]}"
        cache.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (folder / "complete").exists():
                log.info("Using the virtual environment in %s", folder)
            else:
                shutil.rmtree(folder, ignore_errors=True)
                self.create(folder, hook)
                (folder / "complete").touch()
        return str(folder / "bin" / "python")

    def create(self, folder: Path, hook: SubprocessHook) -> str:
        """Return the path of its Python."""
        python, with_uv = str(folder / "bin" / "python"), _uses_uv()
        log.info("Making a virtual environment in %s", folder)
        if with_uv:
            command = ["uv", "venv", "--allow-existing", "--python", self.python]
        elif shutil.which(self.python):
            # Installing pip takes seconds.
            command = [self.python, "-m", "venv", *([] if self.requirements else ["--without-pip"])]
        else:
            raise AirflowException(f"there is no {self.python} on the PATH. Install it, or change python_version.")
        shared = ["--system-site-packages"] if self.system_site_packages else []
        self._run(hook, "make the virtual environment", [*command, *shared, str(folder)])
        if self.system_site_packages and self.python == sys.executable and sys.prefix != sys.base_prefix:
            _share_our_packages(folder)
        if self.requirements:
            listing = folder / "requirements.txt"
            listing.write_text("\n".join(self.requirements) + "\n", encoding="utf-8")
            install = ["uv", "pip", "install", "--python", python] if with_uv else [python, "-m", "pip", "install"]
            options = [*(["--no-index"] if self.index_urls == [] else []), *self.pip_install_options]
            self._run(hook, "install the requirements", [*install, *options, "-r", str(listing)])
        return python

    def _run(self, hook: SubprocessHook, aim: str, command: list[str]) -> None:
        env = dict(os.environ)
        if self.index_urls:  # they may hold passwords, which a command line would show to everyone
            first, others = self.index_urls[0], " ".join(self.index_urls[1:])
            env.update(PIP_INDEX_URL=first, UV_DEFAULT_INDEX=first)
            if others:
                env.update(PIP_EXTRA_INDEX_URL=others, UV_INDEX=others)
        status, last_line = hook.run_command(command, env=env, cwd=os.getcwd())
        if status:
            raise AirflowException(f"could not {aim} (exit status {status}). The log has the cause. {last_line}")


def _uses_uv() -> bool:
    method = conf.get("standard", "venv_install_method", fallback="auto").lower()
    return method == "uv" or (method == "auto" and shutil.which("uv") is not None)


def _share_our_packages(folder: Path) -> None:
    """To venv, the system's packages are those of the base Python, but the user means those that tasks have."""
    lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages([sys.prefix]))
    next(folder.glob("lib/*/site-packages")).joinpath("_system_packages.pth").write_text("".join(lines), "utf-8")


def prepare_virtualenv(
    venv_directory: str,
    python_bin: str,
    system_site_packages: bool,
    requirements: Sequence[str] | None = None,
    requirements_file_path: str | None = None,
    pip_install_options: Sequence[str] | None = None,
    index_urls: Sequence[str] | None = None,
) -> str:
    lines = list(requirements or ())
    if requirements_file_path:
        lines += Path(requirements_file_path).read_text(encoding="utf-8-sig").splitlines()
    environment = Virtualenv(python_bin, system_site_packages, lines, pip_install_options or (), index_urls)
    return environment.create(Path(venv_directory), SubprocessHook())
