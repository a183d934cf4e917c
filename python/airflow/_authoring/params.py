"""Values that a run's conf may override. The binary checks them against their JSON Schema."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from datetime import date, time
from enum import Enum
from math import isfinite
from typing import TYPE_CHECKING, Any

from airflow._authoring.templating import ResolveMixin
from airflow._authoring.unset import NOTSET
from airflow._runtime import channel
from airflow.exceptions import ParamValidationError

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG


def as_json(value: Any) -> Any:
    """The nearest plain JSON, the same in every process. Airflow 2 lets a default be any object."""
    if isinstance(value, Enum):
        return as_json(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=repr)
    if isinstance(value, date | time):
        return value.isoformat()
    return f"<{type(value).__name__}>"


class Param:
    """A default, a description, and JSON Schema keywords such as `type` and `enum`."""

    def __init__(self, default: Any = NOTSET, description: str | None = None, **kwargs: Any) -> None:
        self.value = default
        self.description = description
        self.schema: dict[str, Any] = kwargs.get("schema", kwargs)

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """Check the value given, or else the default, and keep it."""
        value = self.value if value is NOTSET else value
        if value is NOTSET:
            fault: Any = "it has no default, and the run's conf gives no value"
        else:
            fault = self.schema and channel.call("param.check", schema=as_json(self.schema), value=as_json(value))
        if not fault:
            self.value = value
            return value
        if suppress_exception:
            return None
        raise ParamValidationError(fault)

    def dump(self) -> dict[str, Any]:
        value = None if self.value is NOTSET else self.value
        return {"value": value, "description": self.description, "schema": self.schema}

    serialize = dump

    def _with_value(self, value: Any) -> Param:
        other = object.__new__(type(self))
        vars(other).update(vars(self), value=value)
        return other


class ParamsDict(MutableMapping[str, Any]):
    """Indexing gives checked values; `items` and `values` give the `Param` objects, as in Airflow.

    A new value replaces the `Param` rather than changing it, so a DAG's tasks can share theirs.
    """

    def __init__(self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False) -> None:
        self._params: dict[str, Param] = {}
        self.suppress_exception = suppress_exception
        if dict_obj:
            self.overlay(dict_obj)

    def overlay(self, values: Mapping[str, Any]) -> None:
        """Like `update`, but leave the checking for later."""
        if not isinstance(values, Mapping):
            raise TypeError(f"params must be a dict, not {values!r}")
        for key, value in values.items():
            if not isinstance(value, Param):
                value = self._params[key]._with_value(value) if key in self._params else Param(value)
            self._params[key] = value

    def __getitem__(self, key: str) -> Any:
        try:
            return self._params[key].resolve(suppress_exception=self.suppress_exception)
        except ParamValidationError as error:
            raise ParamValidationError(f"param {key!r} is not valid: {error}") from None

    def __setitem__(self, key: str, value: Any) -> None:
        self.overlay({key: value})
        if not isinstance(value, Param):
            self[key]

    def __delitem__(self, key: str) -> None:
        del self._params[key]

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __eq__(self, other: object) -> bool:
        return self.dump() == (other.dump() if isinstance(other, ParamsDict) else other)

    def __repr__(self) -> str:
        return repr(self.dump())

    def copy(self) -> ParamsDict:
        return ParamsDict(self._params, self.suppress_exception)

    __copy__ = copy

    def items(self) -> ItemsView[str, Any]:
        return self._params.items()

    def values(self) -> ValuesView[Any]:
        return self._params.values()

    def update(self, other: Any = (), /, **kwargs: Any) -> None:
        super().update(other._params if isinstance(other, ParamsDict) else other, **kwargs)

    def get_param(self, key: str) -> Param:
        return self._params[key]

    def dump(self) -> dict[str, Any]:
        """The values, with None for each that is not valid."""
        return {key: param.resolve(suppress_exception=True) for key, param in self._params.items()}

    def validate(self) -> dict[str, Any]:
        return {key: self[key] for key in self._params}


class DagParam(ResolveMixin):
    """Stands for a param in a task's arguments. Each argument of a `@dag` function becomes one."""

    def __init__(self, current_dag: DAG, name: str, default: Any = NOTSET) -> None:
        if default is not NOTSET:
            current_dag.params.overlay({name: default})
        self._name = name
        self._default = default

    def resolve(self, context: Mapping[str, Any]) -> Any:
        conf = context["dag_run"].conf
        if self._name in conf:
            return conf[self._name]
        if self._default is not NOTSET and not isinstance(self._default, Param):
            return self._default
        if self._name in context["params"]:
            return context["params"][self._name]
        raise ParamValidationError(f"param {self._name!r} has no default, and the run's conf gives no value")

    def __repr__(self) -> str:
        return f"<DagParam: {self._name}>"
