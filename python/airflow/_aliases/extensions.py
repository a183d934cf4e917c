"""Plugins, timetables and the other ways to extend Airflow."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "this timetable": "EventsTimetable MultipleCronTriggerTimetable",
    "notifiers": "BaseNotifier",
    "plugins": "AirflowPlugin",
    "custom XCom backends": "BaseXCom",
    "object storage paths": "ObjectStoragePath",
    "loading DAGs from Python": "DagBag",
}

PATHS: dict[str, str] = {
    "notifications.basenotifier sdk.bases.notifier": "BaseNotifier",
    "plugins_manager": "AirflowPlugin",
    "io.path sdk.io.path": "ObjectStoragePath",
    "models.dagbag": "DagBag",
}
