-- PostgreSQL counts a run's instances quickly enough from their key, so no write pays for this.
CREATE VIEW run_size AS SELECT dag_id, run_id, count(*) AS n FROM task_instance GROUP BY dag_id, run_id;
