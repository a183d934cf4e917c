package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const airflow2Key = "AIRFLOW__CORE__FERNET_KEY=dGhlIGtleSBvZiB0aGUgQWlyZmxvdyAyIGZpeHR1cmU="

// oldAirflow is a database with the schema in testdata/airflow2.
type oldAirflow struct {
	testing.TB
	url string
	db  *sql.DB
	// respell puts SQLite's statements into this database's words.
	respell func(string) string
}

func newOldAirflow(t testing.TB, driver, source, url string, respell func(string) string) oldAirflow {
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	a := oldAirflow{t, url, db, respell}
	a.exec(string(read(t, "testdata/airflow2/schema.sql")))
	return a
}

func oldAirflowInSQLite(t testing.TB) oldAirflow {
	path := t.TempDir() + "/airflow.db"
	return newOldAirflow(t, "sqlite", path+"?_pragma=synchronous(OFF)", "sqlite:///"+path, strings.Clone)
}

func (a oldAirflow) exec(statements string) {
	a.Helper()
	if _, err := a.db.Exec(a.respell(statements)); err != nil {
		a.Fatal(err)
	}
}

func (a oldAirflow) withHistory() oldAirflow {
	a.exec(string(read(a, "testdata/airflow2/history.sql")))
	return a
}

// fill gives the paused DAG "big" hourly runs of some tasks. The first task of each has an XCom.
func (a oldAirflow) fill(runs, tasks int) {
	a.exec(fmt.Sprintf(`INSERT INTO dag VALUES ('big', true, false, true);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d),
			hour (i, begins, ends) AS (SELECT i, datetime(1500001200 + i * 3600, 'unixepoch'), datetime(1500004800 + i * 3600, 'unixepoch') FROM n)
		INSERT INTO dag_run SELECT 100 + i, 'big', strftime('scheduled__%%FT%%T+00:00', begins), 'scheduled', 'success',
			begins, begins, ends, ends, ends, ends, X'80057d942e' FROM hour;
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO task_instance SELECT 'task_' || i, dag_id, run_id, -1, 'success', 1, 'PythonOperator', NULL, NULL,
			end_date || '.100000', end_date || '.200000', end_date || '.300000' FROM n CROSS JOIN dag_run WHERE dag_id = 'big';
		INSERT INTO xcom SELECT id, 'task_1', -1, 'return_value', CAST(json_quote(run_id) AS BLOB), end_date FROM dag_run WHERE dag_id = 'big'`, runs, tasks))
}

func movingSite(t testing.TB, env ...string) *site { return newSite(t, env...).withMovedDAGs() }

func (s *site) withMovedDAGs() *site {
	s.put("dags/moved.py", string(read(s, "testdata/airflow2/dags/moved.py")))
	return s
}

func (s *site) importFrom(a oldAirflow, args ...string) outcome {
	s.Helper()
	return s.ok(append([]string{"import", "airflow", "--db", a.url}, args...)...)
}

func (s *site) wantMarks(want ...string) {
	s.Helper()
	got := strings.FieldsFunc(s.marks(), func(r rune) bool { return r == '\n' })
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		s.Error(diff)
	}
}

func TestImportFromAirflow2(t *testing.T) {
	t.Parallel()
	a := oldAirflowInSQLite(t).withHistory()
	path := strings.TrimPrefix(a.url, "sqlite:///")
	before := read(t, path)
	moveFromAirflow2(movingSite(t, airflow2Key), a)
	if !bytes.Equal(before, read(t, path)) {
		t.Error("Airflow's database was written to")
	}
}

