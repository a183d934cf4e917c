//go:build integration

package main

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baram-project/baram/internal/pgtest"
)

func TestIntegrationCopyIntoPostgres(t *testing.T) {
	t.Parallel()
	s, database := newSiteOn(t, ""), pgtest.Database(t)
	s.putDAG("dags/d.py", `
with DAG("daily", schedule="@daily", start_date=datetime(2021, 3, 1), end_date=datetime(2021, 3, 3), catchup=True, max_active_runs=1):
    @task
    def show(ds=None):
        from airflow.models import Variable
        mark(ds, Variable.get("region"))
        return {"odd": "a\0b \ud800 주문"}

    show()
`)
	s.ok("variables", "set", "region", "north")
	s.serve("daily")
	s.await("the runs", func() bool { return s.query(`SELECT count(*) FROM run WHERE state = 'success'`) == "3" })
	refused := func(env []string, want string, args ...string) {
		t.Helper()
		if out := baram(t, env, args...); out.status != 1 || !strings.Contains(out.stderr, want) || strings.Contains(out.stderr, pgtest.Password) {
			t.Errorf("%s: want %q in %+v", args[:2], want, out)
		}
	}
	refused(s.env, "Stop it first", "db", "copy", database)
	s.stop(syscall.SIGTERM)
	state := func() string {
		return s.ok("dags", "list-runs", "daily", "-o", "json").stdout + s.ok("users", "list", "-o", "json").stdout + s.query(`SELECT value FROM xcom ORDER BY run_id`)
	}
	before := state()

	s.env, s.database = append(s.env, "BARAM_DATABASE="+database), database
	refused(s.env, "baram db copy", "serve", "--listen", "127.0.0.1:0")
	if out := s.ok("db", "copy"); !strings.Contains(out.stdout, "verified") || !strings.Contains(out.stderr, "run: 3 rows") {
		t.Errorf("the copy: %+v", out)
	}
	refused(s.env, "in use already", "db", "copy")
	refused(append(slices.Clone(s.env), "BARAM_HOME="+s.path("other")), "another Fernet key", "serve", "--listen", "127.0.0.1:0")
	refused(append(slices.Clone(s.env), "BARAM_DATABASE="+strings.Replace(database, "baram:", "nobody:", 1)), "Check the user", "dags", "list")
	if after := state(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}

	s.serve("daily")
	s.ok("dags", "trigger", "daily", "-l", "2021-03-02T12:00")
	s.await("the fourth run", func() bool { return s.query(`SELECT count(*) FROM run WHERE state = 'success'`) == "4" })
	if want := "2021-03-01 north\n2021-03-02 north\n2021-03-03 north\n2021-03-02 north\n"; s.marks() != want {
		t.Errorf("want marks:\n%s", want)
	}
	refused(s.env, "pg_dump", "db", "backup", s.path("backup"))
	if out := s.ok("db", "status"); !strings.Contains(out.stdout, "led by the server on") || strings.Contains(out.stdout, pgtest.Password) {
		t.Errorf("the status: %+v", out)
	}
}
