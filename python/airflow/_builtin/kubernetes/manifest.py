"""The parts of a pod's manifest that follow a rule: templates, names, labels and the XCom sidecar."""

from __future__ import annotations

import itertools
import logging
import os
import random
import re
import string
import unicodedata
from pathlib import Path
from typing import Any

from airflow._builtin.kubernetes import models as k8s
from airflow._runtime import channel
from airflow.exceptions import AirflowException
from airflow.utils.hashlib_wrapper import md5

# internal/action/pod/xcom.go has these too.
_SIDECAR = "airflow-xcom-sidecar"
_XCOM_FOLDER = "/airflow/xcom"
_AWAIT_DISMISSAL = f'trap "exit 0" INT TERM; until [ -e {_XCOM_FOLDER}/.collected ]; do sleep 1; done'

_LONGEST_NAME = 63  # also of a label's value
_SUFFIX_LENGTH = 8

# How a field is laid over the same field of a template, where it does not simply take its place.
_NESTED = {"V1Pod": ("metadata", "spec")}
_JOINED = {
    "V1ObjectMeta": ("labels", "annotations", "finalizers", "owner_references"),
    "V1PodSpec": ("init_containers", "volumes"),
    "V1Container": ("env", "env_from", "ports", "volume_mounts", "volume_devices"),
}

log = logging.getLogger("airflow.task")


def read_template(path: str) -> Any:
    if not os.path.exists(path):
        log.warning("There is no pod_template_file %s, so the pod is made without it.", os.path.abspath(path))
        return None
    try:
        return channel.call("yaml.parse", file=str(path), text=Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise AirflowException(f"the pod_template_file {path} is not in UTF-8. Save it in that encoding.") from None
    except channel.CallError as error:
        raise AirflowException(f"the pod_template_file cannot be read: {error}") from None


def overlay(under: Any, over: Any) -> Any:
    """Fill in one converted model from another, and return it. What is empty or False counts as not given."""
    if under is None or over is None:
        return over or under
    kind = type(over).__name__
    for name in over.attribute_map:
        below, above = getattr(under, name), getattr(over, name)
        if below is None:
            continue
        if not above:
            above = below
        elif name in _NESTED.get(kind, ()):
            above = overlay(below, above)
        elif name == "containers":
            above = list(itertools.starmap(overlay, itertools.zip_longest(below, above)))
        elif name in _JOINED.get(kind, ()):
            above = below | above if isinstance(above, dict) else below + above
        setattr(over, name, above)
    return over


def name_for_task(task_id: str) -> str:
    plain = unicodedata.normalize("NFKD", task_id).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))[:_LONGEST_NAME].rstrip("-") or "task"


def with_suffix(name: str) -> str:
    suffix = "".join(random.SystemRandom().choices(string.ascii_lowercase + string.digits, k=_SUFFIX_LENGTH))
    return f"{name[: _LONGEST_NAME - _SUFFIX_LENGTH - 1].strip('-.')}-{suffix}".lstrip("-")


def label_value(text: str) -> str:
    """The value that the provider would give, so that its pods and ours are found by the same labels."""
    allowed = re.sub(r"[^\w.-]", "", text, flags=re.ASCII).strip("_.-")
    if allowed == text and len(text) <= _LONGEST_NAME:
        return text
    digest = md5(text.encode()).hexdigest()[:9]
    return f"{allowed[: _LONGEST_NAME - len(digest) - 1]}-{digest}".lstrip("-")


def add_xcom_sidecar(pod: Any, image: str | None, resources: Any) -> None:
    mount = k8s.V1VolumeMount(name="xcom", mount_path=_XCOM_FOLDER)
    base = pod.spec.containers[0]
    base.volume_mounts = [mount, *(base.volume_mounts or ())]
    pod.spec.volumes = [k8s.V1Volume(name="xcom", empty_dir=k8s.V1EmptyDirVolumeSource()), *(pod.spec.volumes or ())]
    sidecar = k8s.V1Container(
        name=_SIDECAR,
        image=image or "alpine",
        command=["sh", "-c", _AWAIT_DISMISSAL],
        volume_mounts=[mount],
        resources=resources or {"requests": {"cpu": "1m", "memory": "10Mi"}},
    )
    pod.spec.containers.append(k8s.convert(sidecar, "V1Container", "the XCom sidecar"))
