"""What the binary told this interpreter about the installation."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field


@dataclass
class Host:
    airflow_version: str = "auto"
    conf: dict[str, dict[str, str]] = field(default_factory=dict)
    airflow_home: str = os.path.expanduser("~/airflow")
    dags_folder: str = ""
    paths: list[str] = field(default_factory=list)
    cache_dir: str = ""
    base_url: str = "http://localhost:8080"
    prefer_built_in: list[str] = field(default_factory=list)  # providers, such as "ssh"
    has_workers: bool = False  # on other machines
    pod_queues: list[str] = field(default_factory=list)  # whose tasks each get a pod
    # True under `baram python`, where the process is the user's to run, and not a task's.
    is_interactive: bool = False

    def dialect(self, preferred: int) -> int:
        """The dialect to follow where the code's imports suggest `preferred`."""
        return preferred if self.airflow_version == "auto" else int(self.airflow_version)

    def page_url(self, dag_id: str, run_id: str | None = None) -> str:
        """The web UI's page of a DAG, or of one of its runs."""
        from urllib.parse import quote

        run = f"/runs/{quote(run_id, safe='')}" if run_id else ""
        return f"{self.base_url.rstrip('/')}/dags/{quote(dag_id)}{run}"


host = Host()


def _ask_for_settings() -> None:
    """Under `baram python` no `configure` command comes."""
    from airflow._runtime import channel

    settings = channel.call("settings")
    vars(host).update({name: settings[name] for name in vars(host) if settings.get(name)}, is_interactive=True)
    sys.path += [path for path in host.paths if path not in sys.path]


if os.environ.get("BARAM_CHANNEL"):
    _ask_for_settings()