// moveFromAirflow2 imports before the home has seen any DAG file, and then serves the whole folder.
func moveFromAirflow2(s *site, a oldAirflow) {
	out := s.importFrom(a)
	wantIn(s, out.stdout,
		"of Airflow 2: 2 Variables, 2 connections, 2 pools, 3 asset events and 5 DAGs",
		"sales 3 10 3 0 1 2024-05-04T00:00:00Z",
		"XComs: they are pickled sales scheduled__2024-05-02T00:00:00+00:00 regions pickled", "of the class pandas.core.frame.DataFrame",
		"connections: extra must be a JSON object", "SubDAGs:", "let Airflow finish them adhoc dated", "unfinished backfill runs", "the audit log")
	wantIn(s, out.stderr, "10 runs read", "DAG billing is still unpaused in Airflow", "DAG billing is still running in Airflow, with 1 task under way",
		"DAG sales has 1 run still queued or running", "!DAG gated", "!s3cr@t")
	wantIn(s, s.ok("variables", "get", "watermark").stdout+s.ok("variables", "get", "city").stdout, "2024-05-02 서울")
	wantIn(s, s.ok("connections", "export", "-", "--file-format", "env").stdout, "postgres://loader:s3cr%40t%2Fpw@db.example.com:5432/sales?sslmode=require")
	wantIn(s, s.ok("pools", "list").stdout, "default_pool 64", "warehouse 3")
	wantIn(s, s.ok("why", "sales").stdout, "no file has defined it yet")

	s.serve("newcomer", "sales")
	wantIn(s, s.ok("dags", "list", "-o", "json").stdout, `!"is_paused":false`)
	s.awaitSaid("new DAG newcomer is paused, since the home is migrating")
	wantIn(s, s.ok("dags", "list-runs", "adhoc", "-o", "json").stdout,
		`{"regions":["eu","us"],"again":["eu","us"],"full":true,"share":0.5,"note":null,"7":["é",1180591620717411303424]}`)
	wantIn(s, s.ok("tasks", "states-for-dag-run", "gated", "2024-05-01", "-o", "json").stdout, "2024-05-09T01:00:03.25Z", "2024-05-09T01:00:04.000001Z", "bad input")

	for _, id := range []string{"digest", "sales", "adhoc", "gated"} {
		wantIn(s, s.ok("dags", "unpause", id).stderr, "!warning")
	}
	s.awaitSuccesses("sales", 4)
	s.awaitSuccesses("digest", 2)
	s.awaitRun("adhoc", "success")
	s.await("gated to wait for its past", func() bool { return len(s.runs("gated")) == 2 })
	wantIn(s, s.ok("why", "gated").stdout, "step has depends_on_past, and in the run of 2024-05-01 step failed")
	marks := []string{
		"load 2024-05-03 ('eu', 2) try 2",
		"report 2024-05-03 ['us by Airflow', 'eu by baram'] (1, {'__type__': 'a key like any other'}) 2024-05-01 09:00:00.500000+09:00 0:01:30 1.25",
		"regions 2024-05-04", "load 2024-05-04 ('kr', 3) try 1", "report 2024-05-04 ['kr by baram']",
		"read [{'rows': 7}]", "show waiting {'region': 'eu'}",
	}
	s.wantMarks(marks...)

	// A repeat, now through the server, undoes nothing of that.
	s.ok("variables", "set", "watermark", "2024-05-04")
	out = s.importFrom(a)
	wantIn(s, out.stdout, "0 Variables (2 unchanged)", "0 asset events", "sales 0 0 0 3")
	wantIn(s, out.stderr, "DAG billing follows Airflow 3's rules here, but its history is Airflow 2's", "!DAG sales")
	wantIn(s, s.ok("variables", "get", "watermark").stdout, "2024-05-04")
	wantIn(s, s.ok("import", "status").stdout, "Migrating since", "billing active_in_airflow", "newcomer not_imported - true")
	wantIn(s, s.ok("dags", "list", "--columns", "dag_id,is_paused").stdout, "sales false", "billing true")
	// The update that Airflow still has queued is spent.
	wantIn(s, s.ok("why", "digest").stdout, "s3://lake/stock")

	s.ok("tasks", "clear", "gated", "--only-failed", "--yes")
	s.awaitSuccesses("gated", 2)
	s.wantMarks(append(marks, "step 2024-05-01", "step 2024-05-02")...)
}

func TestImportDryRun(t *testing.T) {
	t.Parallel()
	s, a := movingSite(t, airflow2Key), oldAirflowInSQLite(t).withHistory()
	s.putDAG("dags/later.py", `
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
with DAG("later", schedule=None):
    TriggerDagRunOperator(task_id="t", trigger_dag_id="sales")
`)
	out := s.importFrom(a, "--dry-run", "--dag", "sal*", "--dag", "billing", "--dags", s.path("dags"))
	wantIn(t, out.stdout, "Would import", "2 Variables", "and 2 DAGs", "sales 3 10 3",
		"Move together: billing, gated billing has a sensor on gated",
		"Move together: digest, later, sales digest is scheduled on the asset s3://lake/orders of sales later triggers sales")
	wantIn(t, out.stderr, "DAG sales is tied to digest, which --dag leaves out", "billing triggers {{ params.next }}", "DAG billing follows Airflow 3's rules")
	if status := s.ok("import", "status", "-o", "json").stdout + s.ok("variables", "list", "-o", "json").stdout; status != "{\"migrating\":false,\"dags\":[]}\n[]\n" {
		t.Errorf("the home has changed: %s", status)
	}
}

