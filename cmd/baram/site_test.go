package main

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baram-project/baram/internal/pgtest"
)

// patience only ends a test that would otherwise hang.
const patience = 60 * time.Second

// site is a home and a DAG folder, with at most one server at a time.
type site struct {
	testing.TB
	dir string
	env []string
	// database is empty for SQLite.
	database string
	// listen, if set, keeps the address from one server to the next.
	listen string
	// stdout, if set, gets the server's.
	stdout io.Writer
	// wrapper, if set, is a command that becomes the server.
	wrapper []string

	server *exec.Cmd
	exited chan struct{}
	url    string
	mu     sync.Mutex
	log    strings.Builder
}

// prelude begins every DAG file. Tasks mark what they do, and wait for the test's go-ahead.
const prelude = `
import os, time
from datetime import datetime, timedelta
from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

def mark(*words):
    with open(os.environ["SITE"] + "/marks", "a") as marks:
        marks.write(" ".join(map(str, words)) + "\n")

def until(name):
    while not os.path.exists(os.environ["SITE"] + "/" + name):
        time.sleep(0.01)
`

// newSite has its state in SQLite, or in PostgreSQL if the tests are run for that.
func newSite(t testing.TB, env ...string) *site { return newSiteOn(t, pgtest.Setting(t), env...) }

// newSiteOn takes the URL of a database, or nothing for SQLite.
func newSiteOn(t testing.TB, database string, env ...string) *site {
	s := &site{TB: t, dir: t.TempDir(), database: database}
	s.env = environment(append([]string{
		"BARAM_HOME=" + s.path("home"), "BARAM_DATABASE=" + database, "SITE=" + s.dir, "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=False",
	}, env...)...)
	t.Cleanup(s.tidy)
	return s
}

func (s *site) tidy() {
	if s.server != nil {
		_ = s.server.Process.Kill()
		<-s.exited
	}
	if s.Failed() {
		s.Logf("marks:\n%s\nserver:\n%s", s.marks(), s.said())
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// put saves a file in one step, so that the server never sees half of it.
func (s *site) put(name, text string) {
	write(s, s.path("draft"), text)
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o755), os.Rename(s.path("draft"), s.path(name))); err != nil {
		s.Fatal(err)
	}
}

func (s *site) putDAG(name, body string) { s.put(name, prelude+body) }

func (s *site) launch() {
	s.launchAs("serve", "--dags", s.path("dags"), "--listen", cmp.Or(s.listen, "127.0.0.1:0"))
}

func (s *site) launchAs(args ...string) {
	args = slices.Concat(s.wrapper, []string{binary}, args)
	s.server = exec.Command(args[0], args[1:]...)
	s.server.Env, s.server.Stdout, s.exited = s.env, s.stdout, make(chan struct{})
	stderr, err := s.server.StderrPipe()
	if err == nil {
		err = s.server.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	s.url = ""
	go func(server *exec.Cmd, exited chan struct{}) {
		defer close(exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			s.mu.Lock()
			fmt.Fprintln(&s.log, lines.Text())
			if found := regexp.MustCompile(`(?:serving|is a standby.*) url=(\S+)`).FindStringSubmatch(lines.Text()); found != nil {
				s.url = found[1]
			}
			s.mu.Unlock()
		}
		_, _ = io.Copy(io.Discard, stderr)
		_ = server.Wait()
	}(s.server, s.exited)
}

// serve starts a server and waits until it has loaded the DAGs.
func (s *site) serve(dagIDs ...string) {
	s.Helper()
	s.launch()
	s.await("the server", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.url != ""
	})
	for _, id := range dagIDs {
		s.awaitListed(id, true)
	}
}

// stop signals the server and returns its exit status.
func (s *site) stop(signal syscall.Signal) int {
	s.Helper()
	_ = s.server.Process.Signal(signal)
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.Fatal("the server did not stop")
	}
	status := s.server.ProcessState.ExitCode()
	s.server = nil
	return status
}

func (s *site) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) marks() string {
	text, _ := os.ReadFile(s.path("marks"))
	return string(text)
}

// ok runs a command that must succeed.
func (s *site) ok(args ...string) outcome {
	s.Helper()
	out := baram(s, s.env, args...)
	if out.status != 0 {
		s.Fatalf("baram %s: %+v", strings.Join(args, " "), out)
	}
	return out
}

