"""Assets and datasets."""

HOMES: dict[str, str] = {
    "_authoring.asset_decorators": "AssetDefinition MultiAssetDefinition asset",
    "_authoring.assets": """
        Asset AssetAlias AssetAll AssetAny AssetBooleanCondition AssetNameRef AssetOrTimeSchedule AssetRef
        AssetTriggeredTimetable AssetUniqueKey AssetUriRef BaseAsset Dataset DatasetOrTimeSchedule Model""",
    "_execution.asset_events": """
        InletEventsAccessors Metadata OutletEventAccessor OutletEventAccessors TriggeringAssetEventsAccessor""",
    "_authoring.lineage_entities": "Column File Table Tag User",
    "_execution.asset_history": "AssetEvent",
}

NOT_YET: dict[str, str] = {"asset watchers": "AssetWatcher"}

PATHS: dict[str, str] = {
    "datasets": "BaseDataset=BaseAsset Dataset DatasetAlias=AssetAlias DatasetAll=AssetAll DatasetAny=AssetAny",
    "sdk.definitions.asset": """
        Asset AssetAlias AssetAll AssetAny AssetBooleanCondition AssetNameRef AssetRef AssetUniqueKey AssetUriRef
        AssetWatcher BaseAsset Dataset Model""",
    "sdk.definitions.asset.decorators": "AssetDefinition MultiAssetDefinition asset",
    "datasets.metadata sdk.definitions.asset.metadata": "Metadata",
    "lineage.entities": HOMES["_authoring.lineage_entities"],
    "models.asset": "AssetEvent",
    "models.dataset": "DatasetEvent=AssetEvent",
    "timetables.simple": "AssetTriggeredTimetable DatasetTriggeredTimetable=AssetTriggeredTimetable",
    "utils.context sdk.execution_time.context": """
        InletEventsAccessors OutletEventAccessor OutletEventAccessors TriggeringAssetEventsAccessor""",
}
