"""What KubernetesPodOperator hands to the binary, and what it makes of the answer."""

import importlib
import json

import pytest
from standin import in_dag

IMPORTS = """
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator as Pod
from kubernetes.client import models as k8s
"""


def hand_over(binary, body, extra=None):
    binary.write(IMPORTS + in_dag(body))
    connection = extra and {"conn_id": "kubernetes_default", "conn_type": "kubernetes", "extra": json.dumps(extra)}
    binary.answers["connection.get"] = lambda args: connection
    binary.answers["job.hand_over"] = lambda args: None
    return binary.run()


def job(binary, body, extra=None):
    attempt = hand_over(binary, body, extra)
    assert "job.hand_over" in dict(attempt.calls), attempt.log
    return dict(attempt.calls)["job.hand_over"]["spec"]


@pytest.mark.parametrize(
    "path",
    [
        "providers.cncf.kubernetes.operators.kubernetes_pod",
        "contrib.operators.kubernetes_pod_operator",
    ],
)
def test_old_paths_give_the_same_operator(path):
    from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

    assert importlib.import_module(f"airflow.{path}").KubernetesPodOperator is KubernetesPodOperator


@pytest.mark.parametrize(
    "arguments",
    [
        """volumes=[k8s.V1Volume(name="v", persistent_volume_claim=k8s.V1PersistentVolumeClaimVolumeSource(
                claim_name="{{ ds }}"))],
            volume_mounts=[k8s.V1VolumeMount(name="v", mount_path="/v")],
            env_vars=[k8s.V1EnvVar(name="N", value="1")],
            container_resources=k8s.V1ResourceRequirements(limits={"cpu": 2})""",
        """volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "{{ ds }}"}}],
            volume_mounts=[{"name": "v", "mount_path": "/v"}], env_vars={"N": 1},
            container_resources={"limits": {"cpu": "2"}}""",
        """volumes=[Volume("v", {"persistentVolumeClaim": {"claimName": "{{ ds }}"}})],
            volume_mounts=[VolumeMount("v", "/v", None, None)], env_vars={"N": "1"}, resources={"limit_cpu": 2}""",
    ],
)
def test_models_dicts_and_the_old_classes_make_one_pod(binary, arguments):
    spec = job(
        binary,
        f"""
        from airflow.contrib.kubernetes.volume import Volume
        from airflow.kubernetes.volume_mount import VolumeMount
        Pod(task_id="t", image="i", {arguments})
        """,
    )["pod"]["spec"]
    (base,) = spec["containers"]
    assert spec["volumes"] == [{"name": "v", "persistentVolumeClaim": {"claimName": "2024-05-01"}}]
    assert base["volumeMounts"] == [{"name": "v", "mountPath": "/v"}]
    assert base["env"] == [{"name": "N", "value": "1"}]
    assert base["resources"]["limits"] == {"cpu": "2"}


def test_arguments_lie_over_the_spec_and_that_over_the_template(binary):
    pod = job(
        binary,
        """
        Pod(
            task_id="t", labels={"a": "argument"}, arguments=["argument"], random_name_suffix=False,
            full_pod_spec=k8s.V1Pod(
                metadata=k8s.V1ObjectMeta(labels={"a": "spec", "b": "spec"}),
                spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="main", image="spec", args=["spec"])]),
            ),
            pod_template_dict={
                "metadata": {"name": "template", "namespace": "etl", "labels": {"b": "template", "c": "template"}},
                "spec": {"hostPID": True, "containers": [{"image": "template"}, {"name": "other", "image": "o"}]},
            },
        )
        """,
    )["pod"]
    assert [pod["metadata"]["labels"][key] for key in "abc"] == ["argument", "spec", "template"]
    assert (pod["metadata"]["name"], pod["metadata"]["namespace"], pod["spec"]["hostPID"]) == ("template", "etl", True)
    assert [(c["name"], c["image"], c.get("args")) for c in pod["spec"]["containers"]] == [
        ("base", "spec", ["argument"]),
        ("other", "o", None),
    ]


