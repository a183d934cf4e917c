"""Changes the length of the waits of two examples, in Airflow and in baram alike."""

from datetime import datetime, timedelta, timezone


def task_policy(task):
    if task.dag_id == "example_sensors" and hasattr(task, "poke_interval"):
        task.poke_interval = 2
    # One of these ignores its timeout and waits for an hour. The other fires at once, and
    # Airflow often fails a task whose trigger fires before its scheduler has heard of the deferral.
    if task.task_id in ("timeout_after_second_date_in_the_future_async", "fire_immediately_async"):
        task.target_datetime = datetime.now(timezone.utc) + timedelta(seconds=25)
    # Run alone, this DAG waits ten minutes for a parent that never comes.
    if task.dag_id == "example_external_task_marker_child" and hasattr(task, "poke_interval"):
        task.timeout, task.poke_interval = 3, 2
