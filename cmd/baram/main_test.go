package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	status := m.Run()
	closeChromium()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// environment keeps the developer's own settings out of the tests.
func environment(more ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "AIRFLOW") || strings.HasPrefix(entry, "OTEL_") ||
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
