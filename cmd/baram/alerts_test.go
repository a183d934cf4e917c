package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/alert/message"
	"github.com/baram-project/baram/internal/alert/send/sendtest"
	"github.com/baram-project/baram/internal/mail/mailtest"
)

// salesDAG fails until the file "mended" exists. Its last task makes every run a success.
const salesDAG = `
with DAG("sales", schedule=None, default_args={"retries": 1, "retry_delay": timedelta(0)}):
    @task
    def load():
        print("reading 주문")
        if not os.path.exists(os.environ["SITE"] + "/mended"):
            raise ValueError("no rows <!channel> <users/all>\nBcc: x@example.com")
    load() >> task(lambda: None, task_id="report")() >> task(lambda: None, task_id="tidy", trigger_rule="all_done")()
`

func alertRoute(kind string, lines ...string) string {
	return fmt.Sprintf("[[alerts]]\nkind = %q\n%s\n", kind, strings.Join(lines, "\n"))
}

func urlLine(to *sendtest.Server) string { return fmt.Sprintf("url = %q", to.URL) }

func (s *site) posted(request sendtest.Request) (m message.Message) {
	s.Helper()
	decode(s, []byte(request.Body), &m)
	return m
}

// awaitEvents waits for a webhook to have got so many events.
func (s *site) awaitEvents(hook *sendtest.Server, n int) (events []message.Event) {
	s.Helper()
	for seen := 0; len(events) < n; seen++ {
		events = append(events, s.posted(hook.Await(seen + 1)[seen]).Events...)
	}
	return events
}

func (s *site) awaitAlerts(state string, n int) (listed string) {
	s.Helper()
	s.await(fmt.Sprintf("%d alerts to be %s", n, state), func() bool {
		listed = s.ok("alerts", "list", "--state", state, "--limit", "1000", "-o", "json").stdout
		return strings.Count(listed, `"state":`) == n
	})
	return listed
}

func TestOneDigestForEachKindOfDestination(t *testing.T) {
	t.Parallel()
	hook, slack, chat := sendtest.Start(t, "webhook"), sendtest.Start(t, "slack"), sendtest.Start(t, "google_chat")
	teams, pager, smtp := sendtest.Start(t, "teams"), sendtest.Start(t, "pagerduty"), mailtest.Start(t, mailtest.Options{})
	s := newSite(t, append(smtp.Env(), "CHAT_URL="+chat.URL, "PAGER_KEY="+sendtest.RoutingKey)...)
	s.put("home/baram.toml", "base_url = 'https://baram.example.com'\n"+
		alertRoute("webhook", urlLine(hook), "pace = 0")+
		alertRoute("slack", "connection = 'slack'", "pace = 0")+
		alertRoute("google_chat", "url_env = 'CHAT_URL'", "pace = 0")+
		alertRoute("teams", urlLine(teams), "pace = 0")+
		alertRoute("pagerduty", urlLine(pager), "key_env = 'PAGER_KEY'", "on = 'run_failed'", "pace = 0")+
		alertRoute("email", "to = 'data@example.com'", "pace = 0"))
	s.ok("connections", "add", "slack", "--conn-type", "slackwebhook", "--conn-password", slack.URL)
	s.putDAG("dags/sales.py", salesDAG)
	s.serve("sales")

	s.ok("dags", "trigger", "sales", "--run-id", "first")
	digest := s.awaitEvents(hook, 1)[0]
	var tasks []string
	for _, task := range digest.Tasks {
		tasks = append(tasks, strings.TrimSpace(fmt.Sprint(task.TaskID, " ", task.State, " ", task.Cause)))
	}
	if diff := cmp.Diff([]string{"load failed", "report upstream_failed load", "tidy success"}, tasks); diff != "" || digest.Type != message.RunFailed {
		t.Fatalf("%s with the tasks:\n%s", digest.Type, diff)
	}
	if load := digest.Tasks[0]; !strings.Contains(load.Error, "ValueError: no rows") || !strings.Contains(strings.Join(load.Log, "\n"), "ValueError") ||
		load.URL != "https://baram.example.com/dags/sales/runs/first/tasks/load?try_number=2" {
		t.Errorf("want an error, a log and a link: %+v", load)
	}

	s.ok("dags", "trigger", "sales")
	s.awaitAlerts("quieted", 6)
	s.put("mended", "")
	s.ok("dags", "trigger", "sales")
	s.awaitAlerts("sent", 12)
	for _, to := range []*sendtest.Server{hook, slack, chat, teams} {
		if got := to.Accepted(); len(got) != 2 || !strings.Contains(got[0].Body, "no rows") || !strings.Contains(got[1].Body, "recovered") {
			t.Errorf("want the failure and the recovery: %v", got)
		}
	}
	if got := pager.Accepted(); len(got) != 2 || len(pager.Incidents()) != 0 {
		t.Errorf("want a trigger and its resolve: %v", got)
	}
	if got := smtp.Received(); len(got) != 2 || !slices.Equal(got[0].To, []string{"data@example.com"}) {
		t.Errorf("want two mails: %v", got)
	}
}

func TestAlertsOutlastAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	hook.Answer(sendtest.Answer{Status: http.StatusServiceUnavailable, Body: "cannot serve " + hook.URL}, sendtest.Answer{})
	s := newSiteOn(t, "") // whose files are searched
	s.put("home/baram.toml", alertRoute("webhook", urlLine(hook), "on = 'run_succeeded'", "pace = 0"))
	s.putDAG("dags/d.py", emptyDAG(`"d"`))
	s.serve("d")
	s.ok("dags", "trigger", "d", "--run-id", "one")
	s.await("the second attempt", func() bool { return hook.Seen() == 2 })
	s.ok("dags", "trigger", "d", "--run-id", "two")
	s.awaitAlerts("pending", 2)
	s.stop(syscall.SIGKILL)

	listed := s.awaitAlerts("pending", 2)
	if !strings.Contains(listed, "answered 503") || !strings.Contains(listed, "no server is running") {
		t.Errorf("want the reasons: %s", listed)
	}
	s.serve()
	requests := hook.Await(2)
	first, second := s.posted(requests[0]), s.posted(requests[1])
	if !strings.Contains(listed, `"message_id":"`+first.ID+`"`) || first.Events[0].RunID != "one" || second.Events[0].RunID != "two" {
		t.Errorf("after %s came %v", listed, requests)
	}
	s.awaitAlerts("sent", 2)
	s.stop(syscall.SIGKILL)
	for what, text := range map[string]string{
		"the log": s.said(), "the list": listed, "the database": string(read(t, s.path("home/baram.db"))) + string(read(t, s.path("home/baram.db-wal"))),
	} {
		if strings.Contains(text, sendtest.Token) {
			t.Errorf("the URL is in %s", what)
		}
	}
}

func TestACatchUpOfFailuresIsAFewMessages(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	s := newSite(t)
	s.put("home/baram.toml", alertRoute("webhook", urlLine(hook), "remind_every = 0"))
	s.putDAG("dags/d.py", `
with DAG("d", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 30), catchup=True):
    task(lambda: 1 / 0, task_id="divide")()
`)
	s.serve()
	runs := map[string]bool{}
	for _, event := range s.awaitEvents(hook, 30) {
		runs[event.RunID] = true
	}
	if len(runs) != 30 || hook.Seen() >= 30 {
		t.Errorf("%d runs in %d requests", len(runs), hook.Seen())
	}
}

func TestBlockedRunsAndBrokenFiles(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	s := newSite(t)
	s.put("home/baram.toml", alertRoute("webhook", urlLine(hook), "on = ['blocked', 'import_error', 'import_mended']", "pace = 0"))
	s.putDAG("dags/d.py", `
with DAG("d", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 2), catchup=True):
    task(lambda: 1 / 0, task_id="divide", depends_on_past=True)()
`)
	s.serve()
	if e := s.awaitEvents(hook, 1)[0]; e.Type != message.Blocked || e.LogicalDate.Day() != 2 || e.Block.Root.LogicalDate.Day() != 1 {
		t.Fatalf("want the second run, blocked by the first: %+v", e)
	}
	s.putDAG("dags/other.py", "import nowhere")
	s.awaitAlerts("sent", 2)
	s.stop(syscall.SIGTERM)
	s.serve()
	s.putDAG("dags/other.py", emptyDAG(`"other"`))
	events := s.awaitEvents(hook, 3)
	if len(events) != 3 || !strings.Contains(events[1].Problem.Message, "nowhere") || events[2].Type != message.ImportMended {
		t.Errorf("want each once: %+v", events)
	}
}

