-- Times are UTC microseconds since the Unix epoch, and NULL when unset.

-- +goose Up

CREATE TABLE setting (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The schedule position lives here, not in run, so that deleting runs repeats none.
CREATE TABLE dag (
    dag_id          TEXT PRIMARY KEY,
    paused          INTEGER NOT NULL,
    withdrawn       INTEGER NOT NULL,
    position_start  INTEGER,
    position_end    INTEGER,
    failed_in_a_row INTEGER NOT NULL,
    anchor          TEXT NOT NULL,
    asset_updates   TEXT NOT NULL
) STRICT;

-- The latest definition. It is large, so it stays out of the row that changes with every run.
CREATE TABLE dag_definition (
    dag_id TEXT PRIMARY KEY,
    file   TEXT NOT NULL,
    digest TEXT NOT NULL,
    body   TEXT NOT NULL
) STRICT;

-- Each shape that a DAG has had, as first seen, so that an old run can be shown as it was.
CREATE TABLE dag_version (
    dag_id  TEXT NOT NULL,
    version TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (dag_id, version)
) STRICT;

CREATE TABLE import_error (
    file    TEXT PRIMARY KEY,
    problem TEXT NOT NULL
) STRICT;

CREATE TABLE run (
    dag_id         TEXT NOT NULL,
    run_id         TEXT NOT NULL,
    run_type       TEXT NOT NULL,
    state          TEXT NOT NULL,
    logical_date   INTEGER,
    interval_start INTEGER,
    interval_end   INTEGER,
    run_after      INTEGER NOT NULL,
    conf           TEXT,
    version        TEXT NOT NULL,
    queued_at      INTEGER,
    started_at     INTEGER,
    ended_at       INTEGER,
    ending         TEXT NOT NULL,
    cause          TEXT NOT NULL,
    origin         TEXT NOT NULL,
    PRIMARY KEY (dag_id, run_id)
) STRICT;
CREATE UNIQUE INDEX run_by_date ON run (dag_id, logical_date);
CREATE INDEX run_succeeded ON run (dag_id, logical_date) WHERE state = 'success';
CREATE INDEX run_by_origin ON run (origin) WHERE origin <> '';
CREATE INDEX run_unfinished ON run (dag_id, run_id) WHERE ended_at IS NULL;

CREATE TABLE task_instance (
    dag_id       TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    task_id      TEXT NOT NULL,
    map_index    INTEGER NOT NULL,
    state        TEXT NOT NULL,
    operator     TEXT NOT NULL,
    try          INTEGER NOT NULL,
    tries_before INTEGER NOT NULL,
    token        TEXT NOT NULL,
    queued_at    INTEGER,
    started_at   INTEGER,
    ended_at     INTEGER,
    retry_at     INTEGER,
    error        TEXT NOT NULL,
    wait         TEXT NOT NULL,
    length       INTEGER,
    label        TEXT NOT NULL,
    PRIMARY KEY (dag_id, run_id, task_id, map_index)
) STRICT, WITHOUT ROWID;

-- One row for each process: a try from when it starts, a callback from when it is owed.
CREATE TABLE attempt (
    dag_id        TEXT NOT NULL,
    run_id        TEXT NOT NULL,
    task_id       TEXT NOT NULL,
    map_index     INTEGER NOT NULL,
    token         TEXT NOT NULL,
    try           INTEGER NOT NULL,
    callback      TEXT NOT NULL,
    session       TEXT NOT NULL,
    started_at    INTEGER,
    ended_at      INTEGER,
    outcome       TEXT NOT NULL,
    error         TEXT NOT NULL,
    PRIMARY KEY (dag_id, run_id, task_id, map_index, token)
) STRICT, WITHOUT ROWID;
CREATE INDEX attempt_alive ON attempt (ended_at) WHERE ended_at IS NULL;

CREATE TABLE xcom (
    dag_id     TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    task_id    TEXT NOT NULL,
    map_index  INTEGER NOT NULL,
    key        TEXT NOT NULL,
    written_at INTEGER NOT NULL,
    value      TEXT NOT NULL,
    PRIMARY KEY (dag_id, run_id, task_id, map_index, key)
) STRICT;

-- The items of a result that tasks map over, so that each instance reads only its own.
CREATE TABLE map_item (
    dag_id   TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    task_id  TEXT NOT NULL,
    position INTEGER NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (dag_id, run_id, task_id, position)
) STRICT, WITHOUT ROWID;

-- An event has one row for its asset, and one more for each alias that it was added through.
CREATE TABLE asset_event (
    name  TEXT NOT NULL,
    uri   TEXT NOT NULL,
    alias TEXT NOT NULL,
    at    INTEGER NOT NULL,
    body  TEXT NOT NULL
) STRICT;
CREATE INDEX asset_event_by_name ON asset_event (alias, name, at);
CREATE INDEX asset_event_by_uri ON asset_event (alias, uri, at);

CREATE TABLE pool (
    name             TEXT PRIMARY KEY,
    slots            INTEGER NOT NULL,
    description      TEXT NOT NULL,
    include_deferred INTEGER NOT NULL
) STRICT;

-- A Variable or a connection, whole, as a Fernet token of its JSON.
CREATE TABLE secret (
    kind   TEXT NOT NULL,
    name   TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT;
