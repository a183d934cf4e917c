"""Warnings about a file that loads, but will not do all that it says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow._authoring import source
from airflow._authoring.dag import DAG
from airflow._host import host
from airflow._runtime import (
    inputs,
    plugin_caveats,
    policies,
    problems,
    sla_caveats,
    syntax_caveats,
    task_caveats,
    template_caveats,
)

# Arguments that are accepted and not honoured, with what happens instead.
_DAG_ARGUMENTS = {"access_control": "it limits nobody"}
_TASK_ARGUMENTS = {
    "wait_for_past_depends_before_skipping": "the task is skipped without waiting",
    "executor": "the task's queue says where it runs",
    "resources": "nothing is reserved",
}
_POLICIES = {
    "task_instance_mutation_hook": "every try keeps its task's settings. Set them in task_policy.",
    "get_airflow_context_vars": "tasks get only the usual AIRFLOW_CTX variables",
    "get_dagbag_import_timeout": "[core] dagbag_import_timeout holds for every file",
}


def find(dags: list[DAG]) -> list[dict[str, Any]]:
    """One warning of each kind, at its first place in the file."""
    first: dict[str, dict[str, Any]] = {}
    for dag in dags:
        for kind, problem in _of_dag(dag):
            first.setdefault(kind, problem)
    with inputs.unrecorded():
        kinds = (template_caveats, task_caveats, sla_caveats, syntax_caveats)
        others = (problem for kind in kinds for problem in kind.find(dags))
        return [*first.values(), *others, *plugin_caveats.by_reading(), *_of_policies()]


def _of_policies() -> Iterator[dict[str, Any]]:
    for name, outcome in _POLICIES.items():
        for hook in policies.hooks(policies.load(), name):
            code = getattr(hook, "__code__", None)
            place = source.Source(code.co_filename, code.co_firstlineno) if code else source.Source("", 0)
            yield problems.at(place, f"baram does not call {name}: {outcome}")


def _of_dag(dag: DAG) -> Iterator[tuple[str, dict[str, Any]]]:
    chooser = dag._dialect_chosen_in
    if host.airflow_version == "auto" and not source.is_users(chooser):
        message = (
            f"DAG {dag.dag_id!r} follows Airflow {dag._dialect}, because of what the library file {chooser} imports. "
            "Airflow 2 and 3 give a DAG different dates, so set airflow_version to the one that you use."
        )
        yield chooser, problems.at(dag._written_at, message)
    yield from _ignored(dag, _DAG_ARGUMENTS)
    for task in dag.tasks:
        yield from _ignored(task, _TASK_ARGUMENTS)


def _ignored(subject: Any, arguments: dict[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, outcome in arguments.items():
        if getattr(subject, name):
            yield name, problems.at(subject._written_at, f"baram does not honour {name} yet: {outcome}")
