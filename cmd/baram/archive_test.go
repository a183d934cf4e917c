//go:build integration

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// startFolder's outage is a file in the folder's place.
func startFolder(s *site) cloud {
	folder, away := s.path("archive"), s.path("away")
	return cloud{
		own:   []string{"BARAM_LOGS_ARCHIVE=file://" + folder + "/team"},
		get:   func(key string) ([]byte, error) { return os.ReadFile(folder + "/" + key) },
		stop:  func() { s.must(os.Rename(folder, away)); s.put("archive", "") },
		start: func() { s.must(os.Remove(folder)); s.must(os.Rename(away, folder)) },
	}
}

const archivedDAGs = `
from airflow.sensors.python import PythonSensor

with DAG("d", schedule=None):
    @task
    def t(run_id=None):
        if run_id == "large":  # for several parts
            for _ in range(12_000):
                print(os.urandom(500).hex())
        print("said in", run_id)
    t()

def poke():
    ready = os.path.exists(os.environ["SITE"] + "/ready")
    print("last poke" if ready else "early poke")
    mark("last poke" if ready else "early poke")
    return ready

with DAG("sensor", schedule=None):
    PythonSensor(task_id="t", python_callable=poke, mode="reschedule", poke_interval=1)
`

func (s *site) runToSuccess(dagID, runID string) {
	s.Helper()
	s.ok("dags", "trigger", dagID, "--run-id", runID)
	s.await("the run "+runID, func() bool { return slices.Contains(s.runs(dagID), listedRun{ID: runID, State: "success"}) })
}

func (s *site) awaitUploads() {
	s.Helper()
	s.await("an empty log folder", func() bool {
		left, err := os.ReadDir(s.path("home/logs"))
		return err == nil && len(left) == 0
	})
}

// wantInLog looks for a text in a task's log, as often as wanted.
func (s *site) wantInLog(dagID, runID, text string, times int) {
	s.Helper()
	if log := s.ok("tasks", "logs", dagID, runID, "t").stdout; strings.Count(log, text) != times {
		s.Fatalf("want %q %d times in the log of %s:\n%.2000s", text, times, runID, log)
	}
}

func (s *site) wantArchived(c cloud, runID string) {
	s.Helper()
	object, err := c.get("team/dag_id=d/run_id=" + runID + "/task_id=t/attempt=1.log.gz")
	s.must(err)
	unpacked, err := gzip.NewReader(bytes.NewReader(object))
	s.must(err)
	text, err := io.ReadAll(unpacked)
	if s.must(err); bytes.Count(text, []byte("said in "+runID)) != 1 {
		s.Fatalf("the archive has:\n%.2000s", text)
	}
	s.wantInLog("d", runID, "said in "+runID, 1)
}

func TestArchiveIntegration(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*site) cloud{"s3": startS3, "azure": startAzure, "gcs": startGCS, "folder": startFolder} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c := start(s)
			s.env = append(s.env, c.own...)
			s.putDAG("dags/d.py", archivedDAGs)
			s.serve("d", "sensor")
			const awkward = "manual__2026-01-01T00:00:00+00:00"
			s.runToSuccess("d", awkward)
			s.runToSuccess("d", "large")
			s.awaitUploads()
			s.wantArchived(c, awkward)
			s.wantArchived(c, "large")

			// An outage fails no task, and outlasts the server.
			c.stop()
			s.runToSuccess("d", "outage")
			s.awaitSaid("cannot archive logs")
			s.wantInLog("d", "outage", "said in outage", 1)
			s.stop(syscall.SIGKILL)
			s.serve()
			s.await("the new server to fail too", func() bool { return strings.Count(s.said(), "cannot archive logs") == 2 })
			c.start()
			s.awaitUploads()
			s.wantArchived(c, "outage")

			// A shutdown uploads a waiting try's log, which later pokes add to.
			s.ok("dags", "trigger", "sensor", "--run-id", "r")
			s.awaitMark("early poke")
			s.stop(syscall.SIGTERM)
			s.awaitUploads()
			s.put("ready", "")
			s.serve()
			s.awaitRun("sensor", "success")
			early := strings.Count(s.marks(), "early poke")
			s.wantInLog("sensor", "r", "early poke", early)
			s.awaitUploads()

			s.stop(syscall.SIGTERM)
			s.wantInLog("sensor", "r", "early poke", early)
			s.wantInLog("sensor", "r", "last poke", 1)
			if c.secret != "" && strings.Contains(s.said(), c.secret) {
				t.Error("the server's log has the secret")
			}
		})
	}
}

// The connection is missing, then wrong, and then mended with no restart.
func TestRemoteLoggingIntegration(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*site) cloud{"s3": startS3, "azure": startAzure, "gcs": startGCS} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "AIRFLOW__LOGGING__REMOTE_LOGGING=True", "AIRFLOW__LOGGING__REMOTE_LOG_CONN_ID=store", "AIRFLOW__LOGGING__DELETE_LOCAL_LOGS=False")
			c := start(s)
			s.env = append(s.env, c.airflow...)
			s.putDAG("dags/d.py", archivedDAGs)
			s.serve("d")
			s.runToSuccess("d", "r")
			s.awaitSaid(`there is no connection \"store\" for the archive`)

			const wrong = "d3Jvbmctc2VjcmV0"
			s.stop(syscall.SIGTERM)
			s.ok("connections", "add", "store", "--conn-json", c.connection(wrong))
			s.serve()
			s.await("a refusal", func() bool { return strings.Count(s.said(), "cannot archive logs") == 2 })
			s.ok("connections", "delete", "store")
			s.ok("connections", "add", "store", "--conn-json", c.connection(c.secret))
			s.awaitSaid("the archive takes logs again")

			const copied = "dag_id=d/run_id=r/task_id=t/attempt=1.log.archived.gz"
			if got := s.localLogs(); !slices.Equal(got, []string{copied}) {
				t.Fatalf("local logs: %q", got)
			}
			s.wantArchived(c, "r")
			s.stop(syscall.SIGTERM)
			s.must(os.Remove(s.path("home/logs/" + copied)))
			s.wantArchived(c, "r")
			if strings.Contains(s.said(), c.secret) || strings.Contains(s.said(), wrong) {
				t.Error("the server's log has a secret")
			}
		})
	}
}

// The run ends, and so the alert is made, only after the failed task's log has left the disk.
func TestAnAlertQuotesAnArchivedLogIntegration(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, startFolder(s).own...)
	alerts := s.postedAlerts("slack")
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    BashOperator(task_id="t", bash_command="echo last $((6 * 7)) words; exit 1")
    task(until)("go")
`)
	s.serve("d")
	s.ok("dags", "trigger", "d", "--run-id", "r")
	s.await("the upload", func() bool {
		return s.exists("archive/team/dag_id=d/run_id=r/task_id=t/attempt=1.log.gz") && !s.exists("home/logs/dag_id=d/run_id=r/task_id=t")
	})
	s.put("go", "")
	s.await("the alert", func() bool { return strings.Contains(alerts(), "last 42 words") })
}

// postedAlerts adds a route, and returns a function that gives all that has been posted.
func (s *site) postedAlerts(kind string) func() string {
	var (
		mu     sync.Mutex
		posted strings.Builder
	)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&posted, r.Body)
		_, _ = io.WriteString(w, "ok")
	}))
	s.Cleanup(hook.Close)
	s.put("home/baram.toml", fmt.Sprintf("[[alerts]]\nkind = %q\nurl = %q\n", kind, hook.URL))
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return posted.String()
	}
}
