"""Sensors, triggers, and one DAG triggering another."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "sensors": """
        BaseSensorOperator BashSensor DateTimeSensor DateTimeSensorAsync DayOfWeekSensor ExternalTaskMarker
        ExternalTaskSensor FileSensor PokeReturnValue PythonSensor TimeDeltaSensor TimeDeltaSensorAsync
        TimeSensor TimeSensorAsync WaitSensor poke_mode_only""",
    "deferral": """
        BaseEventTrigger BaseTrigger DateTimeTrigger StartTriggerArgs TimeDeltaTrigger TriggerEvent""",
    "triggering one DAG from another": "TriggerDagRunOperator trigger_dag",
}

PATHS: dict[str, str] = {
    "sensors.base sensors.base_sensor_operator sdk.bases.sensor": "BaseSensorOperator PokeReturnValue poke_mode_only",
    "operators.sensors": """
        BaseSensorOperator ExternalTaskSensor TimeDeltaSensor TimeSensor""",
    "sensors.bash providers.standard.sensors.bash": "BashSensor",
    "sensors.date_time sensors.date_time_sensor providers.standard.sensors.date_time": "DateTimeSensor DateTimeSensorAsync",
    "sensors.external_task sensors.external_task_sensor providers.standard.sensors.external_task": "ExternalTaskMarker ExternalTaskSensor",
    "sensors.filesystem contrib.sensors.file_sensor providers.standard.sensors.filesystem": "FileSensor",
    "sensors.python contrib.sensors.python_sensor providers.standard.sensors.python": "PythonSensor",
    "sensors.time_delta sensors.time_delta_sensor providers.standard.sensors.time_delta": "TimeDeltaSensor TimeDeltaSensorAsync WaitSensor",
    "sensors.time_sensor providers.standard.sensors.time": "TimeSensor TimeSensorAsync",
    "sensors.weekday providers.standard.sensors.weekday": "DayOfWeekSensor",
    "triggers.base": """
        BaseEventTrigger BaseTrigger StartTriggerArgs TriggerEvent""",
    "triggers.temporal providers.standard.triggers.temporal": "DateTimeTrigger TimeDeltaTrigger",
    "operators.trigger_dagrun operators.dagrun_operator providers.standard.operators.trigger_dagrun": "TriggerDagRunOperator",
    "api.common.trigger_dag api.common.experimental.trigger_dag": "trigger_dag",
}
