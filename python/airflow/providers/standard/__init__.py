"""baram's own version of Airflow's standard provider."""

__version__ = "1.12.1"
