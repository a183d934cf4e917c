"""Airflow's own classes for parts of a pod: `Secret`, and those of 1.10 that the library's models replaced."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from airflow._builtin.kubernetes import models as k8s
from airflow.exceptions import AirflowConfigException


@dataclass(unsafe_hash=True)
class Secret:
    """A Kubernetes Secret as a mounted folder, as one variable, or with no `key` as a variable for each."""

    deploy_type: str
    deploy_target: str | None
    secret: str
    key: str | None

    def __init__(
        self, deploy_type: str, deploy_target: str | None, secret: str, key: str | None = None, items: Any = None
    ) -> None:
        if deploy_type not in ("env", "volume"):
            raise AirflowConfigException(f'a Secret\'s deploy_type is "env" or "volume", not {deploy_type!r}')
        if key is not None and deploy_target is None:
            raise AirflowConfigException(f"the key {key!r} of Secret {secret!r} needs a deploy_target to go to")
        self.deploy_type = deploy_type
        self.deploy_target = deploy_target.upper() if deploy_target and deploy_type == "env" else deploy_target
        self.secret = secret
        self.key = key
        self.items = items or []

    def to_env_secret(self) -> Any:
        selector = k8s.V1SecretKeySelector(name=self.secret, key=self.key)
        return k8s.V1EnvVar(name=self.deploy_target, value_from=k8s.V1EnvVarSource(secret_key_ref=selector))

    def to_env_from_secret(self) -> Any:
        return k8s.V1EnvFromSource(secret_ref=k8s.V1SecretEnvSource(name=self.secret))

    def to_volume_secret(self) -> tuple[Any, Any]:
        name = f"secretvol{uuid.uuid4()}"
        source = k8s.V1SecretVolumeSource(secret_name=self.secret, items=self.items or None)
        mount = k8s.V1VolumeMount(name=name, mount_path=self.deploy_target, read_only=True)
        return k8s.V1Volume(name=name, secret=source), mount

    def attach_to_pod(self, pod: Any) -> Any:
        pod = copy.deepcopy(pod)
        base = pod.spec.containers[0]
        if self.deploy_type == "volume":
            volume, mount = self.to_volume_secret()
            pod.spec.volumes = [*(pod.spec.volumes or ()), volume]
            base.volume_mounts = [*(base.volume_mounts or ()), mount]
        elif self.key is None:
            base.env_from = [*(base.env_from or ()), self.to_env_from_secret()]
        else:
            base.env = [*(base.env or ()), self.to_env_secret()]
        return pod


@dataclass
class Volume:
    name: str
    configs: Mapping[str, Any]

    def to_k8s_client_obj(self) -> Any:
        return k8s.convert({"name": self.name, **self.configs}, "V1Volume", f"volume {self.name!r}")


@dataclass
class VolumeMount:
    name: str
    mount_path: str
    sub_path: str | None = None
    read_only: bool | None = None

    def to_k8s_client_obj(self) -> Any:
        return k8s.V1VolumeMount(**vars(self))


@dataclass
class Port:
    name: str | None = None
    container_port: int | None = None

    def to_k8s_client_obj(self) -> Any:
        return k8s.V1ContainerPort(**vars(self))


@dataclass
class PodRuntimeInfoEnv:
    name: str
    field_path: str

    def to_k8s_client_obj(self) -> Any:
        source = k8s.V1EnvVarSource(field_ref=k8s.V1ObjectFieldSelector(field_path=self.field_path))
        return k8s.V1EnvVar(name=self.name, value_from=source)


@dataclass
class Resources:
    request_memory: Any = None
    request_cpu: Any = None
    request_ephemeral_storage: Any = None
    limit_memory: Any = None
    limit_cpu: Any = None
    limit_gpu: Any = None
    limit_ephemeral_storage: Any = None

    def to_k8s_client_obj(self) -> Any:
        amounts: dict[str, dict[str, Any]] = {"requests": {}, "limits": {}}
        for name, amount in vars(self).items():
            bound, _, resource = name.partition("_")
            if amount is not None:
                amounts[f"{bound}s"]["nvidia.com/gpu" if resource == "gpu" else resource.replace("_", "-")] = amount
        return k8s.V1ResourceRequirements(**amounts)


def requirements(resources: Any) -> Any:
    """A container's resources, which may be a dict of the arguments of `Resources`."""
    if isinstance(resources, Mapping) and resources and resources.keys() <= vars(Resources()).keys():
        resources = Resources(**resources)
    return as_model(resources)


def as_model(part: Any) -> Any:
    return part.to_k8s_client_obj() if hasattr(part, "to_k8s_client_obj") else part
