"""The less common operators and hooks of the standard provider."""

HOMES: dict[str, str] = {
    "providers.standard.decorators": "_PythonDecoratedOperator bash_task run_if skip_if",
    "providers.standard.elsewhere.decorators": """
        branch_external_python_task branch_virtualenv_task external_python_task virtualenv_task""",
    "providers.standard.elsewhere.operators": """
        BranchExternalPythonOperator BranchPythonVirtualenvOperator ExternalPythonOperator PythonVirtualenvOperator""",
    "providers.standard.elsewhere.virtualenv": "prepare_virtualenv",
    "providers.standard.hooks.filesystem": "FSHook",
    "providers.standard.hooks.package_index": "PackageIndexHook",
    "providers.standard.hooks.subprocess": "working_directory",
    "providers.standard.operators.date_branches": "BranchDateTimeOperator BranchDayOfWeekOperator",
    "providers.standard.operators.python": "is_venv_installed",
    "providers.standard.weekday": "WeekDay",
}

NOT_YET: dict[str, str] = {
    "tasks that wait for a person": "ApprovalOperator HITLBranchOperator HITLEntryOperator HITLOperator",
}

PATHS: dict[str, str] = {
    "decorators.bash providers.standard.decorators.bash": "bash_task",
    "decorators.branch_external_python providers.standard.decorators.branch_external_python": (
        "branch_external_python_task"
    ),
    "decorators.branch_virtualenv providers.standard.decorators.branch_virtualenv": "branch_virtualenv_task",
    "decorators.condition sdk.definitions.decorators.condition": "run_if skip_if",
    "decorators.external_python providers.standard.decorators.external_python": "external_python_task",
    "decorators.python providers.standard.decorators.python": "_PythonDecoratedOperator",
    "decorators.python_virtualenv providers.standard.decorators.python_virtualenv": "virtualenv_task",
    "hooks.filesystem contrib.hooks.fs_hook": "FSHook",
    "hooks.package_index": "PackageIndexHook",
    "hooks.subprocess": "working_directory",
    "operators.datetime providers.standard.operators.datetime": "BranchDateTimeOperator",
    "operators.python": "is_venv_installed",
    "operators.weekday providers.standard.operators.weekday": "BranchDayOfWeekOperator",
    "providers.standard.operators.hitl": NOT_YET["tasks that wait for a person"],
    "utils.python_virtualenv providers.standard.utils.python_virtualenv": "prepare_virtualenv",
    "utils.weekday providers.standard.utils.weekday contrib.utils.weekday": "WeekDay",
}
