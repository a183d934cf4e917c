"""Built-in operators: when they give up their process, and whose classes an import gets."""

import pytest
from standin import in_dag

PRELUDE = """
from airflow.providers.ssh.hooks.ssh import SSHHook
from airflow.providers.ssh.operators.ssh import SSHOperator
ARGUMENTS = dict(task_id="t", command="echo {{ ds }}", ssh_conn_id="box")
"""
OUTCOME = {"event": {"status": 0, "stdout": "aGk="}}

PROVIDER = {
    "__init__.py": "",
    "hooks/__init__.py": "",
    "hooks/ssh.py": "class SSHHook: ...",
    "operators/__init__.py": "",
    "operators/ssh.py": "class SSHOperator: ...",
}


@pytest.fixture
def orders(binary):
    """The jobs that are asked for, each with the call that asked."""
    orders = []
    binary.answers |= {
        "connection.get": lambda args: {"conn_id": "box", "conn_type": "ssh", "host": "box", "login": "deploy"},
        "job.hand_over": lambda order: orders.append(("hand_over", order)),
        "job.start": lambda order: orders.append(("start", order)) or "id",
        "job.wait": lambda args: OUTCOME,
    }
    return orders


def subclass(body):
    methods = "\n".join(f"    {line}" for line in body.splitlines())
    return in_dag(f"{PRELUDE}\nclass Mine(SSHOperator):\n{methods}\nMine(**ARGUMENTS)")


def resume(binary, order, outcome=OUTCOME):
    return binary.run(instance={"wait": {"resume": order["resume"], "wakeup": outcome}})


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ("pass", "hand_over"),
        ("def execute(self, context):\n  print()\n  return super().execute(context)", "hand_over"),
        ("def post_execute(self, context, result=None): ...", "hand_over"),
        ("def execute(self, context):\n  value = super().execute(context)\n  print()\n  return value", "start"),
        ("def execute(self, context):\n  try: return super().execute(context)\n  finally: print()", "start"),
        ("def pre_execute(self, context): self.file = open(os.devnull)", "start"),
        ("def on_kill(self): ...", "start"),
    ],
)
def test_the_process_stays_only_if_the_users_code_needs_it(binary, orders, body, call):
    binary.write(subclass(body))
    attempt = binary.run()
    ((made, order),) = orders
    assert (made, order["spec"]["command"]["text"]) == (call, "echo 2024-05-01")
    if call == "hand_over":
        assert not attempt.result
        attempt = resume(binary, order)
    assert attempt.value == "aGk="


def test_the_second_process_has_the_firsts_attributes_and_repeats_nothing(binary, orders):
    binary.write(subclass("def execute(self, c):\n  self.skip_on_exit_code = [5]\n  return super().execute(c)"))
    binary.run()
    assert resume(binary, orders[0][1], {"event": {"status": 5}}).result["state"] == "skipped"
    assert len(orders) == 1


@pytest.mark.parametrize(
    ("outcome", "message"), [({"error": "it was lost"}, "it was lost"), ({"timed_out": True}, "AirflowTaskTimeout")]
)
def test_a_job_that_fails_fails_the_task(binary, orders, outcome, message):
    binary.write(subclass("pass"))
    binary.run()
    assert message in resume(binary, orders[0][1], outcome).error


def test_the_xcom_is_bytes_where_airflow_would_pickle_it(binary, orders):
    binary.env["AIRFLOW__CORE__ENABLE_XCOM_PICKLING"] = "True"
    binary.write(in_dag(f"{PRELUDE}\ntask(lambda out: out.decode(), task_id='u')(SSHOperator(**ARGUMENTS).output)"))
    binary.run()
    resume(binary, orders[0][1])
    assert binary.run("u").value == "hi"


@pytest.mark.parametrize(
    ("extra", "arguments", "timeouts"),
    [
        ("{}", "", (0, 10)),
        ('{"conn_timeout": "3", "cmd_timeout": "4"}', "", (3, 4)),
        ('{"conn_timeout": 3, "cmd_timeout": 4}', "conn_timeout=5, cmd_timeout=None", (5, 0)),
        ('{"cmd_timeout": null}', "", (0, 0)),
        ("{}", "timeout=7", (7, 7)),
        ("{}", "ssh_hook=SSHHook('box', conn_timeout=1, cmd_timeout=2)", (1, 2)),
    ],
)
def test_timeouts_come_from_the_operator_then_the_hook_then_the_connection(binary, orders, extra, arguments, timeouts):
    binary.answers["connection.get"] = lambda args: {"conn_id": "box", "host": "box", "extra": extra}
    binary.write(in_dag(f"{PRELUDE}\nSSHOperator(**ARGUMENTS, {arguments})"))
    binary.run()
    spec = orders[0][1]["spec"]
    assert (spec["target"]["conn_timeout"], spec["command"]["timeout"]) == timeouts


@pytest.mark.parametrize(
    ("installed", "preferred", "homes"),
    [(False, [], "_builtin _builtin"), (True, [], "providers providers"), (True, ["ssh"], "_builtin providers")],
)
def test_an_installed_provider_is_used_unless_ours_is_preferred(binary, installed, preferred, homes):
    for name, text in PROVIDER.items() if installed else ():
        binary.write(text, f"../site-packages/airflow/providers/ssh/{name}")
    binary.env["PYTHONPATH"] = str(binary.home / "site-packages")
    binary.settings["prefer_built_in"] = preferred
    body = """
from airflow.contrib.hooks import ssh_hook
from airflow.contrib.operators import ssh_operator
assert (ssh_operator.SSHOperator, ssh_hook.SSHHook) == (SSHOperator, SSHHook)
task(lambda: " ".join(kind.__module__.split(".")[1] for kind in (SSHOperator, SSHHook)), task_id="t")()
"""
    binary.write(in_dag(PRELUDE + body))
    assert binary.run().value == homes


@pytest.mark.parametrize(
    "line",
    [
        "from airflow.providers.ssh.hooks.ssh import SSHHookAsync",
        "from airflow.providers.ssh.operators.ssh_remote_job import SSHRemoteJobOperator",
        "SSHHook(remote_host='box').get_tunnel(5432)",
    ],
)
def test_what_only_the_provider_has_is_an_error_that_names_it(binary, line):
    assert "Install apache-airflow-providers-ssh" in binary.describe(in_dag(PRELUDE + line))["error"]["message"]
