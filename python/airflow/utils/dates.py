"""Date helpers of Airflow 1.10 and 2."""

from __future__ import annotations

from datetime import datetime, timedelta

from airflow.utils import timezone


def days_ago(n: float, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> datetime:
    """That time of day, `n` days before today in the default time zone."""
    now = datetime.now(timezone.default_timezone())
    return now.replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - timedelta(days=n)


def parse_execution_date(execution_date_str: str) -> datetime:
    moment: datetime = timezone.parse(execution_date_str)
    return moment
