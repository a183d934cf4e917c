-- The tables of Airflow 2.10 that an import reads, with the columns, keys and indexes that bear on it.
-- It is written for SQLite, and the tests respell its types for PostgreSQL and MySQL.

CREATE TABLE dag (dag_id VARCHAR(250) PRIMARY KEY, is_paused BOOLEAN, is_subdag BOOLEAN, is_active BOOLEAN);
CREATE TABLE serialized_dag (dag_id VARCHAR(250) PRIMARY KEY, data JSON, data_compressed BLOB);

CREATE TABLE dag_run (
    id INTEGER PRIMARY KEY, dag_id VARCHAR(250) NOT NULL, run_id VARCHAR(250) NOT NULL, run_type VARCHAR(50) NOT NULL, state VARCHAR(50),
    execution_date TIMESTAMP, data_interval_start TIMESTAMP, data_interval_end TIMESTAMP,
    queued_at TIMESTAMP, start_date TIMESTAMP, end_date TIMESTAMP, conf BLOB,
    UNIQUE (dag_id, run_id), UNIQUE (dag_id, execution_date)
);
CREATE INDEX idx_dag_run_dag_id ON dag_run (dag_id);
CREATE TABLE dag_run_note (dag_run_id INTEGER PRIMARY KEY, content VARCHAR(1000));

CREATE TABLE task_instance (
    task_id VARCHAR(250), dag_id VARCHAR(250), run_id VARCHAR(250), map_index INTEGER, state VARCHAR(20), try_number INTEGER,
    operator VARCHAR(1000), custom_operator_name VARCHAR(1000), rendered_map_index VARCHAR(250),
    queued_dttm TIMESTAMP, start_date TIMESTAMP, end_date TIMESTAMP,
    PRIMARY KEY (dag_id, task_id, run_id, map_index)
);
CREATE INDEX ti_dag_run ON task_instance (dag_id, run_id);
CREATE TABLE task_instance_note (
    task_id VARCHAR(250), dag_id VARCHAR(250), run_id VARCHAR(250), map_index INTEGER, content VARCHAR(1000),
    PRIMARY KEY (task_id, dag_id, run_id, map_index)
);
CREATE TABLE task_map (
    dag_id VARCHAR(250), task_id VARCHAR(250), run_id VARCHAR(250), map_index INTEGER, length INTEGER NOT NULL,
    PRIMARY KEY (dag_id, task_id, run_id, map_index)
);
CREATE TABLE xcom (
    dag_run_id INTEGER, task_id VARCHAR(250), map_index INTEGER, "key" VARCHAR(512), value BLOB, "timestamp" TIMESTAMP,
    PRIMARY KEY (dag_run_id, task_id, map_index, "key")
);

CREATE TABLE dataset (id INTEGER PRIMARY KEY, uri VARCHAR(3000) NOT NULL);
CREATE TABLE dataset_event (
    id INTEGER PRIMARY KEY, dataset_id INTEGER NOT NULL, extra JSON NOT NULL, source_task_id VARCHAR(250), source_dag_id VARCHAR(250),
    source_run_id VARCHAR(250), source_map_index INTEGER, "timestamp" TIMESTAMP
);
CREATE TABLE dataset_alias (id INTEGER PRIMARY KEY, name VARCHAR(3000) NOT NULL);
CREATE TABLE dataset_alias_dataset_event (alias_id INTEGER, event_id INTEGER, PRIMARY KEY (alias_id, event_id));
CREATE TABLE dagrun_dataset_event (dag_run_id INTEGER, event_id INTEGER, PRIMARY KEY (dag_run_id, event_id));
CREATE TABLE dataset_dag_run_queue (dataset_id INTEGER, target_dag_id VARCHAR(250), PRIMARY KEY (dataset_id, target_dag_id));
CREATE TABLE dag_schedule_dataset_reference (dataset_id INTEGER, dag_id VARCHAR(250), PRIMARY KEY (dataset_id, dag_id));
CREATE TABLE task_outlet_dataset_reference (dataset_id INTEGER, dag_id VARCHAR(250), task_id VARCHAR(250), PRIMARY KEY (dataset_id, dag_id, task_id));

CREATE TABLE variable (id INTEGER PRIMARY KEY, "key" VARCHAR(250) UNIQUE, val TEXT, description TEXT, is_encrypted BOOLEAN);
CREATE TABLE connection (
    id INTEGER PRIMARY KEY, conn_id VARCHAR(250) NOT NULL UNIQUE, conn_type VARCHAR(500) NOT NULL, description TEXT, host VARCHAR(500),
    "schema" VARCHAR(500), login TEXT, password TEXT, port INTEGER, is_encrypted BOOLEAN, is_extra_encrypted BOOLEAN, extra TEXT
);
CREATE TABLE slot_pool (id INTEGER PRIMARY KEY, pool VARCHAR(256) UNIQUE, slots INTEGER, description TEXT, include_deferred BOOLEAN NOT NULL);
CREATE TABLE log (id INTEGER PRIMARY KEY, event VARCHAR(60));
