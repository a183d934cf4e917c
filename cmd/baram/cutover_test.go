//go:build integration

package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/baram-project/baram/internal/pgtest"
)

// movingDAG is one file for both schedulers. Airflow's audit of the 2nd fails, and its extract of the 3rd waits for the test.
const movingDAG = `
import os, time
from datetime import date, datetime, timedelta
from decimal import Decimal
import pendulum
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, Asset, Connection, Variable, task

WHO = os.environ["WHO"]
KINDS = [(1, {2}), date(2024, 5, 1), pendulum.datetime(2024, 5, 1, 9, tz="Asia/Seoul"), timedelta(seconds=1.5), Decimal("1.25"), "text"]

def mark(*words):
    with open(os.environ["SITE"] + "/marks", "a") as marks:
        marks.write(" ".join(map(str, (WHO, *words))) + "\n")

with DAG("orders", schedule="@daily", start_date=datetime(2024, 5, 1), end_date=datetime(2024, 5, 5), catchup=True,
         max_active_runs=2, is_paused_upon_creation=False, default_args={"depends_on_past": True}):
    @task
    def extract(ds=None, ti=None):
        mark("extract", ds)
        ti.xcom_push("kinds", KINDS)
        while ds == "2024-05-03" and not os.path.exists(os.environ["SITE"] + "/go"):
            time.sleep(0.05)
        return [Variable.get("region")]

    @task(outlets=[Asset("orders")])
    def load(region, ds=None, ti=None):
        assert ti.xcom_pull(task_ids="extract", key="kinds") == KINDS
        mark("load", ds, region, Connection.get("warehouse").password == "s3cr@t/pw")

    @task
    def audit(ds=None):
        assert (WHO, ds) != ("airflow", "2024-05-02")
        mark("audit", ds)

    load.expand(region=extract())
    audit()

with DAG("digest", schedule=[Asset("orders")], is_paused_upon_creation=True):
    TriggerDagRunOperator(task_id="again", trigger_dag_id="orders")
`

// liveAirflow is a real Airflow with its database in PostgreSQL.
type liveAirflow struct {
	*site
	env []string
	db  *sql.DB
}

func (a liveAirflow) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("REAL_AIRFLOW_PYTHON"), append([]string{"-m", "airflow"}, args...)...)
	cmd.Env = a.env
	return cmd
}

func (a liveAirflow) run(args ...string) {
	a.Helper()
	if out, err := a.command(args...).CombinedOutput(); err != nil {
		a.Fatalf("airflow %s: %v\n%s", args, err, out)
	}
}

// keep has a program run, with all that it starts, until the test ends.
func (s *site) keep(name string, cmd *exec.Cmd) {
	log, err := os.Create(s.path(name + ".log"))
	if err == nil {
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
		err = cmd.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _ = cmd.Wait(), log.Close()
		if said := read(s, log.Name()); s.Failed() {
			s.Logf("%s:\n%s", name, said[max(0, len(said)-4000):])
		}
	})
}

func (a liveAirflow) value(query string) (value string) {
	a.Helper()
	if err := a.db.QueryRow(`SELECT coalesce((` + query + `)::text, '')`).Scan(&value); err != nil {
		a.Fatal(err)
	}
	return value
}

func (a liveAirflow) awaitTask(taskID, day, state string) {
	a.Helper()
	a.await(fmt.Sprintf("Airflow's %s of %s to be %s", taskID, day, state), func() bool {
		return a.value(`SELECT min(state) FROM task_instance WHERE task_id = '`+taskID+`' AND run_id LIKE '%`+day+`%'`) == state
	})
}

// startAirflow returns once Airflow schedules the site's DAG folder. The URL is that of a user who may only read its database.
func startAirflow(s *site) (_ liveAirflow, url string) {
	database := pgtest.Database(s)
	db, err := sql.Open("pgx", database)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = db.Close() })
	address := freeAddress(s)
	port := portOf(address)
	url = strings.Replace(database, "postgres://", "postgresql+psycopg2://", 1)
	a := liveAirflow{site: s, db: db, env: environment(
		"WHO=airflow", "SITE="+s.dir, "AIRFLOW_HOME="+s.path("airflow"), airflow2Key, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1",
		"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="+strings.TrimSuffix(url, "?sslmode=disable"), "AIRFLOW__CORE__DAGS_FOLDER="+s.path("dags"),
		"AIRFLOW__CORE__LOAD_EXAMPLES=False", "AIRFLOW__CORE__PARALLELISM=3", "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME=0.2",
		"AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://"+address+"/execution/", "AIRFLOW__API_AUTH__JWT_SECRET="+strings.Repeat("test", 16),
		"AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT=120", // its first answer is slow on a busy machine
	)}
	a.run("db", "migrate")
	s.keep("api-server", a.command("api-server", "--apps", "execution", "--host", "127.0.0.1", "--port", port, "--workers", "1"))
	a.run("variables", "set", "region", "eu")
	a.run("connections", "add", "warehouse", "--conn-uri", "postgres://loader:s3cr%40t%2Fpw@db.example.com/sales")
	a.run("dags", "reserialize")
	s.await("Airflow's API", func() bool { return strings.Contains(string(read(s, s.path("api-server.log"))), "Uvicorn running") })
	s.keep("scheduler", a.command("scheduler", "--skip-serve-logs"))
	s.await("Airflow's first run", func() bool { return a.value(`SELECT count(*) FROM dag_run`) != "0" })
	s.await("Airflow's first task", func() bool { return a.value(`SELECT count(start_date) FROM task_instance`) != "0" })

	if _, err := db.Exec(`CREATE ROLE airflow_reader LOGIN PASSWORD 'only/reads#1'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO airflow_reader`); err != nil {
		s.Fatal(err)
	}
	return a, strings.Replace(url, "baram:"+pgtest.Password, "airflow_reader:only/reads#1", 1)
}

