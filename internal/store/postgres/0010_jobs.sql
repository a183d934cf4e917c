CREATE TABLE job (
    token     TEXT COLLATE "C" PRIMARY KEY,
    dag_id    TEXT COLLATE "C" NOT NULL,
    run_id    TEXT COLLATE "C" NOT NULL,
    task_id   TEXT COLLATE "C" NOT NULL,
    map_index BIGINT NOT NULL,
    try       BIGINT NOT NULL,
    sealed    TEXT COLLATE "C" NOT NULL,
    saved     TEXT COLLATE "C",
    outcome   TEXT COLLATE "C"
);
