"""`@task` and its flavours."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any

from airflow._authoring.task_decorator import DecoratedOperator, TaskDecorator, task_decorator_factory
from airflow._execution.calling import determine_kwargs
from airflow._unsupported import not_yet
from airflow.exceptions import AirflowSkipException
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator

__path__: list[str] = []  # in Airflow this is a package, with a module for each flavour

_Condition = Callable[[Any], Any]

# These are imported on first use, to keep them out of the fork server.
_RARE_FLAVOURS = {
    "sensor": "sensors.decorator",
    "virtualenv": "elsewhere.decorators",
    "branch_virtualenv": "elsewhere.decorators",
    "external_python": "elsewhere.decorators",
    "branch_external_python": "elsewhere.decorators",
}
_PROVIDER_OF_FLAVOUR = {
    "docker": "docker",
    "kubernetes": "cncf-kubernetes",
    "kubernetes_cmd": "cncf-kubernetes",
    "pyspark": "apache-spark",
    "sftp_sensor": "sftp",
    "snowpark": "snowflake",
    "sql": "common-sql",
}


class _PythonDecoratedOperator(DecoratedOperator, PythonOperator):
    custom_operator_name = "@task"
    template_fields: Collection[str] = PythonOperator.template_fields

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(
            python_callable=python_callable, kwargs_to_upstream={"python_callable": python_callable}, **kwargs
        )


class _BranchPythonDecoratedOperator(_PythonDecoratedOperator, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(_PythonDecoratedOperator, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


class _BashDecoratedOperator(DecoratedOperator, BashOperator):
    """Runs the command that the function returns, which is a template too."""

    custom_operator_name = "@task.bash"
    template_fields: Collection[str] = (*DecoratedOperator.template_fields, *BashOperator.template_fields)

    def __init__(self, *, multiple_outputs: bool = False, **kwargs: Any) -> None:
        if multiple_outputs:
            warnings.warn("@task.bash gives one line of text, so multiple_outputs has no effect", stacklevel=2)
        super().__init__(bash_command="", multiple_outputs=False, **kwargs)

    def execute(self, context: Any) -> Any:
        context.update(self.op_kwargs)
        command = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        if not isinstance(command, str) or not command.strip():
            raise TypeError(f"the function of a @task.bash must return the command to run, not {command!r}")
        self.bash_command = self.render_template(command, context)
        return super().execute(context)


bash_task = functools.partial(task_decorator_factory, decorated_operator_class=_BashDecoratedOperator)
python_task = functools.partial(task_decorator_factory, decorated_operator_class=_PythonDecoratedOperator)
branch_task = functools.partial(task_decorator_factory, decorated_operator_class=_BranchPythonDecoratedOperator)
short_circuit_task = functools.partial(task_decorator_factory, decorated_operator_class=_ShortCircuitDecoratedOperator)


def _conditional(condition: _Condition, skip_message: str | None, skips_when: bool) -> Callable[[Any], TaskDecorator]:
    name = "skip_if" if skips_when else "run_if"

    def decorate(decorated: Any) -> TaskDecorator:
        if not isinstance(decorated, TaskDecorator):
            raise TypeError(f"@task.{name} must be written above a @task decorator")
        earlier = decorated.kwargs.get("pre_execute")

        def check(context: Any) -> None:
            if earlier:
                earlier(context)
            answer = condition(context)
            holds, message = answer if isinstance(answer, tuple) else (answer, None)
            if bool(holds) == skips_when:
                raise AirflowSkipException(message or skip_message or f"the condition of {name} is {skips_when}")

        decorated.kwargs["pre_execute"] = check
        return decorated

    return decorate


def run_if(condition: _Condition, skip_message: str | None = None) -> Callable[[Any], TaskDecorator]:
    """Skip the task unless the condition holds. It gets the context, and may return a pair: an answer and a reason."""
    return _conditional(condition, skip_message, skips_when=False)


def skip_if(condition: _Condition, skip_message: str | None = None) -> Callable[[Any], TaskDecorator]:
    return _conditional(condition, skip_message, skips_when=True)


class TaskDecorators:
    """`@task` is `@task.python`. Every task made through this gets the arguments in `fixed`."""

    run_if = staticmethod(run_if)
    skip_if = staticmethod(skip_if)

    def __init__(self, **fixed: Any) -> None:
        self._fixed = fixed
        self.python = functools.partial(python_task, **fixed)
        self.bash = functools.partial(bash_task, **fixed)
        self.branch = self.branch_python = functools.partial(branch_task, **fixed)
        self.short_circuit = functools.partial(short_circuit_task, **fixed)

    def __call__(self, python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
        return self.python(python_callable, **kwargs)

    def __getattr__(self, flavour: str) -> Callable[..., Any]:
        if flavour.startswith("_"):
            raise AttributeError(flavour)
        return functools.partial(_find_flavour(flavour), **self._fixed)


def _find_flavour(name: str) -> Any:
    if name in _RARE_FLAVOURS:
        return getattr(import_module(f"airflow.providers.standard.{_RARE_FLAVOURS[name]}"), f"{name}_task")
    if name == "stub":
        raise not_yet("tasks in other languages (@task.stub)")
    from airflow.providers_manager import ProvidersManager

    offered = ProvidersManager().taskflow_decorators
    if name in offered:
        return offered[name]
    if name in _PROVIDER_OF_FLAVOUR:
        advice = f"Install apache-airflow-providers-{_PROVIDER_OF_FLAVOUR[name]} into the Python that baram uses."
    else:
        advice = "Check its spelling, or install the provider that has it."
    raise AttributeError(f"there is no @task.{name}. {advice}")


task = TaskDecorators()
