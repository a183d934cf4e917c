"""`@task.sensor`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any

from airflow._authoring.task_decorator import DecoratedOperator, task_decorator_factory
from airflow.providers.standard.sensors.python import PythonSensor


class DecoratedSensorOperator(DecoratedOperator, PythonSensor):
    custom_operator_name = "@task.sensor"
    template_fields: Collection[str] = PythonSensor.template_fields

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(
            python_callable=python_callable, kwargs_to_upstream={"python_callable": python_callable}, **kwargs
        )


sensor_task = functools.partial(
    task_decorator_factory, decorated_operator_class=DecoratedSensorOperator, multiple_outputs=False
)
