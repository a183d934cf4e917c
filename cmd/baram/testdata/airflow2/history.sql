-- What Airflow 2 has made of the DAGs in dags/. Its Fernet key is dGhlIGtleSBvZiB0aGUgQWlyZmxvdyAyIGZpeHR1cmU=

INSERT INTO dag VALUES
    ('sales', true, false, true), ('gated', true, false, true), ('adhoc', true, false, true), ('digest', true, false, true),
    ('billing', false, false, true), ('billing.part', false, true, true);
INSERT INTO serialized_dag VALUES ('billing', '{"dag": {"tasks": [
    {"__type": "operator", "__var": {"task_id": "wait", "_task_type": "ExternalTaskSensor", "external_dag_id": "gated"}},
    {"task_id": "next", "_task_type": "TriggerDagRunOperator", "trigger_dag_id": "{{ params.next }}"}]}}', NULL);

INSERT INTO dag_run VALUES
    (1, 'sales', 'scheduled__2024-05-01T00:00:00+00:00', 'scheduled', 'success',
        '2024-05-01 00:00:00.000000', '2024-05-01 00:00:00.000000', '2024-05-02 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', '2024-05-09 01:05:00.000000', X'80057d942e'),
    (2, 'sales', 'scheduled__2024-05-02T00:00:00+00:00', 'scheduled', 'success',
        '2024-05-02 00:00:00.000000', '2024-05-02 00:00:00.000000', '2024-05-03 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', '2024-05-09 01:05:00.000000', X'80057d942e'),
    (3, 'sales', 'scheduled__2024-05-03T00:00:00+00:00', 'scheduled', 'running',
        '2024-05-03 00:00:00.000000', '2024-05-03 00:00:00.000000', '2024-05-04 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', NULL, X'80057d942e'),
    -- From before Airflow 2.2, which had no data intervals.
    (4, 'gated', 'scheduled__2024-05-01T00:00:00+00:00', 'scheduled', 'failed',
        '2024-05-01 00:00:00.000000', NULL, NULL,
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', '2024-05-09 01:05:00.000000', NULL),
    (5, 'billing', 'scheduled__2024-05-01T00:00:00+00:00', 'scheduled', 'running',
        '2024-05-01 00:00:00.000000', '2024-05-01 00:00:00.000000', '2024-05-02 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', NULL, X'80057d942e'),
    -- {"regions": L, "again": L, "full": True, "share": 0.5, "note": None, 7: ("é", 2**70)}, where L is ["eu", "us"]
    (6, 'adhoc', 'plain', 'manual', 'success',
        '2024-05-01 01:00:00.000000', '2024-05-01 01:00:00.000000', '2024-05-01 01:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', '2024-05-09 01:05:00.000000',
        X'8005955c000000000000007d94288c07726567696f6e73945d94288c026575948c02757394658c05616761696e9468028c0466756c6c94888c05736861726594473fe00000000000008c046e6f7465944e4b078c02c3a9948a090000000000000000408694752e'),
    -- {"day": datetime.date(2024, 5, 1)}
    (7, 'adhoc', 'dated', 'manual', 'queued',
        '2024-05-01 02:00:00.000000', '2024-05-01 02:00:00.000000', '2024-05-01 02:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', NULL,
        X'80059529000000000000007d948c03646179948c086461746574696d65948c0464617465949394430407e805019485945294732e'),
    -- {"region": "eu"}
    (8, 'adhoc', 'waiting', 'manual', 'queued',
        '2024-05-01 03:00:00.000000', '2024-05-01 03:00:00.000000', '2024-05-01 03:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', NULL, X'80059512000000000000007d948c06726567696f6e948c02657594732e'),
    (9, 'adhoc', 'backfill__2024-04-01T00:00:00+00:00', 'backfill', 'running',
        '2024-04-01 00:00:00.000000', '2024-04-01 00:00:00.000000', '2024-04-01 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', NULL, X'80057d942e'),
    (10, 'digest', 'dataset_triggered__2024-05-09T01:04:00+00:00', 'dataset_triggered', 'success',
        '2024-05-09 01:04:00.000000', '2024-05-01 00:00:00.000000', '2024-05-03 00:00:00.000000',
        '2024-05-09 01:00:00.000000', '2024-05-09 01:00:01.000000', '2024-05-09 01:05:00.000000', X'80057d942e');
INSERT INTO dag_run_note VALUES (2, 'late source');

INSERT INTO task_instance (task_id, dag_id, run_id, map_index, state, try_number) VALUES
    ('regions', 'sales', 'scheduled__2024-05-01T00:00:00+00:00', -1, 'success', 1),
    ('load', 'sales', 'scheduled__2024-05-01T00:00:00+00:00', 0, 'success', 1),
    ('report', 'sales', 'scheduled__2024-05-01T00:00:00+00:00', -1, 'success', 1),
    ('regions', 'sales', 'scheduled__2024-05-02T00:00:00+00:00', -1, 'success', 1),
    ('load', 'sales', 'scheduled__2024-05-02T00:00:00+00:00', 0, 'success', 2),
    ('report', 'sales', 'scheduled__2024-05-02T00:00:00+00:00', -1, 'success', 1),
    ('regions', 'sales', 'scheduled__2024-05-03T00:00:00+00:00', -1, 'success', 1),
    ('load', 'sales', 'scheduled__2024-05-03T00:00:00+00:00', 0, 'success', 1),
    ('load', 'sales', 'scheduled__2024-05-03T00:00:00+00:00', 1, 'up_for_retry', 1),
    ('report', 'sales', 'scheduled__2024-05-03T00:00:00+00:00', -1, NULL, 0),
    ('step', 'gated', 'scheduled__2024-05-01T00:00:00+00:00', -1, 'failed', 1),
    ('wait', 'billing', 'scheduled__2024-05-01T00:00:00+00:00', -1, 'running', 1),
    ('show', 'adhoc', 'plain', -1, 'success', 1),
    ('show', 'adhoc', 'waiting', -1, NULL, 0),
    ('read', 'digest', 'dataset_triggered__2024-05-09T01:04:00+00:00', -1, 'success', 1);
UPDATE task_instance SET operator = '_PythonDecoratedOperator', custom_operator_name = '@task';
UPDATE task_instance SET queued_dttm = '2024-05-09 01:00:02.000000', start_date = '2024-05-09 01:00:03.250000' WHERE try_number > 0;
UPDATE task_instance SET end_date = '2024-05-09 01:00:04.000001' WHERE state IN ('success', 'failed', 'up_for_retry');
INSERT INTO task_instance_note VALUES ('step', 'gated', 'scheduled__2024-05-01T00:00:00+00:00', -1, 'bad input');
INSERT INTO task_map VALUES ('sales', 'regions', 'scheduled__2024-05-03T00:00:00+00:00', -1, 2);

INSERT INTO xcom (dag_run_id, task_id, map_index, "key", value) VALUES
    (3, 'regions', -1, 'return_value', '{"us": 1, "eu": 2}'),
    (3, 'load', 0, 'return_value', '"us by Airflow"'),
    (3, 'regions', -1, 'kinds', '[
        {"__classname__": "builtins.tuple", "__version__": 1, "__data__": [1, {"__type__": "a key like any other"}]},
        {"__classname__": "pendulum.datetime.DateTime", "__version__": 2, "__data__": {"timestamp": 1714521600.5,
            "tz": {"__classname__": "builtins.tuple", "__version__": 1, "__data__": ["Asia/Seoul", "pendulum.tz.timezone.Timezone", 1, true]}}},
        {"__classname__": "datetime.timedelta", "__version__": 2, "__data__": 90.0},
        {"__classname__": "decimal.Decimal", "__version__": 1, "__data__": 1.25}]'),
    (2, 'regions', -1, 'pickled', X'80059506000000000000005d944b01612e'),
    (2, 'regions', -1, 'frame', '{"__classname__": "pandas.core.frame.DataFrame", "__version__": 1, "__data__": "50415231"}');
UPDATE xcom SET "timestamp" = '2024-05-09 01:00:04.000000';

INSERT INTO dataset VALUES (1, 's3://lake/orders'), (2, 's3://lake/stock');
INSERT INTO dataset_event VALUES
    (1, 1, '{"rows": 5}', 'report', 'sales', 'scheduled__2024-05-02T00:00:00+00:00', -1, '2024-05-09 01:02:00.000000'),
    (2, 2, '{}', NULL, NULL, NULL, -1, '2024-05-09 01:03:00.000000'),
    (3, 2, '{"rows": 7}', NULL, NULL, NULL, -1, '2024-05-09 02:00:00.000000');
INSERT INTO dataset_alias VALUES (1, 'daily');
INSERT INTO dataset_alias_dataset_event VALUES (1, 1);
INSERT INTO dagrun_dataset_event VALUES (10, 1), (10, 2);
INSERT INTO dataset_dag_run_queue VALUES (2, 'digest');
INSERT INTO dag_schedule_dataset_reference VALUES (1, 'digest'), (2, 'digest');
INSERT INTO task_outlet_dataset_reference VALUES (1, 'sales', 'report');

INSERT INTO variable VALUES
    (1, 'watermark', 'gAAAAABrNfoPkxj3ujP3-3fZhWflb63hTQkuK12bHXaX23kAcegCimAg0lkMH2TcNzW0e_UGeiKm98nPLjv4plSNfVu0ZeyiEw==', 'loaded up to', true),
    (2, 'city', '서울', NULL, false);
INSERT INTO connection VALUES
    (1, 'warehouse', 'postgres', NULL, 'db.example.com', 'sales', 'loader',
        'gAAAAABrNfoP6Pi8O2KaTF9dinD-mGWAh84D882iCQC4jIeh75mYvmZ4GzRm1frEHZ6p6H99Mk6lv7v4okRu9xZcBT4nNt7-ug==', 5432, true, true,
        'gAAAAABrNfoP7YqEQnTKFtS4mB_pCeK-7ou655uSnFx4OKWyT0vp9YpLqWBl-BdkFz9qRWzO8oyOo4n3FR75dxU6D8gp5UCo6psYOeSrv0uYnPxDZBnl6fA='),
    (2, 'web', 'http', NULL, 'example.com', NULL, NULL, NULL, NULL, false, false, ''),
    (3, 'odd', 'generic', NULL, NULL, NULL, NULL, NULL, NULL, false, false, 'not JSON');
INSERT INTO slot_pool VALUES (1, 'default_pool', 64, 'Default pool', false), (2, 'warehouse', 3, NULL, true);
INSERT INTO log VALUES (1, 'paused');
