"""Secrets backends: other places to keep Variables and connections."""

from airflow.secrets.base_secrets import BaseSecretsBackend

__all__ = ["BaseSecretsBackend"]