func TestIntegrationCutOverFromARealAirflow(t *testing.T) {
	airflowPython(t)
	s := newSite(t, "WHO=baram", airflow2Key)
	s.put("dags/orders.py", movingDAG)
	a, url := startAirflow(s)
	a.awaitTask("audit", "05-01", "success")
	a.awaitTask("audit", "05-02", "failed")
	a.awaitTask("load", "05-02", "success")
	s.awaitMark("airflow extract 2024-05-03")

	// With no folder named, the ties can come only from Airflow's database.
	wantIn(t, s.ok("import", "airflow", "--db", url, "--dry-run").stdout, "digest is scheduled on the asset orders of orders digest triggers orders")

	// An import that comes too early is warned of, and serving the folder then starts nothing.
	out := s.ok("import", "airflow", "--db", url, "--dags", s.path("dags"))
	wantIn(t, out.stderr, "DAG orders is still unpaused in Airflow", "still running in Airflow, with 1 task under way (extract in", "!rules")
	wantIn(t, out.stdout, "of Airflow 3: 1 Variable, 1 connection, 1 pool, 2 asset events and 2 DAGs", "!XComs:", "!only/reads")
	s.serve("orders")

	a.run("dags", "pause", "orders")
	s.put("go", "")
	a.awaitTask("extract", "05-03", "success")
	out = s.ok("import", "airflow", "--db", url, "--dag", "orders")
	wantIn(t, out.stderr, "!unpaused in Airflow", "!under way")
	wantIn(t, s.marks(), "!baram")
	s.ok("dags", "unpause", "orders")

	// All goes on but the audits, which wait behind the one that failed in Airflow.
	s.awaitMark("baram load 2024-05-04")
	wantIn(t, s.ok("why", "orders", "2024-05-03", "audit").stdout, "audit has depends_on_past, and in the run of 2024-05-02 audit failed")
	wantIn(t, s.marks(), "!baram audit")
	s.ok("tasks", "clear", "orders", "--only-failed", "--yes")
	s.awaitSuccesses("orders", 5)

	var want []string
	for day := 1; day <= 5; day++ {
		for task, lastInAirflow := range map[string]int{"extract 2024-05-0%d": 3, "load 2024-05-0%d eu True": 2, "audit 2024-05-0%d": 1} {
			who := "baram "
			if day <= lastInAirflow {
				who = "airflow "
			}
			want = append(want, who+fmt.Sprintf(task, day))
		}
	}
	s.wantMarks(want...)
}

func TestIntegrationImportFromAirflow2InPostgres(t *testing.T) {
	t.Parallel()
	url, hex := pgtest.Database(t), regexp.MustCompile(`X'([0-9a-f]+)'`)
	types := strings.NewReplacer(" TIMESTAMP", " TIMESTAMPTZ", " BLOB", " BYTEA")
	a := newOldAirflow(t, "pgx", url+"&timezone=UTC", url+"&timezone=Asia/Seoul", func(statements string) string {
		return hex.ReplaceAllString(types.Replace(statements), `'\x$1'`)
	})
	moveFromAirflow2(newSiteOn(t, pgtest.Database(t), airflow2Key).withMovedDAGs(), a.withHistory())
}

func TestIntegrationImportFromAirflow2InMySQL(t *testing.T) {
	t.Parallel()
	s := movingSite(t, airflow2Key)
	program, err := filepath.EvalSymlinks(os.Getenv("MYSQLD"))
	if err != nil || filepath.Base(program) != "mysqld" {
		t.Fatal("MYSQLD does not name the program mysqld; run make test-integration")
	}
	address := freeAddress(t)
	port := portOf(address)
	options := []string{"--no-defaults", "--user=root", "--datadir=" + s.path("mysql"), "--innodb-redo-log-capacity=8M", "--skip-log-bin", "--mysqlx=OFF"}
	if out, err := exec.Command(program, append(options, "--initialize-insecure")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.put("mysql.sql", "CREATE DATABASE airflow;\nCREATE USER reader IDENTIFIED BY 'only@reads';\nGRANT SELECT ON airflow.* TO reader;\n")
	s.keep("mysqld", exec.Command(program, append(options, "--bind-address=127.0.0.1", "--port="+port, "--socket=mysql.sock",
		"--performance-schema=OFF", "--default-time-zone=+09:00", "--init-file="+s.path("mysql.sql"))...))
	s.await("MySQL", func() bool { return strings.Contains(string(read(t, s.path("mysqld.log"))), "ready for connections") })

	root := mysql.NewConfig()
	root.User, root.Net, root.Addr, root.DBName, root.MultiStatements = "root", "tcp", address, "airflow", true
	root.Params = map[string]string{"time_zone": "'+00:00'", "sql_mode": "'ANSI_QUOTES'"}
	// As in Airflow, ids take three bytes a character, so that a key can hold several.
	types := strings.NewReplacer(" TIMESTAMP", " TIMESTAMP(6) NULL", " BLOB", " LONGBLOB",
		"VARCHAR(250)", "VARCHAR(250) COLLATE utf8mb3_bin", "VARCHAR(512)", "VARCHAR(512) COLLATE utf8mb3_bin")
	moveFromAirflow2(s, newOldAirflow(t, "mysql", root.FormatDSN(), "mysql+mysqldb://reader:only%40reads@"+address+"/airflow?charset=utf8mb4", types.Replace).withHistory())
}
