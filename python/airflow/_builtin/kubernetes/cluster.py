"""Which cluster an operator's arguments and connection name."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow._execution.connection import Connection
from airflow.exceptions import AirflowException, AirflowNotFoundException

DEFAULT_CONN_ID = "kubernetes_default"

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class Cluster:
    source: dict[str, Any]  # a kube.Source
    namespace: str
    sidecar_image: str | None
    sidecar_resources: Any


def find(conn_id: str | None, *, in_cluster: bool | None, config_file: str | None, context: str | None) -> Cluster:
    """An argument takes the place of the connection's field of the same meaning."""
    extra = _extra(conn_id)
    chosen = {
        "in_cluster": _is_set(extra.get("in_cluster") if in_cluster is None else in_cluster),
        "files": _absolute(config_file or extra.get("kube_config_path", "")),
        "text": _as_text(extra.get("kube_config", "")),
    }
    if sum(map(bool, chosen.values())) > 1:
        raise AirflowException(
            f"the task and its connection {conn_id!r} name the cluster in more than one way. "
            "Keep one of in_cluster, config_file (or kube_config_path) and kube_config."
        )
    if not any(chosen.values()):
        if os.environ.get("KUBERNETES_SERVICE_HOST") and (_SERVICE_ACCOUNT / "token").exists():
            chosen["in_cluster"] = True
        else:
            chosen["files"] = _absolute(os.environ.get("KUBECONFIG") or "~/.kube/config")

    options = {"context": context or extra.get("cluster_context"), "insecure": _is_set(extra.get("disable_verify_ssl"))}
    return Cluster(
        source=chosen | options,
        namespace=extra.get("namespace") or _own_namespace() or "default",
        sidecar_image=extra.get("xcom_sidecar_container_image"),
        sidecar_resources=json.loads(_as_text(extra.get("xcom_sidecar_container_resources", "null"))),
    )


def _extra(conn_id: str | None) -> dict[str, Any]:
    try:
        extra = Connection.get(conn_id).extra_dejson if conn_id else {}
    except AirflowNotFoundException:
        if conn_id != DEFAULT_CONN_ID:
            raise
        return {}
    with_old_names = {name.removeprefix("extra__kubernetes__"): value for name, value in extra.items()} | extra
    return {name: value for name, value in with_old_names.items() if value}


def _is_set(flag: object) -> bool:
    """A connection's URI can only hold text."""
    return str(flag).strip().lower() in ("true", "1", "yes")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _absolute(files: str | os.PathLike[str]) -> str:
    """The binary has a working directory of its own."""
    paths = filter(None, os.fspath(files).split(os.pathsep))
    return os.pathsep.join(os.path.abspath(os.path.expanduser(path)) for path in paths)


def _own_namespace() -> str | None:
    file = _SERVICE_ACCOUNT / "namespace"
    return file.read_text(encoding="utf-8").strip() if file.exists() else None
