"""Does once, in the fork server, what every task would otherwise do for itself."""

from __future__ import annotations

import contextlib
import tempfile
from datetime import datetime

import pendulum

from airflow import _finder
from airflow._authoring.dag import DAG
from airflow._runtime import wire
from airflow.exceptions import AirflowException


def warm_up() -> None:
    _finder.import_everything()
    # A bad setting or a full disk is reported by the load or the task that meets it.
    with contextlib.suppress(AirflowException, OSError, ValueError, KeyError):
        _fill_caches()


def _fill_caches() -> None:
    """Make first use of what imports or compiles something when it is first used."""
    datetime.strptime("2024-01-01", "%Y-%m-%d")
    pendulum.timezone("Europe/Paris")
    wire.read_time("2024-01-01T00:00:00Z").format("YYYY-MM-DD")
    DAG("warm_up", start_date=datetime(2024, 1, 1)).get_template_env().from_string("{{ 1 }}").render()
    tempfile.gettempdir()
