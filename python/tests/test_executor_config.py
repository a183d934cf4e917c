"""What a definition says of a task's own pod."""

from standin import in_dag

OVERRIDE = {"spec": {"containers": [{"name": "base", "imagePullPolicy": "Always"}]}}


def test_a_model_and_a_dict_give_the_same_override(binary):
    binary.settings.update(pod_queues=["pods"], airflow_version="3")
    body = """
        from kubernetes.client import models as k8s
        model = k8s.V1Pod(spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="base", image_pull_policy="Always")]))
        plain = {"spec": {"containers": [{"name": "base", "image_pull_policy": "Always"}]}}
        BashOperator(task_id="a", bash_command="", queue="pods", executor_config={"pod_override": model})
        BashOperator.partial(
            task_id="b", queue="pods", executor_config={"pod_override": plain, "pod_template_file": "big.yaml"}
        ).expand(bash_command=[""])
        BashOperator(task_id="c", bash_command="", queue="pods")
        """
    described = binary.describe(in_dag(body))
    assert [task.get("pod") for task in described["dags"][0]["tasks"]] == [
        {"pod_override": OVERRIDE},
        {"pod_override": OVERRIDE, "pod_template_file": "big.yaml"},
        None,
    ]
    assert not described["warnings"]


def test_what_has_no_effect_is_warned_of(binary):
    binary.settings.update(pod_queues=["pods"], airflow_version="3")
    body = """
        EmptyOperator(task_id="a", executor_config={"pod_template_file": "big.yaml"})
        EmptyOperator(task_id="b", queue="pods", executor_config={"image": "x", "pod_override": {"spek": {}}})
        """
    elsewhere, key, field = (warning["message"] for warning in binary.describe(in_dag(body))["warnings"])
    assert "the queue 'default' is not one of queues under [pods]" in elsewhere
    assert "executor_config['image'] has no effect" in key
    assert "Did you mean 'spec'?" in field


def test_an_override_that_is_no_pod_is_refused(binary):
    binary.settings.update(pod_queues=["pods"], airflow_version="3")
    body = 'EmptyOperator(task_id="a", queue="pods", executor_config={"pod_override": {"spec": {"containers": "x"}}})'
    assert "task 'a': pod_override.spec.containers must be a list" in binary.describe(in_dag(body))["error"]["message"]
