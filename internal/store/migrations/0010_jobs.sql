-- +goose Up

-- Remote work that a built-in operator has handed over, from before it begins until nothing of it is left.
CREATE TABLE job (
    token     TEXT PRIMARY KEY,
    dag_id    TEXT NOT NULL,
    run_id    TEXT NOT NULL,
    task_id   TEXT NOT NULL,
    map_index INTEGER NOT NULL,
    try       INTEGER NOT NULL,
    sealed    TEXT NOT NULL, -- what to do, encrypted
    saved     TEXT,
    outcome   TEXT
) STRICT;