@pytest.mark.parametrize(
    ("arguments", "extra", "source"),
    [
        ("", None, {"files": "/from/environment", "in_cluster": False}),
        ("in_cluster=True", None, {"files": "", "in_cluster": True}),
        ("in_cluster=False, config_file='/mine'", {"in_cluster": True}, {"files": "/mine", "in_cluster": False}),
        ("", {"extra__kubernetes__kube_config_path": "/old", "in_cluster": "False"}, {"files": "/old"}),
        (
            "cluster_context='b'",
            {"kube_config": {"a": 1}, "cluster_context": "a"},
            {"text": '{"a": 1}', "context": "b"},
        ),
    ],
)
def test_the_cluster_is_chosen(binary, arguments, extra, source):
    binary.env.update(KUBECONFIG="/from/environment", KUBERNETES_SERVICE_HOST="")
    assert job(binary, f"Pod(task_id='t', image='i', {arguments})", extra)["cluster"].items() >= source.items()


def test_models_take_fields_by_position_in_the_order_of_their_names(binary):
    arguments = "image_pull_secrets=[k8s.V1LocalObjectReference('r')], tolerations=[k8s.V1Toleration('NoExecute', 'k')]"
    spec = job(binary, f"Pod(task_id='t', image='i', {arguments})")["pod"]["spec"]
    assert spec["imagePullSecrets"] == [{"name": "r"}]
    assert spec["tolerations"] == [{"effect": "NoExecute", "key": "k"}]
    assert "each of these once" in binary.describe(IMPORTS + "k8s.V1EnvVar('A', name='B')")["error"]["message"]


def test_a_misspelt_key_is_named(binary):
    attempt = hand_over(binary, "Pod(task_id='t', image='i', tolerations=[{'efect': 'NoSchedule'}])")
    assert "has no field 'efect', which is left out. Did you mean 'effect'?" in attempt.log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "names no image"),
        ("image='i', cmds='echo hello'", "cmds must be a list, not 'echo hello'"),
        ("image='i', ports=[{'containerPort': 'http'}]", "containerPort must be a whole number"),
        ("image='i', in_cluster=True, config_file='/mine'", "in more than one way"),
        ("image='i', kubernetes_conn_id='absent'", "absent"),
    ],
)
def test_a_pod_that_cannot_be_made_says_why(binary, arguments, message):
    assert message in hand_over(binary, f"Pod(task_id='t', {arguments})").error


@pytest.mark.parametrize(
    "body",
    [
        "Pod(task_id='t', callbacks=[object])",
        "Pod.partial(task_id='t', log_formatter=str).expand(image=['i'])",
        "class Mine(Pod):\n    def find_pod(self): ...\nMine(task_id='t')",
        "Pod(task_id='t').hook",
        "from airflow.providers.cncf.kubernetes.hooks.kubernetes import KubernetesHook",
        "from airflow.providers.cncf.kubernetes.operators.job import KubernetesJobOperator",
        "from airflow.providers.cncf.kubernetes.utils.pod_manager import PodManager",
    ],
)
def test_what_needs_the_provider_names_it_at_load(binary, body):
    message = binary.describe(IMPORTS + in_dag(body))["error"]["message"]
    assert "Install apache-airflow-providers-cncf-kubernetes" in message


@pytest.mark.parametrize("body", ["from kubernetes import config", "import kubernetes.client.rest", "k8s.CoreV1Api"])
def test_what_needs_the_library_names_it(binary, body):
    assert "in place of the kubernetes library" in binary.describe(IMPORTS + in_dag(body))["error"]["message"]


def test_a_policy_may_change_the_pod(binary):
    binary.write("def pod_mutation_hook(pod):\n    pod.metadata.labels['cost'] = 'etl'", "airflow_local_settings.py")
    assert job(binary, "Pod(task_id='t', image='i')")["pod"]["metadata"]["labels"]["cost"] == "etl"


def test_a_failed_pod_still_leaves_its_xcom(binary):
    binary.answers["job.start"] = lambda args: "job"
    result = {"name": "t", "failure": "it broke", "exit_code": 1, "xcom": '\ufeff{"rows": 1}\r\n'}
    binary.answers["job.wait"] = lambda args: {"event": result}
    attempt = hand_over(
        binary,
        """
        @task
        def t(**context):
            Pod(task_id="t", image="i", do_xcom_push=True).execute(context)
        t()
        """,
    )
    assert "it broke" in attempt.error
    assert {row["key"]: row["value"] for row in binary.xcoms}["return_value"] == {"rows": 1}
