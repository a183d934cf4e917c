-- +goose Up

-- What an import from Airflow remembers, so that a repeat of it brings only what has changed there, and undoes nothing done here.

CREATE TABLE imported_dag (
    dag_id      TEXT PRIMARY KEY,
    imported_at INTEGER NOT NULL,
    state       TEXT NOT NULL,
    updates     TEXT NOT NULL -- the queued asset events, as Airflow had them
) STRICT;

CREATE TABLE imported_run (
    dag_id   TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    digest   TEXT NOT NULL,
    ended_at INTEGER, -- as it was imported
    PRIMARY KEY (dag_id, run_id)
) STRICT, WITHOUT ROWID;
