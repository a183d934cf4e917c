package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/alert/message"
	"github.com/baram-project/baram/internal/alert/send/sendtest"
	"github.com/baram-project/baram/internal/pgtest"
)

// keptPassword is that of the user analyst in each kept home.
const keptPassword = "kept-for-later-releases"

// answer is what a release said of its home: to a command with no server, or to a GET of its server.
type answer struct {
	Command []string `json:"command,omitempty"`
	Get     string   `json:"get,omitempty"`
	Result  any      `json:"result"`
}

// openKeptHome unpacks a home and its DAGs. With the URL of a database, its state is that of its PostgreSQL dump.
func openKeptHome(t *testing.T, archive, database string) (*site, *sendtest.Server) {
	hook := sendtest.Start(t, "webhook")
	s := newSiteOn(t, database, "UPGRADED=1", "TEAM_URL="+hook.URL, "OLD_URL="+hook.URL+"-gone")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", s.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if database != "" {
		s.exec(string(read(t, s.path("postgres.sql"))))
	}
	return s, hook
}

// serveKeptHome returns once the run that was left waiting has ended, and so the DAGs have been loaded from their new folder.
func (s *site) serveKeptHome() {
	s.serve()
	s.awaitRun("unfinished", "success")
}

// ask takes no notice of an exit status, since some lists give 1 when they have rows.
func (s *site) ask(question answer) (result any) {
	s.Helper()
	if question.Get != "" {
		decode(s, s.getAs("Bearer "+string(read(s, s.path("token"))), question.Get), &result)
		return result
	}
	out := baram(s, s.env, slices.Concat(question.Command, []string{"--output", "json"})...)
	if err := json.Unmarshal([]byte(out.stdout), &result); err != nil {
		s.Fatalf("baram %s: %+v", question.Command, out)
	}
	return result
}

func (s *site) getAs(authorization, path string) []byte {
	s.Helper()
	status, body := s.request(authorization, http.MethodGet, path, "")
	if status != http.StatusOK {
		s.Fatalf("GET %s: %d %s", path, status, body)
	}
	return body
}

// losses lists where a result differs from a recorded one. A later release may add keys, and nothing else.
func losses(where string, want, got any) (lost []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for key, value := range want {
				if _, has := got[key]; !has {
					lost = append(lost, where+"."+key+" is gone")
				} else {
					lost = append(lost, losses(where+"."+key, value, got[key])...)
				}
			}
			return lost
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				lost = append(lost, losses(fmt.Sprintf("%s[%d]", where, i), want[i], got[i])...)
			}
			return lost
		}
	}
	if !reflect.DeepEqual(want, got) {
		lost = append(lost, fmt.Sprintf("%s is %v, and was %v", where, got, want))
	}
	return lost
}

func TestKeptHomesOpenWholeAndGoOn(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob("testdata/homes/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("there is no kept home")
	}
	for _, archive := range archives {
		name := strings.TrimSuffix(archive, ".tar.gz")
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			s, hook := openKeptHome(t, archive, pgtest.Setting(t))
			for line := range bytes.Lines(read(t, name+".jsonl")) {
				var recorded answer
				if decode(t, line, &recorded); recorded.Get != "" && s.server == nil {
					s.serveKeptHome()
				}
				for _, loss := range losses("", recorded.Result, s.ask(recorded)) {
					t.Errorf("%s%s: %s", strings.Join(recorded.Command, " "), recorded.Get, loss)
				}
			}
			s.finishKeptWork(hook)
		})
	}
}

// finishKeptWork sees the work that the earlier release left come to its end, and none that it did come again.
func (s *site) finishKeptWork(hook *sendtest.Server) {
	login, _ := http.NewRequest(http.MethodGet, "/", nil)
	login.SetBasicAuth("analyst", keptPassword)
	s.getAs(login.Header.Get("Authorization"), "/api/v1/dags/sales")

	told := map[message.Type]bool{}
	for _, event := range s.awaitEvents(hook, 3) {
		told[event.Type] = true
	}
	if !told[message.RunFailed] || !told[message.Blocked] || !told[message.SLAMissed] {
		s.Errorf("of the undelivered alerts, these came: %v", told)
	}

	s.ok("dags", "unpause", "parked")
	s.ok("backfill", "unpause", "2")
	s.ok("tasks", "clear", "sales", "--only-failed", "--yes")
	s.awaitRows(`SELECT dag_id || ' ' || state || ' ' || count(*) FROM run GROUP BY dag_id, state ORDER BY dag_id`,
		"archive success 4\nledger success 1\nparked success 1\nrates success 1\nreport success 1\nsales success 4\nunfinished success 1")
	s.ok("dags", "trigger", "rates")
	s.awaitRows(`SELECT count(*) FROM run WHERE dag_id = 'report' AND state = 'success'`, "2")

	s.wantRows(`SELECT task_id || ' ' || try FROM task_instance WHERE dag_id = 'unfinished' ORDER BY task_id`,
		"deferred 1\ninterrupted 1\nlast 1\nrescheduled 1\nretried 2")
	s.wantRows(`SELECT value FROM xcom WHERE task_id IN ('deferred', 'wake') OR task_id = 'publish' AND run_id LIKE '%03-04%' ORDER BY task_id`,
		`["from the trigger", "from the task"]`+"\n"+`["eu@db.example.com", "us@db.example.com"]`+"\n"+`"kept"`)
	if out := baram(s, s.env, "dags", "trigger", "ledger", "-l", "2021-03-01"); out.status != 1 || !strings.Contains(out.stderr, "cleaned") {
		s.Errorf("a trigger of a cleaned date: %+v", out)
	}
}
