CREATE TABLE imported_dag (
    dag_id      TEXT COLLATE "C" PRIMARY KEY,
    imported_at BIGINT NOT NULL,
    state       TEXT COLLATE "C" NOT NULL,
    updates     TEXT COLLATE "C" NOT NULL
);

CREATE TABLE imported_run (
    dag_id   TEXT COLLATE "C" NOT NULL,
    run_id   TEXT COLLATE "C" NOT NULL,
    digest   TEXT COLLATE "C" NOT NULL,
    ended_at BIGINT,
    PRIMARY KEY (dag_id, run_id)
);