// await looks until a change that another process makes can be seen.
func (s *site) await(what string, holds func() bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for !holds() {
		select {
		case <-ctx.Done():
			s.Fatalf("gave up waiting for %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *site) awaitMark(mark string) {
	s.Helper()
	s.await("the mark "+mark, func() bool { return strings.Contains(s.marks(), mark) })
}

func (s *site) awaitSaid(text string) {
	s.Helper()
	s.await("the server to say "+text, func() bool { return strings.Contains(s.said(), text) })
}

func (s *site) awaitListed(dagID string, listed bool) {
	s.Helper()
	s.await(fmt.Sprintf("DAG %s to be listed: %t", dagID, listed), func() bool {
		return strings.Contains(s.ok("dags", "list", "-o", "json").stdout, `"dag_id":"`+dagID+`"`) == listed
	})
}

// request calls the API with that header of authorization.
func (s *site) request(authorization, method, path, body string) (status int, reply []byte) {
	s.Helper()
	request := check(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, check(io.ReadAll(response.Body))
}

type listedRun struct {
	ID             string `json:"run_id"`
	State, Waiting string
}

func (s *site) runs(dagID string) (runs []listedRun) {
	s.Helper()
	decode(s, []byte(s.ok("dags", "list-runs", dagID, "-o", "json").stdout), &runs)
	return runs
}

// awaitRun waits for the DAG's latest run to have this state, or to wait for this reason.
func (s *site) awaitRun(dagID, want string) {
	s.Helper()
	s.await(fmt.Sprintf("a run of %s to be %s", dagID, want), func() bool {
		runs := s.runs(dagID)
		return len(runs) > 0 && (runs[0].State == want || strings.Contains(runs[0].Waiting, want))
	})
}

func (s *site) withDatabase(use func(*sql.DB) error) {
	s.Helper()
	driver, source := "sqlite", s.path("home/baram.db")+"?_pragma=busy_timeout(10000)"
	if s.database != "" {
		driver, source = "pgx", s.database
	}
	db, err := sql.Open(driver, source)
	if err == nil {
		err = errors.Join(use(db), db.Close())
	}
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) exec(statement string) {
	s.Helper()
	s.withDatabase(func(db *sql.DB) error {
		_, err := db.Exec(statement)
		return err
	})
}

// refuseWrites has each insert into a table fail with an error that says why, until the result is called.
func (s *site) refuseWrites(table, why string) (allow func()) {
	s.Helper()
	if s.database != "" {
		s.exec(fmt.Sprintf(`ALTER TABLE %s ADD CONSTRAINT %q CHECK (false) NOT VALID`, table, why))
		return func() { s.exec(fmt.Sprintf(`ALTER TABLE %s DROP CONSTRAINT %q`, table, why)) }
	}
	s.exec(fmt.Sprintf(`CREATE TRIGGER refuse_%s BEFORE INSERT ON %[1]s BEGIN SELECT raise(FAIL, '%s'); END`, table, why))
	return func() { s.exec(`DROP TRIGGER refuse_` + table) }
}

// query returns a line for each row of one column.
func (s *site) query(query string) string {
	s.Helper()
	var lines sql.NullString
	s.withDatabase(func(db *sql.DB) error {
		return db.QueryRow(`WITH rows(line) AS (` + query + `) SELECT string_agg(CAST(line AS TEXT), '` + "\n" + `') FROM rows`).Scan(&lines)
	})
	return lines.String
}

func (s *site) wantRows(query, want string) {
	s.Helper()
	if got := s.query(query); got != want {
		s.Errorf("%s:\n%s\nwant:\n%s", query, got, want)
	}
}

func (s *site) awaitRows(query, want string) {
	s.Helper()
	s.await(query+" to give "+want, func() bool { return s.query(query) == want })
}

func (s *site) wantTasks(want string) {
	s.Helper()
	if got := s.query(`SELECT task_id || ' ' || state || ' ' || try FROM task_instance ORDER BY run_id, task_id`); got != want {
		s.Fatalf("tasks:\n%s\nwant:\n%s", got, want)
	}
}

// markedPIDs are the processes that tasks have named with "pid N".
func (s *site) markedPIDs() (pids []int) {
	for _, found := range regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(s.marks(), -1) {
		pid, _ := strconv.Atoi(found[1])
		pids = append(pids, pid)
	}
	return pids
}

// alive takes a zombie for dead: in a container, nothing may ever reap it.
func alive(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

func (s *site) awaitGone(pids ...int) {
	s.Helper()
	for _, pid := range pids {
		s.await(fmt.Sprint("the end of process ", pid), func() bool { return !alive(pid) })
	}
}
