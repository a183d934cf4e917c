"""Waits until a Python function is satisfied."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from airflow._authoring.sensor import BaseSensorOperator, PokeReturnValue
from airflow._execution.calling import determine_kwargs
from airflow.exceptions import AirflowException


class PythonSensor(BaseSensorOperator):
    """Calls a function as PythonOperator does, until it returns something true."""

    template_fields: Collection[str] = ("templates_dict", "op_args", "op_kwargs")
    shallow_copy_attrs: Sequence[str] = ("python_callable",)

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: dict[str, Any] | None = None,
        provide_context: bool = True,  # Airflow 1.10 needed to be asked
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise AirflowException(f"python_callable of {self.task_id!r} must be a function, not {python_callable!r}")
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict

    def poke(self, context: Any) -> PokeReturnValue:
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        answer = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        return answer if isinstance(answer, PokeReturnValue) else PokeReturnValue(bool(answer))
