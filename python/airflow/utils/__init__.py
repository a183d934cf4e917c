"""Airflow's small helpers. Most modules under this path are aliases."""

from airflow import _finder

__getattr__ = _finder.exports(__name__)