func TestTasksOwnMail(t *testing.T) {
	t.Parallel()
	smtp := mailtest.Start(t, mailtest.Options{})
	s := newSite(t, smtp.Env()...)
	s.putDAG("dags/d.py", `
with DAG("fails", schedule=None):
    task(lambda: 1 / 0, task_id="divide", email="ana@example.com", retries=1, retry_delay=timedelta(0))()
    task(lambda: 1 / 0, task_id="quiet", email="ben@example.com", email_on_failure=False)()
with DAG("late", schedule=None):
    task(lambda: until("go"), task_id="slow", email="cho@example.com", sla=timedelta(milliseconds=100))()
`)
	if out := baram(t, s.env, "run", s.path("dags/d.py"), "--dag", "fails"); out.status != 1 {
		t.Fatalf("%+v", out)
	}
	s.serve("fails", "late")
	s.ok("dags", "trigger", "fails")
	s.awaitAlerts("sent", 2)
	s.ok("dags", "trigger", "late")
	s.awaitAlerts("sent", 3)
	got := smtp.Received()
	for i, want := range []string{"ana@example.com.*will be retried", "ana@example.com.*divide failed", "cho@example.com.*missed its SLA"} {
		to, subject, _ := strings.Cut(want, ".*")
		if len(got) != 3 || got[i].To[0] != to || !strings.Contains(got[i].Subject, subject) {
			t.Fatalf("want mail %d of 3 to be %s: %v", i+1, want, got)
		}
	}
	if notified := s.query(`SELECT task_id FROM sla_miss WHERE notified_at IS NOT NULL`); notified != "slow" {
		t.Errorf("notified of %q", notified)
	}
}

func TestHeartbeatStopsWhileTheDatabaseFails(t *testing.T) {
	t.Parallel()
	var pings atomic.Int64
	watcher := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { pings.Add(1) }))
	defer watcher.Close()
	s := newSite(t, "BARAM_HEARTBEAT_URL="+watcher.URL, "BARAM_HEARTBEAT_INTERVAL=20ms")
	s.serve()
	s.await("pings", func() bool { return pings.Load() > 1 })

	s.refuseWrites("pool", "no room")
	allowProbes := s.refuseWrites("setting", "no room")
	baram(t, s.env, "pools", "set", "p", "1")
	s.awaitSaid("the scheduler is not healthy")
	before := pings.Load()
	baram(t, s.env, "pools", "set", "p", "1") // takes as long as many pings
	if after := pings.Load(); after != before {
		t.Errorf("%d pings of a scheduler that cannot write", after-before)
	}
	allowProbes()
	s.awaitSaid("heartbeat_url is pinged again")
}

func TestARoutesURLAndTheMailPasswordAreMaskedInWhatTasksPrint(t *testing.T) {
	t.Parallel()
	hook := sendtest.Start(t, "webhook")
	s := newSite(t, "HOOK="+hook.URL, "BARAM_SMTP_PASSWORD=hunter22")
	s.put("home/baram.toml", alertRoute("webhook", "url_env = 'HOOK'"))
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    task(lambda: int(os.environ["BARAM_SMTP_PASSWORD"] + " " + os.environ["HOOK"]), task_id="leak")()
`)
	s.serve("d")
	s.ok("dags", "trigger", "d")
	body := hook.Await(1)[0].Body
	if all := body + s.said(); !strings.Contains(body, "invalid literal") || strings.Contains(all, sendtest.Token) || strings.Contains(all, "hunter22") {
		t.Errorf("want the error without the URL or the password: %s", body)
	}
}

func TestAlertsTest(t *testing.T) {
	t.Parallel()
	good, gone := sendtest.Start(t, "slack"), sendtest.Start(t, "slack")
	gone.Answer(sendtest.Answer{Status: http.StatusNotFound, Body: "channel_not_found"})
	s := newSite(t)
	s.put("home/baram.toml", alertRoute("slack", urlLine(good), "name = 'good'")+alertRoute("slack", urlLine(gone), "name = 'gone'"))
	out := baram(t, s.env, "alerts", "test", "-o", "json")
	want := `[{"route":"good","kind":"slack","sent":true,"error":""},` +
		`{"route":"gone","kind":"slack","sent":false,"error":"answered 404 Not Found: channel_not_found"}]` + "\n"
	if out.status != 1 || out.stdout != want {
		t.Errorf("%+v", out)
	}
	s.ok("alerts", "test", "gone")
	if good.Seen() != 1 || len(gone.Accepted()) != 1 {
		t.Errorf("%d and %d samples", good.Seen(), len(gone.Accepted()))
	}
}
