"""The authoring API of Airflow 1.10, 2 and 3, as baram implements it.

The code lives in `_authoring` (what a DAG file builds), `_execution` (what a running task sees) and
`_runtime` (what the binary drives). `_aliases` gives it the import paths that Airflow has had.
"""

from airflow import _finder

# Providers choose their code path from this, so it is the version of Airflow that we stand in for.
__version__ = "3.1.8"

_finder.install()
__getattr__ = _finder.exports(__name__)
