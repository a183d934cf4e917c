"""The DAG, in its two dialects."""

from __future__ import annotations

import graphlib
import os
import sys
from abc import ABCMeta
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NoReturn

import jinja2
import jinja2.ext
import pendulum

from airflow._authoring import assets, scope, source
from airflow._authoring.defaults import copy_default_args
from airflow._authoring.group import TaskGroup
from airflow._authoring.ids import IdRegistry
from airflow._authoring.operator_settings import Callbacks, listed, moment
from airflow._authoring.params import DagParam, ParamsDict
from airflow._authoring.templating import NativeEnvironment, SandboxedEnvironment, TemplateLoader
from airflow._authoring.timetables import DagRunInfo, DataInterval, TimeRestriction, Timetable, timetable_for
from airflow._authoring.unset import NOTSET
from airflow._execution import dagrun
from airflow._execution.dagrun import DagRun
from airflow._execution.log import LoggingMixin
from airflow._host import host
from airflow._runtime import channel, wire
from airflow._unsupported import method_not_yet
from airflow.configuration import conf, scheduler_flag
from airflow.exceptions import AirflowException, NotSupportedError, TaskNotFound
from airflow.utils import timezone
from airflow.utils.helpers import validate_key

if TYPE_CHECKING:
    from airflow._authoring.operator import BaseOperator

CLEAR_REFUSAL = "baram does not support dag.clear(). Start a new run, with `baram dags trigger` or dag.test()."


class _EitherDialect(ABCMeta):
    """In Airflow the two DAG classes are one, and libraries test with whichever they imported."""

    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(DAG if cls is SdkDAG else cls, instance)


