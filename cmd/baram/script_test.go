package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/baram-project/baram/internal/pgtest"
)

// TestScripts runs testdata/script. Beside testscript's own commands there is
// "status N ARGS...", which runs baram and wants that exit status.
func TestScripts(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("BARAM_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("BARAM_DATABASE", pgtest.Setting(t))
			env.Setenv("BARAM_PYTHON", os.Getenv("BARAM_PYTHON"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(filepath.Dir(binary), "cache"))
			env.Setenv("EXAMPLES", examples)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(binary, args[1:]...)); ok {
					got = exit.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d", got)
				}
			},
		},
	})
}

// A pseudo-terminal comes from Python, which every machine that runs these tests has.
const onTerminal = `
import os, pty, sys
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))
`

func TestRunOnATerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, "TERM=xterm", "NO_COLOR=")
	s.putDAG("d.py", `
with DAG("d", schedule=None):
    BashOperator(task_id="slow", bash_command="until grep -qs 'running slow' $SITE/screen; do sleep 0.01; done; printf 'a\\033[2Jb'; exit 1")
`)
	screen, err := os.Create(s.path("screen"))
	if err != nil {
		t.Fatal(err)
	}
	python := os.Getenv("BARAM_PYTHON")
	if python == "" {
		python = "python3"
	}
	cmd := exec.CommandContext(t.Context(), python, "-c", onTerminal, binary, "run", s.path("d.py"))
	cmd.Env, cmd.Stdout = s.env, screen
	if err := errors.Join(screen.Sync(), cmd.Start()); err != nil {
		t.Fatal(err)
	}
	s.await("the report", func() bool { return strings.Contains(string(read(t, s.path("screen"))), "Its log ends") })
	_ = cmd.Wait()
	_ = screen.Close()

	shown := string(read(t, s.path("screen")))
	if !strings.Contains(shown, "0 of 1 task done, running slow") || !strings.Contains(shown, "\x1b[31m✗\x1b[0m slow") {
		t.Errorf("want live progress, then the result in color:\n%q", shown)
	}
	if strings.Contains(shown, "\x1b[2J") {
		t.Error("a task's output cleared the screen")
	}
}
