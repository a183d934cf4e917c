package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const manualsDAG = `
with DAG("sales", schedule="@daily", start_date=datetime(2024, 4, 1), catchup=False, default_args={"sla": timedelta(milliseconds=1)}):
    extract, transform, load = (BashOperator(task_id=name, bash_command="true") for name in ("extract", "transform", "load"))
    extract >> transform >> load
`

var (
	typedCommand = regexp.MustCompile(`^baram [a-z]`)
	tableHeading = regexp.MustCompile(`(?m)^\w+(  +\w+)+$`)
	// simulate has its own walkthrough. The rest need an Airflow, a PostgreSQL, a NATS or another Python, as the integration tests have.
	triedElsewhere = regexp.MustCompile(`^baram (simulate|import|serve|worker|drain|db copy) |--python`)
)

// The pages show homes with longer histories, so a command must only print a table's columns as shown, or else succeed.
func TestCommandsInTheManualRun(t *testing.T) {
	t.Parallel()
	s := newSiteOn(t, "")
	s.ok("init", s.dir)
	s.putDAG("dags/sales.py", manualsDAG)
	s.serve()
	s.awaitNumber(`SELECT count(*) FROM dag`, 2)
	for _, date := range []string{"2024-05-01", "2026-05-01"} {
		s.ok("dags", "trigger", "sales", "--logical-date", date)
	}
	s.awaitNumber(`SELECT count(*) FROM run WHERE run_id LIKE 'manual%' AND ended_at IS NOT NULL`, 2)
	s.stop(syscall.SIGTERM)

	terminal, typed := newTerminal(t, s.dir), 0
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range pages {
		terminal.enter(`export BARAM_HOME=$(mktemp -d)/home; cp -a home "$BARAM_HOME"`)
		script := strings.Join(codeBlocks(string(read(t, path)), "(?:sh|console|text)"), "\n")
		lines := strings.Split(strings.ReplaceAll(script, "\\\n", ""), "\n")
		for i, line := range lines {
			command := strings.TrimPrefix(line, "$ ")
			if !typedCommand.MatchString(command) || triedElsewhere.MatchString(command) {
				continue
			}
			typed++
			printed, isRight := terminal.enter(command)
			if shown := lines[i+1]; tableHeading.MatchString(shown) {
				isRight = headsTable(shown, printed) // checksla's status tells of its rows
			}
			if !isRight {
				t.Errorf("%s:\n$ %s\n%s\nThe page shows:\n%s", path, command, printed, lines[i+1])
			}
		}
	}
	if typed < 15 {
		t.Errorf("only %d commands were found", typed)
	}
}

// headsTable allows for a column that is shown and not printed, as an empty one is not.
func headsTable(shown, printed string) bool {
	columns := strings.Fields(tableHeading.FindString(printed))
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(strings.Fields(shown), name) })
}
