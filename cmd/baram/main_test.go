package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// binary is baram as users get it. Its tasks run in the Python that BARAM_PYTHON names.
var binary string

// closeChromium ends the browser, if a test has started it.
var closeChromium = func() {}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "baram-test")
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(dir, "baram")
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Env = append([]string{"CGO_ENABLED=0"}, os.Environ()...)
	if output, err := build.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	// A binary that is built with -race reports here, since most tests kill their server and never see its exit status.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(dir, "race"))
	// Under nohup, servers and their tasks would inherit an ignored SIGHUP. A handled one is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	status := m.Run()
	closeChromium()
	races, _ := filepath.Glob(filepath.Join(dir, "race.*"))
	for _, race := range races {
		report, _ := os.ReadFile(race)
		log.Printf("in the binary:\n%s", report)
		status = 1
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// environment keeps the developer's own settings out of the tests.
func environment(more ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "AIRFLOW") || strings.HasPrefix(entry, "OTEL_") || strings.HasPrefix(entry, "GOGC=") ||
			strings.HasPrefix(entry, "BARAM_") && !strings.HasPrefix(entry, "BARAM_PYTHON=")
	})
	env = append(env, "XDG_CACHE_HOME="+filepath.Join(filepath.Dir(binary), "cache"))
	return append(env, more...)
}

type outcome struct {
	stdout, stderr string
	status         int
}

func baram(t testing.TB, env []string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