func TestImportFollowsAirflowUntilTheCutOver(t *testing.T) {
	t.Parallel()
	s, a := movingSite(t), oldAirflowInSQLite(t).withHistory()
	a.exec(`UPDATE dag SET is_paused = false WHERE dag_id = 'sales'`)
	wantIn(t, s.importFrom(a, "--dag", "sales,adhoc", "--dags", s.path("dags")).stdout, "set AIRFLOW__CORE__FERNET_KEY", "1 Variable,", "1 connection,")
	wantIn(t, s.ok("dags", "list", "--dags", s.path("dags"), "-o", "json").stdout, "newcomer", `!"is_paused":false`)
	s.serve("sales")

	// Airflow finishes one run and loses another, and both sides change a pool.
	a.exec(`UPDATE task_instance SET state = 'success' WHERE dag_id = 'sales'; UPDATE dag_run SET state = 'success' WHERE id = 3;
		DELETE FROM dag_run WHERE run_id = 'waiting'; UPDATE dag SET is_paused = true WHERE dag_id = 'sales';
		UPDATE variable SET val = 'Busan' WHERE id = 2; UPDATE slot_pool SET slots = 4 WHERE id = 2`)
	s.ok("pools", "set", "warehouse", "9", "ours")
	s.env = append(s.env, airflow2Key)
	wantIn(t, s.importFrom(a, "--dag", "sales,adhoc").stdout, "2 Variables,", "sales 1 4 3 2 0", "pools: baram has its own value")
	wantIn(t, s.ok("variables", "get", "city").stdout+s.ok("pools", "get", "warehouse").stdout, "Busan", "warehouse 9")
	s.ok("dags", "unpause", "adhoc")
	s.ok("dags", "unpause", "sales")
	s.awaitSuccesses("sales", 4)
	s.wantMarks("regions 2024-05-04", "load 2024-05-04 ('kr', 3) try 1", "report 2024-05-04 ['kr by baram']")

	// Someone unpauses it in Airflow too, which then makes the run that baram has made.
	a.exec(`UPDATE dag SET is_paused = false WHERE dag_id = 'sales';
		INSERT INTO dag_run (id, dag_id, run_id, run_type, state, execution_date)
		VALUES (11, 'sales', 'scheduled__2024-05-04T00:00:00+00:00', 'scheduled', 'queued', '2024-05-04 00:00:00.000000')`)
	wantIn(t, s.importFrom(a, "--dag", "adhoc").stderr, "DAG sales is unpaused both here and in Airflow")
	wantIn(t, s.importFrom(a, "--dag", "sales").stdout, "baram has itself worked on a run of that id")
	wantIn(t, s.ok("dags", "list", "--columns", "dag_id,is_paused").stdout, "sales true")
	wantIn(t, s.ok("dags", "unpause", "sales").stderr, "was still active in Airflow")

	// What has been cleaned does not come back.
	s.ok("db", "clean", "--clean-before-timestamp", "2024-06-01", "--dag-ids", "sales", "--yes")
	wantIn(t, s.importFrom(a, "--dag", "sales").stdout, "sales 0 0 0", "has cleaned them")

	wantIn(t, s.ok("import", "finish").stderr, "stay paused: billing, digest, gated, newcomer, sales")
	s.putDAG("dags/later.py", `
with DAG("later", schedule="@once", start_date=datetime(2024, 5, 1)):
    task(mark)("later")
`)
	s.awaitMark("later")
}

