"""What the binary told this interpreter about the installation."""

from __future__ import annotations

import os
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

    def dialect(self, preferred: int) -> int:
        """The dialect to follow where the code's imports suggest `preferred`."""
        return preferred if self.airflow_version == "auto" else int(self.airflow_version)


host = Host()
