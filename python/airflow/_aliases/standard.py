"""The less common operators and hooks of the standard provider."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "running tasks in another Python": """
        BranchExternalPythonOperator BranchPythonVirtualenvOperator ExternalPythonOperator
        PythonVirtualenvOperator""",
    "branching by date": """
        BranchDateTimeOperator BranchDayOfWeekOperator WeekDay""",
    "file system connections": "FSHook",
}

PATHS: dict[str, str] = {
    "operators.datetime providers.standard.operators.datetime": "BranchDateTimeOperator",
    "operators.weekday providers.standard.operators.weekday": "BranchDayOfWeekOperator",
    "utils.weekday providers.standard.utils.weekday": "WeekDay",
    "hooks.filesystem providers.standard.hooks.filesystem": "FSHook",
}