class DAG(LoggingMixin, metaclass=_EitherDialect):
    """A workflow: tasks, the edges between them, and when to run them. This class follows Airflow 2."""

    _imported_dialect = 2
    parent_dag = None
    is_subdag = False

    def __init__(
        self,
        dag_id: str,
        description: str | None = None,
        schedule: Any = NOTSET,
        schedule_interval: Any = NOTSET,
        timetable: Timetable | None = None,
        start_date: datetime | str | None = None,
        end_date: datetime | str | None = None,
        full_filepath: str | None = None,
        template_searchpath: Any = None,
        template_undefined: type[jinja2.Undefined] = jinja2.StrictUndefined,
        user_defined_macros: dict[str, Any] | None = None,
        user_defined_filters: dict[str, Any] | None = None,
        default_args: Mapping[str, Any] | None = None,
        concurrency: int | None = None,
        max_active_tasks: int | None = None,
        max_active_runs: int | None = None,
        max_consecutive_failed_dag_runs: int | None = None,
        dagrun_timeout: timedelta | None = None,
        sla_miss_callback: Any = None,
        default_view: str | None = None,
        orientation: str | None = None,
        catchup: bool = NOTSET,
        on_success_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        doc_md: str | None = None,
        params: Mapping[str, Any] | None = None,
        access_control: Any = None,
        is_paused_upon_creation: bool | None = None,
        jinja_environment_kwargs: dict[str, Any] | None = None,
        render_template_as_native_obj: bool = False,
        tags: Collection[str] | None = None,
        owner_links: dict[str, str] | None = None,
        auto_register: bool = True,
        fail_stop: bool = False,
        dag_display_name: str | None = None,
        *,
        fail_fast: bool = False,
        deadline: Any = None,
        disable_bundle_versioning: bool = False,
        sla: Any = NOTSET,
    ) -> None:
        validate_key(dag_id)
        if sla is not NOTSET:
            raise TypeError(
                f"DAG {dag_id!r} takes no sla, which belongs to a task. "
                "To give every task one, write default_args={'sla': timedelta(...)}."
            )
        self.dag_id = dag_id
        self._dialect = host.dialect(self._imported_dialect)
        self._dialect_chosen_in = self._importing_file()
        self._written_at = source.users_caller(building=self)
        self.fileloc = self._written_at.file

        self.default_args = copy_default_args(default_args)
        self.params = ParamsDict(params)
        self.params.overlay(self.default_args.pop("params", None) or {})

        self.timezone = _zone_of(start_date or self.default_args.get("start_date"))
        self.start_date = moment("start_date", start_date, self.timezone) if start_date else None
        self.end_date = moment("end_date", end_date, self.timezone) if end_date else None
        for name in ("start_date", "end_date"):
            if self.default_args.get(name):
                self.default_args[name] = moment(name, self.default_args[name], self.timezone)

        self.schedule = self._one_schedule(schedule, schedule_interval, timetable or NOTSET)
        self.timetable = assets.timetable_for(self.schedule) or timetable_for(
            self.schedule, self.timezone, self._dialect
        )
        self.schedule_interval = self.timetable.summary if self.schedule is self.timetable else self.schedule
        self.catchup = scheduler_flag("catchup_by_default", self._dialect == 2) if catchup is NOTSET else catchup
        self.is_paused_upon_creation = is_paused_upon_creation

        self.max_active_tasks = _or_configured(concurrency or max_active_tasks, "max_active_tasks_per_dag")
        self.max_active_runs = _or_configured(max_active_runs, "max_active_runs_per_dag")
        self.max_consecutive_failed_dag_runs = _or_configured(
            max_consecutive_failed_dag_runs or None, "max_consecutive_failed_dag_runs_per_dag"
        )
        self.dagrun_timeout = dagrun_timeout
        self.fail_fast = self.fail_stop = fail_fast or fail_stop
        self.deadline = listed(deadline) or None

        self.on_success_callback = on_success_callback
        self.on_failure_callback = on_failure_callback
        self.sla_miss_callback = sla_miss_callback

        is_one_folder = isinstance(template_searchpath, str | os.PathLike)
        self.template_searchpath = [template_searchpath] if is_one_folder else template_searchpath
        self.template_undefined = template_undefined
        self.user_defined_macros = user_defined_macros
        self.user_defined_filters = user_defined_filters
        self.jinja_environment_kwargs = jinja_environment_kwargs
        self.render_template_as_native_obj = render_template_as_native_obj

        self.dag_display_name = dag_display_name or dag_id
        self.description = description
        self.doc_md = doc_md
        self.tags: Any = (list if self._dialect == 2 else set)(tags or ())
        self.owner_links = owner_links or {}
        self.default_view = default_view
        self.orientation = orientation
        self.access_control = access_control
        self.auto_register = auto_register

        self.task_dict: dict[str, BaseOperator] = {}
        self.edge_info: dict[str, dict[str, dict[str, Any]]] = {}
        self.task_group = TaskGroup.create_root(self)
        self._ids = IdRegistry(dag_id)
        self._edge_count = 0
        self._ignores_first_past = self._dialect == 2 and conf.getboolean(
            "scheduler", "ignore_first_depends_on_past_by_default"
        )

    def _importing_file(self) -> str:
        """The file whose import of a DAG class settled the dialect."""
        subclasses = [cls for cls in type(self).__mro__ if issubclass(cls, DAG) and cls not in (DAG, SdkDAG)]
        module = sys.modules.get(subclasses[-1].__module__) if subclasses else None
        return getattr(module, "__file__", None) or source.caller().file

    def _one_schedule(self, *arguments: Any) -> Any:
        given = [argument for argument in arguments if argument is not NOTSET]
        if sum(argument is not None for argument in given) > 1:
            raise ValueError(f"DAG {self.dag_id!r} has more than one of schedule, schedule_interval and timetable")
        self._has_schedule_argument = bool(given)
        if not given:
            return timedelta(days=1) if self._dialect == 2 else None
        return next((argument for argument in given if argument is not None), None)

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    def __enter__(self) -> DAG:
        scope.open_dags.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scope.open_dags.pop()
        if self.auto_register:
            scope.registered_dags.append(self)

    def add_task(self, task: BaseOperator) -> None:
        if task._dag is self:
            return
        if task._dag is not None:
            raise AirflowException(
                f"task {task.task_id!r} is in DAG {task.dag_id!r}, so it cannot join {self.dag_id!r}"
            )
        self._ids.claim(task.task_id)
        self.task_dict[task.task_id] = task
        state = vars(task)
        state["_dag"] = self
        if self.start_date:
            state["start_date"] = max(task.start_date, self.start_date) if task.start_date else self.start_date
        if self.end_date:
            state["end_date"] = min(task.end_date, self.end_date) if task.end_date else self.end_date
        if task.ignore_first_depends_on_past is None:
            state["ignore_first_depends_on_past"] = self._ignores_first_past
        if task.task_group is None:
            (scope.current_group(self) or self.task_group).add(task)

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            self.add_task(task)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def has_task_group(self, task_group_id: str) -> bool:
        return task_group_id in self.task_group_dict

    def get_task(self, task_id: str, include_subdags: bool = False) -> BaseOperator:
        if task_id not in self.task_dict:
            raise TaskNotFound(f"DAG {self.dag_id!r} has no task {task_id!r}")
        return self.task_dict[task_id]

    @property
    def tasks(self) -> list[BaseOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def task_count(self) -> int:
        return len(self.task_dict)

    @property
    def task_group_dict(self) -> dict[str, TaskGroup]:
        return {group_id: group for group_id, group in self.task_group.get_task_group_dict().items() if group_id}

    @property
    def roots(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.downstream_task_ids]

    @property
    def teardowns(self) -> list[BaseOperator]:
        return [task for task in self.tasks if task.is_teardown]

    def topological_sort(self) -> tuple[BaseOperator, ...]:
        return tuple(graphlib.TopologicalSorter({task: task.upstream_list for task in self.tasks}).static_order())

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def get_edge_info(self, upstream_task_id: str, downstream_task_id: str) -> dict[str, Any]:
        return self.edge_info.get(upstream_task_id, {}).get(downstream_task_id, {})

    def set_edge_info(self, upstream_task_id: str, downstream_task_id: str, info: dict[str, Any]) -> None:
        self.edge_info.setdefault(upstream_task_id, {})[downstream_task_id] = info

    @property
    def task(self) -> Any:
        """The `@task` decorator, for tasks of this DAG."""
        from airflow.providers.standard.decorators import TaskDecorators

        return TaskDecorators(dag=self)

    def param(self, name: str, default: Any = NOTSET) -> DagParam:
        return DagParam(self, name, default)

    @property
    def owner(self) -> str:
        return ", ".join(sorted({task.owner for task in self.tasks}))

    @property
    def concurrency(self) -> int:
        return self.max_active_tasks

    @concurrency.setter
    def concurrency(self, limit: int) -> None:
        self.max_active_tasks = limit

    @property
    def safe_dag_id(self) -> str:
        return self.dag_id.replace(".", "__dot__")

    @property
    def folder(self) -> str:
        return os.path.dirname(self.fileloc)

    @property
    def full_filepath(self) -> str:
        return self.fileloc

    @property
    def relative_fileloc(self) -> str:
        return self.fileloc.removeprefix(os.path.join(host.dags_folder, ""))

    filepath = relative_fileloc

    def get_template_env(self, *, force_sandboxed: bool = False) -> jinja2.Environment:
        options = {
            "loader": TemplateLoader([self.folder, *(self.template_searchpath or ())]),
            "undefined": self.template_undefined,
            "extensions": [jinja2.ext.do],
            "cache_size": 0,
        } | (self.jinja_environment_kwargs or {})
        is_native = self.render_template_as_native_obj and not force_sandboxed
        env = NativeEnvironment(**options) if is_native else SandboxedEnvironment(**options)
        env.globals.update(self.user_defined_macros or {})
        env.filters.update(self.user_defined_filters or {})
        return env

    @property
    def _has_custom_timetable(self) -> bool:
        return bool(self.timetable._describe(self.timezone)["kind"] == "custom")

    def following_schedule(self, dttm: datetime) -> pendulum.DateTime | None:
        return self._step(dttm, back=False)

    def previous_schedule(self, dttm: datetime) -> pendulum.DateTime | None:
        return self._step(dttm, back=True)

    def _step(self, start: datetime, back: bool) -> pendulum.DateTime | None:
        arguments = {"schedule": self.timetable._describe(self.timezone), "from": wire.write_time(start), "back": back}
        tick: pendulum.DateTime | None = wire.read_time(channel.call("schedule.step", **arguments))
        return tick

    def get_run_data_interval(self, run: DagRun) -> DataInterval:
        fallback = run.logical_date or run.run_after
        return DataInterval(run.data_interval_start or fallback, run.data_interval_end or fallback)

    def next_dagrun_info(
        self, last_automated_dagrun: DataInterval | None, *, restricted: bool = True
    ) -> DagRunInfo | None:
        """The scheduled run after the one with that interval. If `restricted`, it is within the DAG's dates."""
        starts: list[Any] = [start for start in (self.start_date, *(task.start_date for task in self.tasks)) if start]
        end: Any = self.end_date
        limits = TimeRestriction(min(starts, default=None), end, self.catchup)
        return self.timetable.next_dagrun_info(
            last_automated_data_interval=last_automated_dagrun,
            restriction=limits if restricted else TimeRestriction(None, None, True),
        )

    def get_is_paused(self, session: Any = None) -> bool | None:
        stored = channel.call("dag.get", dag_id=self.dag_id)
        return bool(stored.get("is_paused")) if stored else None

    def get_active_runs(self) -> list[pendulum.DateTime | None]:
        return [run.logical_date for run in DagRun.find(self.dag_id, state="running")]

    def get_num_active_runs(
        self, external_trigger: bool | None = None, only_running: bool = True, session: Any = None
    ) -> int:
        runs = dagrun.search(dag_ids=self.dag_id, states=["running"] if only_running else ["running", "queued"])
        return sum(external_trigger in (None, run.external_trigger) for run in runs)

    def get_latest_execution_date(self, session: Any = None) -> pendulum.DateTime | None:
        latest = self.get_last_dagrun(include_externally_triggered=True)
        return latest.logical_date if latest else None

    def clear(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotSupportedError(CLEAR_REFUSAL)

    def get_last_dagrun(self, session: Any = None, include_externally_triggered: bool = False) -> DagRun | None:
        return dagrun.get_last_dagrun(self.dag_id, session, include_externally_triggered)

    def get_dagrun(
        self, execution_date: datetime | None = None, run_id: str | None = None, session: Any = None
    ) -> DagRun | None:
        if not (execution_date or run_id):
            raise TypeError("say which run is meant, with run_id or execution_date")
        return next(iter(DagRun.find(self.dag_id, run_id, execution_date)), None)

    def test(self, *args: Any, **kwargs: Any) -> DagRun:
        """Run the DAG once, with its tasks in this process."""
        from airflow._execution.trial import test_dag

        return test_dag(self, *args, **kwargs)

    cli = method_not_yet("running a DAG from Python", "dag.cli")


class SdkDAG(DAG):
    """`airflow.sdk.DAG`, which follows Airflow 3."""

    _imported_dialect = 3


def _zone_of(start_date: Any) -> Any:
    if isinstance(start_date, str):
        start_date = timezone.parse(start_date)
    if isinstance(start_date, datetime) and start_date.tzinfo:
        name = getattr(start_date.tzinfo, "key", None)  # pendulum 2 would reduce a ZoneInfo to an offset
        return timezone.parse_timezone(name) if name else pendulum.instance(start_date).timezone
    return timezone.default_timezone()


def _or_configured(value: int | None, key: str) -> int:
    limit: int = conf.getint("core", key) if value is None else value
    return limit
