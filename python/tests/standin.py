"""Plays the binary's part of docs/protocol.md against a real interpreter."""

import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent, indent

PACKAGE_ROOT = str(Path(__file__).parent.parent)
BOOT = "import sys; sys.path[0] = sys.argv[1]; from airflow._runtime.main import main; main(int(sys.argv[2]))"
PATIENCE = 60  # seconds; only a failing test waits that long

DATE = "2024-05-01T00:00:00Z"


class Refusal(Exception):
    """Raised by an answer, to refuse the call."""


class Process:
    """A Python process that has asked for its next command."""

    def __init__(self, binary, connection, log=None, pid=None):
        self.binary, self.socket, self.log_path, self.pid = binary, connection, log, pid
        connection.settimeout(PATIENCE)
        self.lines = connection.makefile("rb")
        self.calls = []
        self.answer_calls()

    @property
    def log(self):
        return self.log_path.read_text(encoding="utf-8")

    def reply(self, **answer):
        if self.call_id is None:
            return
        self.socket.sendall(json.dumps({"id": self.call_id, **answer}).encode() + b"\n")

    def answer_calls(self):
        """Return the arguments of the next `next`, or None once the process has ended."""
        for line in self.lines:
            if line.strip():
                call = json.loads(line)
                self.call_id = call.get("id")
                if call["op"] == "next":
                    return call["args"]
                self.calls.append((call["op"], call["args"]))
                try:
                    self.reply(value=self.binary.answer(self, call["op"], call["args"]))
                except Refusal as refusal:
                    self.reply(error=str(refusal))
        return None

    def command(self, command, **fields):
        self.reply(value={"command": command, **fields})
        return self.answer_calls()

    def serve(self):
        self.reply(value={"command": "serve"})
        assert json.loads(self.lines.readline()) == {"serving": True}
        return self

    def fork(self):
        ours, theirs = socket.socketpair()
        log = self.binary.home / f"{len(self.binary.processes)}.log"
        with theirs, log.open("ab") as output:
            socket.send_fds(self.socket, [b"f"], [theirs.fileno(), output.fileno()])
        pid = next(event["started"] for event in map(json.loads, self.lines) if "started" in event)
        self.binary.processes.append(child := Process(self.binary, ours, log, pid))
        return child

    def close(self):
        self.lines.close()
        self.socket.close()


@dataclass
class Attempt:
    log: str
    calls: list
    result: dict = field(default_factory=dict)

    @property
    def value(self):
        assert self.result["state"] == "success", self.log
        return self.result["xcoms"].get("return_value")

    @property
    def error(self):
        assert self.result["state"] == "failed", self.log
        return self.result["error"]["message"]


class Binary:
    """Set `settings`, `conf` and `env` before the first load. `answers` overrides a call, by its op."""

    def __init__(self, home):
        self.home = home
        self.dags = home / "dags"
        self.dags.mkdir()
        self.settings, self.conf, self.env, self.answers = {}, {}, {}, {}
        self.variables, self.xcoms = {}, []
        self.processes = []
        self.interpreter = self.server = None

    def fork(self):
        if not self.server:
            self.start()
        return self.server.fork()

    def start(self):
        ours, theirs = socket.socketpair()
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW") and k != "PYTHONDONTWRITEBYTECODE"
        }
        with theirs:
            self.interpreter = subprocess.Popen(
                [sys.executable, "-c", BOOT, PACKAGE_ROOT, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=inherited | {"PYTHONPYCACHEPREFIX": str(self.home.parent / "pycache")} | self.env,
            )
        self.processes.append(server := Process(self, ours))
        settings = {"airflow_version": "auto", "conf": self.conf, "preload": True, "base_url": "http://localhost:8080"}
        folders = {"dags_folder": str(self.dags), "paths": [str(self.dags)], "cache_dir": str(self.home / "cache")}
        assert server.command("configure", airflow_home=str(self.home), **settings | folders | self.settings) == {}
        self.server = server.serve()

    def stop(self):
        for process in self.processes:
            process.close()
        if self.interpreter:
            self.interpreter.wait(PATIENCE)

    def write(self, text, name="dag.py"):
        path = self.dags / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return str(path)

    def describe(self, text=None, name="dag.py"):
        if text is not None:
            self.write(text, name)
        return self.fork().command("describe", file=str(self.dags / name))

    def dag(self, text=None):
        outcome = self.describe(text)
        assert "error" not in outcome, outcome["error"]
        (dag,) = outcome["dags"]
        return dag

    def tasks(self, text=None):
        return {task["task_id"]: task for task in self.dag(text)["tasks"]}

    def load(self, name="dag.py", **fields):
        process = self.fork()
        process.outcome = process.command("load", file=str(self.dags / name), **fields)
        assert "error" not in process.outcome, process.outcome["error"]
        return process

    def run(self, task_id="t", *, process=None, command="run", run=(), instance=(), **fields):
        """Run a task of the DAG `d`."""
        process = process or self.load()
        key = {"dag_id": "d", "run_id": "r"}
        process.instance = {**key, "task_id": task_id, "map_index": -1, "state": "running", "try_number": 1}
        process.instance.update(instance)
        dates = {"logical_date": DATE, "data_interval_start": DATE, "data_interval_end": "2024-05-02T00:00:00Z"}
        record = {**key, **dates, "run_type": "scheduled", "state": "running", "run_after": DATE, **dict(run)}
        assert process.command(command, instance=process.instance, run=record, **fields) is None
        results = [args for op, args in process.calls if op == "result"]
        return Attempt(process.log, process.calls, *results[-1:])

    def answer(self, process, op, args):
        if op in self.answers:
            return self.answers[op](args)
        match op:
            case "variable.get" if args["key"] == "send_sigterm":
                return os.killpg(process.pid, signal.SIGTERM)
            case "variable.get":
                return self.variables.get(args["key"])
            case "variable.set":
                self.variables[args["key"]] = args["value"]
            case "xcom.set":
                self.xcoms.insert(0, process.instance | args)
            case "xcom.get":
                wanted = [row for row in self.xcoms if row["task_id"] in args.get("task_ids", [row["task_id"]])]
                return [row for row in wanted if row["key"] == args["key"]][: args.get("limit")]
            case "result":
                for key, value in args.get("xcoms", {}).items():
                    self.answer(process, "xcom.set", {"key": key, "value": value})
                return {"state": args["state"]}
            case "watchdog" | "mask" | "log.flush":
                pass
            case _:
                raise AssertionError(f"the test gives no answer for {op}")
        return None


IMPORTS = """
import os, sys, time
from datetime import datetime, timedelta, timezone
import pendulum
from airflow.exceptions import *
from airflow.models import BaseOperator, Connection, TaskInstance, Variable
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import *
from airflow.sdk import Label, Param, TaskGroup, chain, chain_linear, literal, task, task_group
"""


def in_dag(body, arguments="", dialect=2):
    """A file with the usual imports, and `body` inside the DAG `d`. The body starts at line `FIRST_LINE`."""
    module = "airflow" if dialect == 2 else "airflow.sdk"
    header = f"{IMPORTS.lstrip()}from {module} import DAG\nwith DAG('d', {arguments}) as dag:\n"
    return header + indent(dedent(body).lstrip("\n"), "    ")


FIRST_LINE = in_dag("").count("\n") + 1
