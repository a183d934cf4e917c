"""Plugins, timetables and the other ways to extend Airflow."""

HOMES = {
    "_authoring.listed_timetables": "EventsTimetable MultipleCronTriggerTimetable",
    "_authoring.timetables": "CronMixin Delta DeltaMixin _DataIntervalTimetable _TriggerTimetable _TrivialTimetable",
    "_execution.dagrun": "get_last_dagrun",
    "_execution.xcom": "BaseXCom resolve_xcom_backend",
}

NOT_YET: dict[str, str] = {
    "notifiers": "BaseNotifier",
    "plugins": "AirflowPlugin",
    "object storage paths": "ObjectStoragePath",
    "loading DAGs from Python": "DagBag",
}

PATHS = {
    "timetables._cron": "CronMixin",
    "timetables._delta": "DeltaMixin",
    "timetables.interval": "Delta _DataIntervalTimetable",
    "timetables.simple": "_TrivialTimetable",
    "timetables.trigger": "_TriggerTimetable",
    "models.dag": "get_last_dagrun",
    "models.xcom sdk.execution_time.xcom": "resolve_xcom_backend",
    "notifications.basenotifier sdk.bases.notifier": "BaseNotifier",
    "plugins_manager": "AirflowPlugin",
    "io.path sdk.io.path": "ObjectStoragePath",
    "models.dagbag": "DagBag",
}
