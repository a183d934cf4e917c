"""The version of Airflow that this package stands in for."""

from airflow import __version__

version = __version__
