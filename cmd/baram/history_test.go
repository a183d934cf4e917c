package main

import (
	"database/sql"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

// formatOneSite has the home of testdata/format1, and its DAGs.
func formatOneSite(t *testing.T) *site {
	s := newSiteOn(t, "", "UPGRADED=1", "BARAM_FERNET_KEY=YSBrZXkgZm9yIHRoZSBob21lIG9mIGZvcm1hdCBvbmU=")
	s.put("dags/shop.py", string(read(t, "testdata/format1/shop.py")))
	s.put("home/baram.db", "")
	s.exec(`PRAGMA journal_mode = WAL;` + string(read(t, "testdata/format1/home.sql")))
	return s
}

func (s *site) cleanAll() string {
	s.Helper()
	return s.ok("db", "clean", "--clean-before-timestamp", "2200-01-01", "--yes").stdout
}

func TestFormatOneHomeGoesOn(t *testing.T) {
	t.Parallel()
	s := formatOneSite(t)
	s.ok("run", s.path("dags/shop.py"), "--dag", "sales", "--date", "2021-03-01") // needs its Variable, connection and pool
	s.wantRows(`SELECT max(version_id) FROM schema_version`, "1")

	s.serve("rates")
	s.awaitRun("audit", "success")
	s.awaitRun("sales", "success")
	s.wantRows(`SELECT substr(run_id, 12, 10) || ' ' || try || ' ' || value FROM task_instance JOIN xcom USING (dag_id, run_id, task_id)
		WHERE task_id = 'publish' AND run_id > 'scheduled__2021-03-02' ORDER BY run_id`, `2021-03-02 1 ["eu@db.example", "us@db.example"]
2021-03-03 2 ["eu@db.example", "us@db.example"]
2021-03-04 1 ["eu@db.example", "us@db.example"]`)

	// The events from before the upgrade are still pending, so their runs stay until report has had them.
	if said := s.cleanAll(); !strings.Contains(said, "Deleted 0 runs") {
		t.Error(said)
	}
	s.ok("dags", "trigger", "rates")
	s.awaitRun("report", "success")
	s.wantRows(`SELECT value FROM xcom WHERE dag_id = 'report'`, "4")
	s.awaitRows(`SELECT count(*) FROM attempt WHERE ended_at IS NULL`, "0")
	if said := s.cleanAll(); !strings.Contains(said, "Deleted 3 runs") {
		t.Error(said)
	}
}

const threeDays = `
with DAG("up", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 3), catchup=True):
    task(task_id="t")(lambda ds: mark("up", ds))()
`

func TestSensorsAndCleanedHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.putDAG("dags/d.py", strings.Replace(threeDays, "3, 3", "3, 5", 1)+`
from airflow.sensors.external_task import ExternalTaskSensor
from datetime import timezone

MODES = {"poke": {}, "reschedule": {"mode": "reschedule"}, "deferred": {"deferrable": True}}

def sensors(prefix, days, **more):
    for day, (mode, how) in zip(days, MODES.items()):
        date = lambda _, day=day: datetime(2021, 3, day, tzinfo=timezone.utc)
        ExternalTaskSensor(task_id=f"{prefix}_{mode}", external_dag_id="up", execution_date_fn=date, **how, **more)

with DAG("late", schedule=None):
    sensors("hard", [1, 1, 1], retries=3, external_task_id="t")
    sensors("soft", [1, 1, 1], soft_fail=True)

with DAG("waiting", schedule=None):
    sensors("own_day", [2, 3, 4], allowed_states=["failed"])
`)
	s.serve("waiting")
	s.awaitRows(`SELECT count(*) FROM attempt WHERE dag_id = 'up' AND ended_at IS NOT NULL`, "5")
	s.ok("dags", "trigger", "waiting")
	s.awaitRows(`SELECT count(*) FROM watch`, "3")
	if said := s.cleanAll(); !strings.Contains(said, "Deleted 1 run ") || !strings.Contains(said, "3 runs  an unfinished run waits") {
		t.Error(said)
	}

	s.ok("dags", "trigger", "late")
	s.awaitRun("late", "failed")
	s.wantRows(`SELECT task_id || ' ' || state || ' ' || try || ' ' || CAST(error LIKE '%history of DAG ''up'' was cleaned%' AS INTEGER)
		FROM task_instance WHERE dag_id = 'late' ORDER BY task_id`, `hard_deferred failed 1 1
hard_poke failed 1 1
hard_reschedule failed 1 1
soft_deferred skipped 1 0
soft_poke skipped 1 0
soft_reschedule skipped 1 0`)
}

func TestMaxAgeCleansAndNothingRepeats(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("home/baram.toml", "[history]\nmax_age = \"1s\"\n")
	s.putDAG("dags/d.py", threeDays)
	s.serve("up")
	s.awaitRows(`SELECT run_id FROM run WHERE state = 'success' AND NOT EXISTS (SELECT 1 FROM run WHERE run_id < 'scheduled__2021-03-03')`,
		"scheduled__2021-03-03T00:00:00+00:00")
	s.stop(syscall.SIGTERM)
	s.putDAG("dags/d.py", strings.Replace(threeDays, "3, 3", "3, 4", 1))
	s.serve("up")
	s.awaitMark("up 2021-03-04")
	if out := baram(t, s.env, "dags", "trigger", "up", "--logical-date", "2021-03-01"); out.status != 1 || !strings.Contains(out.stderr, "history was cleaned") {
		t.Errorf("%+v", out)
	}
	if strings.Count(s.marks(), "\n") != 4 {
		t.Error("want each day once")
	}
}

// The steps are those of docs/history.md.
func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	s := newSiteOn(t, "")
	s.putDAG("dags/d.py", `
from airflow.models import Variable
with DAG("d", schedule=None):
    task(task_id="first")(lambda: mark("first"))() >> task(task_id="second", retries=1, retry_delay=timedelta(0))(
        lambda: (mark("waiting"), until("go"), mark(Variable.get("word"))) and None)()
`)
	s.ok("variables", "set", "word", "restored")
	s.serve("d")
	s.ok("dags", "trigger", "d")
	s.awaitMark("waiting")
	s.ok("db", "backup", s.path("backup.db"))
	s.stop(syscall.SIGKILL)

	key := read(t, s.path("home/fernet.key"))
	if err := errors.Join(os.RemoveAll(s.path("home")), os.Mkdir(s.path("home"), 0o700), os.Rename(s.path("backup.db"), s.path("home/baram.db"))); err != nil {
		t.Fatal(err)
	}
	if out := baram(t, s.env, "variables", "get", "word"); out.status != 1 || !strings.Contains(out.stderr, "restore fernet.key") {
		t.Errorf("without the key: %+v", out)
	}
	if err := os.WriteFile(s.path("home/fernet.key"), key, 0o600); err != nil {
		t.Fatal(err)
	}
	s.serve("d")
	s.put("go", "")
	s.awaitRun("d", "success")
	s.wantTasks("first success 1\nsecond success 2")
	s.awaitMark("restored")
	s.withDatabase(func(db *sql.DB) error {
		var mode, vacuum string
		err := db.QueryRow(`SELECT * FROM pragma_journal_mode, pragma_auto_vacuum`).Scan(&mode, &vacuum)
		if mode != "wal" || vacuum != "2" {
			t.Errorf("journal_mode %s, auto_vacuum %s", mode, vacuum)
		}
		return err
	})
}