func TestImportLeavesNoGapForARunDeletedInAirflow(t *testing.T) {
	t.Parallel()
	s, a := movingSite(t), oldAirflowInSQLite(t).withHistory()
	s.importFrom(a, "--dag", "sales")
	a.exec(`DELETE FROM dag_run WHERE id = 3; UPDATE dag SET is_paused = false, is_active = false WHERE dag_id = 'sales'`)
	wantIn(t, s.importFrom(a, "--dag", "sales", "--dags", s.path("dags")).stderr, "DAG sales is not paused in Airflow, which has only lost its file")
	s.serve("sales")
	s.ok("dags", "unpause", "sales")
	s.awaitMark("report 2024-05-04")
	wantIn(t, s.marks(), "regions 2024-05-03", "!2024-05-02")
}

func TestImportCanBeInterrupted(t *testing.T) {
	t.Parallel()
	s, a := newSite(t), oldAirflowInSQLite(t)
	a.fill(1200, 12)
	a.exec(`INSERT INTO task_instance (task_id, dag_id, run_id, map_index, state)
		SELECT 'each', dag_id, (SELECT run_id FROM dag_run WHERE id = 700), rowid - 1, 'success' FROM task_instance WHERE rowid <= 2500`)
	s.putDAG("dags/big.py", `
with DAG("big", schedule="@hourly", start_date=datetime(2017, 1, 1), catchup=True, is_paused_upon_creation=True):
    task(mark)("big")
`)
	s.serve("big")

	first := exec.Command(binary, "import", "airflow", "--db", a.url)
	var said bytes.Buffer
	first.Env, first.Stderr = s.env, &said
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	s.await("the first runs", func() bool { return s.query(`SELECT count(*) FROM run`) != "0" })
	_ = first.Process.Signal(os.Interrupt)
	if _ = first.Wait(); strings.Contains(said.String(), "DAG big: interrupted") { // or else it was quicker than the test
		wantIn(t, said.String(), "Repeat the command")
		wantIn(t, s.ok("import", "status").stdout, "big interrupted")
	}
	wantIn(t, s.ok("dags", "next-execution", "big").stdout, "2017-09-02T04:00:00")

	s.stop(syscall.SIGKILL)
	s.importFrom(a)
	s.wantRows(`SELECT count(*) FROM run UNION ALL SELECT count(*) FROM task_instance UNION ALL SELECT count(*) FROM xcom`, "1200\n16900\n1200")
	wantIn(t, s.importFrom(a).stdout, "big 0 0 0 1200")
}

func TestImportRefusesBadInput(t *testing.T) {
	t.Parallel()
	s, a, older := newSiteOn(t, ""), oldAirflowInSQLite(t).withHistory(), oldAirflowInSQLite(t)
	older.exec(`DROP TABLE task_instance; CREATE TABLE task_instance (task_id TEXT)`)
	s.put("notes.txt", "this is no database, though it is long enough to have a header")
	s.ok("db", "check")
	for _, test := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "give the URL of Airflow's database with --db"},
		{[]string{"--db", "mssql://sa:hunter2@host/airflow"}, 2, "must be like postgresql://"},
		{[]string{"--db", "postgresql://me:hunter2/airflow"}, 2, "must be like postgresql://"},
		{[]string{"--db", "postgresql://me:hunter2@/airflow?host=" + s.dir}, 1, "failed to connect"},
		{[]string{"--db", "sqlite:///" + s.path("missing.db")}, 1, "no such file"},
		{[]string{"--db", "sqlite:///" + s.path("notes.txt")}, 1, "not a database"},
		{[]string{"--db", "sqlite:///" + s.path("home/baram.db")}, 1, "is not Airflow's database"},
		{[]string{"--db", older.url}, 1, "before 2.3"},
		{[]string{"--db", a.url, "--dag", "slaes"}, 1, `did you mean "sales"?`},
		{[]string{"--db", a.url, "--dag", ""}, 2, "--dag is empty"},
		{[]string{"--db", a.url, "--fernet-key", "hunter2"}, 2, "Fernet key is not one"},
		{[]string{"--db", a.url, "--fernet-key", strings.Repeat("A", 43) + "="}, 1, "decrypts none"},
	} {
		out := baram(t, s.env, append([]string{"import", "airflow"}, test.args...)...)
		if wantIn(t, out.stderr, test.want, "!hunter2"); out.status != test.status {
			t.Errorf("%q: exit status %d", test.args, out.status)
		}
	}
	wantIn(t, s.ok("import", "status").stdout, "Not migrating")
}
