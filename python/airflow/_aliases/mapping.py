"""Mapped tasks, setups and teardowns."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "dynamic task mapping": "MappedOperator",
    "setup and teardown tasks": "setup teardown",
}

PATHS: dict[str, str] = {
    "models.mappedoperator sdk.definitions.mappedoperator": "MappedOperator",
}
