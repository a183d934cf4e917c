"""The base of every task."""

from __future__ import annotations

import copy
import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import jinja2

from airflow._authoring import scope, setup_teardown, source
from airflow._authoring.defaults import BaseOperatorMeta
from airflow._authoring.edges import TaskHandle
from airflow._authoring.node import DAGNode
from airflow._authoring.operator_settings import SETTING_NAMES, OperatorSettings, checked, initial_settings, listed
from airflow._authoring.params import ParamsDict
from airflow._authoring.templating import Templater
from airflow._authoring.xcom_arg import XComArg
from airflow._execution import asset_events, waiting
from airflow._execution.xcom import XCOM_RETURN_KEY
from airflow.configuration import conf
from airflow.exceptions import AirflowException, TaskDeferred
from airflow.utils.helpers import validate_key

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG
    from airflow._authoring.expansion import Expansion
    from airflow._authoring.group import MappedTaskGroup, TaskGroup
    from airflow._authoring.mapped import MappedOperator, OperatorPartial

_PLACE_IN_DAG = ("task_id", "task_group", "upstream_task_ids", "downstream_task_ids", "_dag", "_written_at")


def _lists_settings(init: Callable[..., None]) -> Callable[..., None]:
    """Name the settings in the signature, from which `default_args` and libraries learn what it takes."""
    signature = inspect.signature(init)
    *named, rest = signature.parameters.values()
    settings = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(OperatorSettings, name))
        for name in sorted(SETTING_NAMES)
    ]
    vars(init)["__signature__"] = signature.replace(parameters=[*named, *settings, rest])
    return init


def call_hook(hook: Callable[..., object] | None, context: Any, *result: Any) -> None:
    """Call a `pre_execute` or `post_execute` argument, which may yield `Metadata`."""
    if hook and inspect.isgenerator(steps := hook(context, *result)):
        asset_events.finish(steps, context)


@functools.cache
def argument_names(operator_class: type) -> frozenset[str]:
    """Every argument that one of the class's constructors names."""
    constructors = (vars(cls)["__init__"] for cls in operator_class.__mro__[:-1] if "__init__" in vars(cls))
    return frozenset(
        parameter.name
        for init in constructors
        for parameter in list(inspect.signature(init).parameters.values())[1:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    )


def did_you_mean(name: str, known: Collection[str]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, known, n=1))


