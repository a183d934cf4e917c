-- How many task instances each run has, so that a list narrowed by its runs' dates need not visit them for its total.
-- Like the tally, it holds nothing of its own.

-- +goose Up

CREATE TABLE run_size (
    dag_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    n      INTEGER NOT NULL,
    PRIMARY KEY (dag_id, run_id)
) STRICT, WITHOUT ROWID;
INSERT INTO run_size SELECT dag_id, run_id, count(*) FROM task_instance GROUP BY dag_id, run_id;

-- +goose StatementBegin
CREATE TRIGGER run_grew AFTER INSERT ON task_instance BEGIN
    INSERT INTO run_size VALUES (new.dag_id, new.run_id, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;
CREATE TRIGGER run_shrank AFTER DELETE ON task_instance BEGIN
    UPDATE run_size SET n = n - 1 WHERE dag_id = old.dag_id AND run_id = old.run_id;
    DELETE FROM run_size WHERE dag_id = old.dag_id AND run_id = old.run_id AND n = 0;
END;
-- +goose StatementEnd
