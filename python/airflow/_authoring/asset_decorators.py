"""`@asset`, which makes a function into an asset and a DAG that updates it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from airflow._authoring import source
from airflow._authoring.assets import Asset, AssetAll, AssetLeaf, BaseAsset
from airflow._authoring.dag import SdkDAG
from airflow._authoring.task_decorator import TaskDecorator
from airflow.providers.standard.operators.python import PythonOperator

_NOT_ASSETS = ("self", "context")


def _required_parameters(function: Callable[..., Any]) -> list[str]:
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    for parameter in required:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(
                f"@asset cannot fill the parameter {parameter} of {function.__name__}. "
                "It passes self, context and other assets, each by name."
            )
    return [parameter.name for parameter in required]


class _AssetMainOperator(PythonOperator):
    """Passes the function the assets that its parameters name."""

    def __init__(self, *, definition: BaseAsset, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._definition = definition

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        given = {"self": self._definition, "context": context}
        return {
            name: given[name] if name in given else context["inlet_events"]._resolve(Asset.ref(name=name))
            for name in _required_parameters(self.python_callable)
        }


class AssetDefinition(Asset):
    pass


class MultiAssetDefinition(AssetAll):
    """As a schedule, it stands for all of its outlets."""

    name: str


class _DagMaker:
    def __init__(self, *, schedule: Any, dag_id: str | None = None, **dag_arguments: Any) -> None:
        self._dag_id = dag_id
        self._dag_arguments = {"catchup": False, **dag_arguments, "schedule": schedule}
        self._written_at = source.users_caller(building=self)

    def _make_dag(self, name: str, function: Any, definition: BaseAsset) -> None:
        outlets: list[AssetLeaf] = list(definition._leaves())
        with SdkDAG(self._dag_id or name, **self._dag_arguments) as dag:
            dag._dialect_chosen_in = self._written_at.file
            if not isinstance(function, TaskDecorator):
                inlets = [Asset.ref(name=name) for name in _required_parameters(function) if name not in _NOT_ASSETS]
                _AssetMainOperator(
                    task_id=function.__name__,
                    python_callable=function,
                    definition=definition,
                    inlets=inlets,
                    outlets=outlets,
                )
            elif "outlets" in function.kwargs:
                raise TypeError(f"@asset sets the outlets of {name}, so remove them from its @task")
            else:
                function.override(outlets=outlets)()


class _MultiAsset(_DagMaker):
    """One task that updates several assets."""

    def __init__(self, *, outlets: Collection[BaseAsset], **dag_arguments: Any) -> None:
        if not outlets:
            raise ValueError("@asset.multi needs at least one asset in outlets")
        super().__init__(**dag_arguments)
        self.outlets = outlets

    def __call__(self, function: Callable[..., Any]) -> MultiAssetDefinition:
        definition = MultiAssetDefinition(*self.outlets)
        definition.name = function.__name__
        self._make_dag(definition.name, function, definition)
        return definition


class asset(_DagMaker):
    multi = _MultiAsset

    def __init__(
        self,
        *,
        name: str | None = None,
        uri: Any = None,
        group: str | None = None,
        extra: dict[str, Any] | None = None,
        watchers: Collection[Any] | None = None,
        **dag_arguments: Any,
    ) -> None:
        super().__init__(**dag_arguments)
        self.name = name
        self._asset_arguments = {"uri": uri, "group": group, "extra": extra, "watchers": watchers}

    def __call__(self, function: Callable[..., Any]) -> AssetDefinition:
        definition = AssetDefinition(self.name or function.__name__, **self._asset_arguments)
        self._make_dag(definition.name, function, definition)
        return definition