class BaseOperator(OperatorSettings, Templater, DAGNode, TaskHandle, metaclass=BaseOperatorMeta):
    """One step of a DAG. A subclass implements `execute`, and names in `template_fields` what Jinja renders."""

    template_fields_renderers: ClassVar[Mapping[str, str]] = {}
    shallow_copy_attrs: Sequence[str] = ()
    operator_extra_links: Collection[BaseOperatorLink] = ()
    ui_color = "#fff"
    ui_fgcolor = "#000"

    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    is_mapped = False
    inherits_from_empty_operator = False
    start_from_trigger = False
    start_trigger_args: Any = None

    task_id: str
    upstream_task_ids: set[str]
    downstream_task_ids: set[str]
    params: Any  # a ParamsDict, and a plain dict once the task runs
    _written_at = source.Source("", 0)
    _pre_execute_hook: Callable[..., object] | None
    _post_execute_hook: Callable[..., object] | None
    _task_display_name: str | None
    _constructed = False
    _is_mapped_over = False
    _mapped_as: MappedOperator | None = None  # the mapped task that this operator is one instance of
    _never_rendered: Sequence[object] = ()
    _log_parent = "airflow.task.operators"

    @_lists_settings
    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        task_group: TaskGroup | None = None,
        params: Mapping[str, Any] | None = None,
        default_args: Mapping[str, Any] | None = None,
        pre_execute: Callable[..., object] | None = None,
        post_execute: Callable[..., object] | None = None,
        task_concurrency: int | None = None,
        task_display_name: str | None = None,
        logger_name: str | None = None,
        **settings: Any,
    ) -> None:
        validate_key(task_id)
        dag = dag or scope.current_dag()
        group = task_group or scope.current_group(dag)

        # Written to the dict, because a file may make thousands of tasks and `__setattr__` is slow.
        state = vars(self)
        state.update(initial_settings(type(self)))
        for name, value in settings.items():
            if name in SETTING_NAMES:
                state[name] = checked(name, value)
            else:
                self._refuse_argument(task_id, name)
        if self.wait_for_downstream:
            state["depends_on_past"] = True
        if task_concurrency and not self.max_active_tis_per_dag:
            state["max_active_tis_per_dag"] = task_concurrency
        state.update(
            task_id=group.child_id(task_id) if group else task_id,
            params=self._merge_params(dag, params, default_args),
            executor_config=self.executor_config or {},
            inlets=listed(self.inlets),
            outlets=listed(self.outlets),
            upstream_task_ids=set(),
            downstream_task_ids=set(),
            _pre_execute_hook=pre_execute,
            _post_execute_hook=post_execute,
            _task_display_name=task_display_name,
            _logger_name=logger_name,
        )
        super().__init__()
        if self._mapped_as:
            state.update({name: getattr(self._mapped_as, name) for name in _PLACE_IN_DAG})
            return
        if group:
            group.add(self)
        if dag:
            dag.add_task(self)
        setup_teardown.note_new_task(self)

    @staticmethod
    def _merge_params(
        dag: DAG | None, own: Mapping[str, Any] | None, default_args: Mapping[str, Any] | None
    ) -> ParamsDict:
        params = ParamsDict()
        for layer in (dag and dag.params, own, default_args and default_args.get("params")):
            if layer:
                params.overlay(layer)
        return params

    def _refuse_argument(self, task_id: str, name: str) -> None:
        if conf.getboolean("operators", "allow_illegal_arguments"):
            return
        advice = did_you_mean(name, argument_names(type(self)))
        raise AirflowException(f"{self.operator_name} {task_id!r} takes no argument {name!r}.{advice}")

    def _finish_construction(self) -> None:
        if "_pre_execute_hook" not in vars(self):
            raise AirflowException(f"the constructor of {self.task_type} must call super().__init__(**kwargs)")
        # From within the constructors, the user's line would be a dozen frames further away.
        vars(self).update(_constructed=True, _written_at=source.users_caller())
        self.set_xcomargs_dependencies()

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if self._constructed and name in self.template_fields:
            XComArg.apply_upstream_relationship(self, value)

    def set_xcomargs_dependencies(self) -> None:
        """Come after each task whose output a template field holds."""
        for field in self.template_fields:
            XComArg.apply_upstream_relationship(self, getattr(self, field, None))

    def _join(self, dag: DAG) -> None:
        if dag is not None:
            dag.add_task(self)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {vars(self).get('task_id')}>"

    def __lt__(self, other: Any) -> Any:
        """Tasks sort by id. With anything else, `<` and `>` are Airflow 2's ways to add inlets and outlets."""
        if isinstance(other, BaseOperator):
            return self.task_id < other.task_id
        self.add_inlets(listed(other))
        return self

    def __gt__(self, other: Any) -> Any:
        if isinstance(other, BaseOperator):
            return self.task_id > other.task_id
        self.add_outlets(listed(other))
        return self

    def add_inlets(self, inlets: Iterable[Any]) -> None:
        self.inlets = [*self.inlets, *inlets]

    def add_outlets(self, outlets: Iterable[Any]) -> None:
        self.outlets = [*self.outlets, *outlets]

    def __deepcopy__(self, memo: dict[int, Any]) -> BaseOperator:
        other = memo[id(self)] = copy.copy(self)
        for name, value in vars(self).items():
            if name not in self.shallow_copy_attrs:
                vars(other)[name] = copy.deepcopy(value, memo)
        return other

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def task_type(self) -> str:
        return type(self).__name__

    @property
    def operator_name(self) -> str:
        return getattr(self, "custom_operator_name", self.task_type)

    @property
    def task_display_name(self) -> str:
        return self._task_display_name or self.task_id

    @property
    def label(self) -> str:
        prefix = self.task_group.child_id("") if self.task_group else ""
        return self._task_display_name or self.task_id.removeprefix(prefix)

    @property
    def priority_weight_total(self) -> int:
        """For a DAG's own use. The binary works out the one that it schedules by."""
        relatives = [] if self.weight_rule == "absolute" else self.get_flat_relatives(self.weight_rule == "upstream")
        return sum(task.priority_weight for task in (self, *relatives))

    @property
    def operator_extra_link_dict(self) -> dict[str, BaseOperatorLink]:
        return {link.name: link for link in self.operator_extra_links}

    @property
    def extra_links(self) -> list[str]:
        return sorted(self.operator_extra_link_dict)

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self]

    leaves = roots

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def _label_group(self) -> TaskGroup | None:
        return self.task_group

    def _across_groups(self) -> DAGNode:
        return self.task_group if self.task_group and not self.task_group.is_root else self

    @property
    def output(self) -> XComArg:
        return XComArg(self)

    @classmethod
    def partial(cls, **kwargs: Any) -> OperatorPartial:
        """Fix the arguments that all instances of a mapped task share."""
        from airflow._authoring.mapped import OperatorPartial

        return OperatorPartial(cls, kwargs)

    def get_closest_mapped_task_group(self) -> MappedTaskGroup | None:
        return self.task_group._mapped_group if self.task_group else None

    def get_needs_expansion(self) -> bool:
        return self._expansion is not None

    @property
    def _expansion(self) -> Expansion | None:
        """What this task has an instance for each item of."""
        mapped = self._mapped_as or self.get_closest_mapped_task_group()
        return mapped.expand_input if mapped else None

    def execute(self, context: Any) -> Any:
        """Do the work. What it returns becomes the XCom `return_value`."""
        raise NotImplementedError(f"{self.task_type} must define execute(self, context)")

    def pre_execute(self, context: Any) -> None:
        """Called after the templates are rendered and before `execute`."""
        call_hook(self._pre_execute_hook, context)

    def post_execute(self, context: Any, result: Any = None) -> None:
        """Called after `execute` has returned."""
        call_hook(self._post_execute_hook, context, result)

    def on_kill(self) -> None:
        """Called when the task times out or is told to stop, to end whatever it started elsewhere."""

    def defer(
        self, *, trigger: Any, method_name: str, kwargs: dict[str, Any] | None = None, timeout: Any = None
    ) -> NoReturn:
        """End this process. Once the trigger fires, a new one calls that method with the event."""
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        """Called in place of `execute` after a deferral. The method `__fail__` means that the wait went wrong."""
        return waiting.resume_execution(self, next_method, next_kwargs, context)

    def get_template_env(self, dag: DAG | None = None) -> jinja2.Environment:
        return super().get_template_env(dag or self._dag)

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: jinja2.Environment | None = None) -> None:
        env = jinja_env or self.get_template_env()
        self._do_render_template_fields(self, self.template_fields, context, env, set(map(id, self._never_rendered)))

    def dry_run(self) -> None:
        """Log the text of each template field as it stands."""
        for field in self.template_fields:
            if isinstance(value := getattr(self, field), str) and value:
                self.log.info("%s: %s", field, value)

    @staticmethod
    def xcom_push(context: Any, key: str, value: Any, execution_date: Any = None) -> None:
        context["ti"].xcom_push(key, value)

    @staticmethod
    def xcom_pull(
        context: Any,
        task_ids: Any = None,
        dag_id: str | None = None,
        key: str = XCOM_RETURN_KEY,
        include_prior_dates: bool | None = None,
        session: Any = None,
    ) -> Any:
        return context["ti"].xcom_pull(task_ids, dag_id, key, bool(include_prior_dates))


class BaseOperatorLink:
    """A link from a task to a page elsewhere. The task's page calls its `get_link`."""

    name: str
    operators: ClassVar[list[type[BaseOperator]]] = []

    @property
    def xcom_key(self) -> str:
        return f"_link_{type(self).__name__}"
