//go:build integration

package main

import (
	"fmt"
	"io"
	"net"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/google/go-cmp/cmp"
)

// airflowPython is the Python of an environment that holds the real Airflow.
func airflowPython(t *testing.T) string { return installedPython(t, "REAL_AIRFLOW_PYTHON") }

func installedPython(t *testing.T, variable string) string {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		t.Fatalf("%s is not set. Run: make test-integration", variable)
	}
	return python
}

func TestIntegrationProvidersOfAnExistingAirflow(t *testing.T) {
	t.Parallel()
	runRealProviders(t, airflowPython(t))
}

func TestIntegrationProvidersWithoutAirflow(t *testing.T) {
	t.Parallel()
	runRealProviders(t, installedPython(t, "PROVIDERS_ONLY_PYTHON"))
}

// installedAirflowFile gives the provider that a file belongs to, or nothing for a file of the core.
var installedAirflowFile = regexp.MustCompile(`(?m)/site-packages/airflow/(?:providers/((?:common/)?\w+)/)?.*$`)

func runRealProviders(t *testing.T, python string) {
	site, err := filepath.Abs("testdata/providers/site")
	if err != nil {
		t.Fatal(err)
	}
	home, sink := t.TempDir(), startMailSink(t)
	executed := filepath.Join(home, "executed")
	got := baram(t, environment(
		"BARAM_HOME="+home,
		"PYTHONPATH="+site,
		"EXECUTED_FILES="+executed,
		fmt.Sprintf(`AIRFLOW_CONN_SHOP={"conn_type": "sqlite", "host": %q}`, filepath.Join(home, "shop.db")),
		"AIRFLOW_CONN_SMTP_DEFAULT=smtp://"+sink.address+"?disable_ssl=true&disable_tls=true&from_email=etl@example.com",
	), "run", "testdata/providers/dags/orders.py", "--python", python, "--date", "2024-01-01", "--output", "json", "-v")

	var printed struct {
		Runs []struct {
			Tasks []struct {
				ID    string `json:"task_id"`
				State string
			}
		}
	}
	if decode(t, []byte(got.stdout), &printed); len(printed.Runs) != 1 {
		t.Fatalf("want one run:\n%s", got.stderr)
	}
	byState := map[string][]string{}
	for _, task := range printed.Runs[0].Tasks {
		byState[task.State] = append(byState[task.State], task.ID)
	}
	if diff := cmp.Diff(map[string][]string{
		"success": {"arrived", "branch", "create", "insert", "note", "report", "total"},
		"skipped": {"quiet"},
		"failed":  {"audit"},
	}, byState); diff != "" {
		t.Errorf("tasks, -want +got:\n%s\n%s", diff, got.stderr)
	}

	if diff := cmp.Diff([]string{
		"oncall@example.com <- audit failed",
		"ops@example.com <- 1 row",
		"sales@example.com <- 2024-01-01: 42",
	}, sink.received()); diff != "" {
		t.Errorf("mail, -want +got:\n%s\n%s", diff, got.stderr)
	}

	var used []string
	for _, match := range installedAirflowFile.FindAllStringSubmatch(string(read(t, executed)), -1) {
		if provider := match[1]; provider == "" || provider == "standard" {
			t.Errorf("loaded a module of the installed Airflow: %s", match[0])
		} else {
			used = append(used, provider)
		}
	}
	if !slices.Contains(used, "common/sql") || !slices.Contains(used, "smtp") {
		t.Errorf("the list of executed files misses the providers, so it proves nothing: %v", used)
	}
}

// mailSink is an SMTP server that keeps each message's recipients and subject.
type mailSink struct {
	address  string
	mu       sync.Mutex
	messages []string
}

func startMailSink(t *testing.T) *mailSink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	sink := &mailSink{address: listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{sink: sink}, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return sink
}

func (s *mailSink) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.messages))
}

type mailSession struct {
	sink       *mailSink
	recipients []string
}

func (s *mailSession) Reset()                               { s.recipients = nil }
func (s *mailSession) Logout() error                        { return nil }
func (s *mailSession) Mail(string, *smtp.MailOptions) error { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.recipients = append(s.recipients, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	s.sink.mu.Lock()
	defer s.sink.mu.Unlock()
	s.sink.messages = append(s.sink.messages, strings.Join(s.recipients, ",")+" <- "+message.Header.Get("Subject"))
	return nil
}
