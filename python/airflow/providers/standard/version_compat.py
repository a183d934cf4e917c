"""The flags by which code that builds on this provider chooses its path."""

from airflow import __version__
from airflow._authoring.operator import BaseOperator
from airflow._authoring.unset import ArgNotSet

__all__ = [
    "AIRFLOW_V_3_0_PLUS",
    "AIRFLOW_V_3_1_3_PLUS",
    "AIRFLOW_V_3_1_PLUS",
    "AIRFLOW_V_3_2_PLUS",
    "ArgNotSet",
    "BaseOperator",
    "get_base_airflow_version_tuple",
]


def get_base_airflow_version_tuple() -> tuple[int, ...]:
    return tuple(int(part) for part in __version__.split(".")[:3])


AIRFLOW_V_3_0_PLUS = get_base_airflow_version_tuple() >= (3, 0)
AIRFLOW_V_3_1_PLUS = get_base_airflow_version_tuple() >= (3, 1)
AIRFLOW_V_3_1_3_PLUS = get_base_airflow_version_tuple() >= (3, 1, 3)
AIRFLOW_V_3_2_PLUS = get_base_airflow_version_tuple() >= (3, 2)
