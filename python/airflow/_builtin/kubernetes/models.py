"""Classes like those of `kubernetes.client`, for a pod and all that it can hold."""

from __future__ import annotations

import difflib
import functools
import logging
import pprint
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar

from airflow._builtin.kubernetes.fields import FIELDS
from airflow.exceptions import AirflowException

log = logging.getLogger("airflow.task")


class Model:
    """The two tables have the library's names, so that its models and ours can hold each other."""

    attribute_map: ClassVar[dict[str, str]] = {}
    openapi_types: ClassVar[dict[str, str]] = {}

    def __init__(self, *values: Any, local_vars_configuration: object = None, **fields: Any) -> None:
        in_order = sorted(self.attribute_map, key=self.attribute_map.__getitem__)  # as the library takes them
        if len(values) > len(in_order) or fields.keys() & in_order[: len(values)]:
            raise TypeError(f"{type(self).__name__} takes each of these once, in this order: {', '.join(in_order)}")
        fields.update(zip(in_order, values, strict=False))
        for name in fields:
            if name not in self.attribute_map:
                raise TypeError(f"{type(self).__name__} takes no argument {name!r}.{_suggestion(name, type(self))}")
        vars(self).update(dict.fromkeys(self.attribute_map), **fields)

    def to_dict(self) -> dict[str, Any]:
        return {name: _as_dict(getattr(self, name)) for name in self.attribute_map}

    def to_str(self) -> str:
        return pprint.pformat(self.to_dict())

    __repr__ = to_str

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self.to_dict() == other.to_dict()


def _as_dict(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_dict(item) for item in value]
    return value.to_dict() if hasattr(value, "to_dict") else value


def _suggestion(name: str, cls: type[Model]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, cls.attribute_map, n=1))


def _attribute(field: str) -> str:
    name = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", field).lower()
    return "_exec" if name == "exec" else name


@functools.cache
def model(kind: str) -> Any:
    tables = {
        "attribute_map": {_attribute(field): field for field in FIELDS[kind]},
        "openapi_types": {_attribute(field): type_name for field, type_name in FIELDS[kind].items()},
    }
    return type(kind, (Model,), {**tables, "__module__": __name__})


def __getattr__(name: str) -> Any:
    if name not in FIELDS:
        raise AttributeError(name)
    return model(name)


def convert(value: Any, kind: str, where: str) -> Any:
    """Copy a value into our models, from the library's or from dicts with either spelling of the keys."""
    if hasattr(value, "to_k8s_client_obj"):
        value = value.to_k8s_client_obj()
    if value is None or kind == "object":
        return value
    if kind in FIELDS:
        return _convert_model(value, model(kind), where)
    if kind.startswith("list[") and isinstance(value, list | tuple):
        return [convert(item, kind[len("list[") : -1], f"{where}[{i}]") for i, item in enumerate(value)]
    if kind.startswith("dict(") and isinstance(value, Mapping):
        return {str(key): convert("" if item is None else item, "str", f"{where}.{key}") for key, item in value.items()}
    if kind in ("str", "datetime") and (isinstance(value, str) or not hasattr(value, "__iter__")):
        return value if isinstance(value, str) else value.isoformat() if isinstance(value, date) else str(value)
    if kind == "int" and re.fullmatch("0o?[0-7]+", str(value)):  # a file's mode, in YAML
        return int(str(value), 8)
    if kind == "int" and re.fullmatch(r"-?\d+(\.0)?", str(value)):
        return int(str(value).removesuffix(".0"))
    if kind == "bool" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    wanted = {"l": "a list", "d": "a dict", "i": "a whole number", "b": "True or False"}.get(kind[0], "text")
    raise AirflowException(f"{where} must be {wanted}, not {value!r}")


def _convert_model(value: Any, cls: type[Model], where: str) -> Model:
    if hasattr(value, "attribute_map"):
        value = {field: getattr(value, name) for name, field in value.attribute_map.items()}
    if not isinstance(value, Mapping):
        raise AirflowException(f"{where} must be a dict or a {cls.__name__}, not {value!r}")
    converted = cls()
    for key, item in value.items():
        name = _attribute(str(key))
        if name in cls.attribute_map:
            setattr(converted, name, convert(item, cls.openapi_types[name], f"{where}.{key}"))
        elif item is not None:
            log.warning("%s has no field %r, which is left out.%s", where, key, _suggestion(name, cls))
    return converted


def serialize(value: Any) -> Any:
    """What the API takes, of a value that has been converted."""
    if isinstance(value, Model):
        fields = ((field, getattr(value, name)) for name, field in value.attribute_map.items())
        return {field: serialize(item) for field, item in fields if item is not None}
    return [serialize(item) for item in value] if isinstance(value, list) else value
