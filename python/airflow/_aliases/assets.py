"""Assets and datasets."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "assets and datasets": """
        Asset AssetAlias AssetAll AssetAny AssetOrTimeSchedule AssetWatcher Dataset DatasetAlias DatasetAll
        DatasetAny DatasetOrTimeSchedule Metadata asset""",
}

PATHS: dict[str, str] = {
    "datasets": "Dataset DatasetAlias DatasetAll DatasetAny",
    "sdk.definitions.asset": """
        Asset AssetAlias AssetAll AssetAny AssetWatcher Dataset""",
    "datasets.metadata sdk.definitions.asset.metadata": "Metadata",
}
