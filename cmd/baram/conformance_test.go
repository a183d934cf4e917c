package main

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/pgtest"
)

const conformance = "../../testdata/conformance"

func TestRecordedRuns(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(conformance, "runs", "*.py"))
	if err != nil || len(files) != 75 {
		t.Fatal(len(files), err)
	}
	for _, file := range files {
		var recorded struct {
			Args []string
			Env  map[string]string
			Runs []map[string]any
		}
		decode(t, read(t, strings.TrimSuffix(file, "py")+"json"), &recorded)
		t.Run(strings.TrimSuffix(filepath.Base(file), ".py"), func(t *testing.T) {
			t.Parallel()
			env := environment("BARAM_HOME="+t.TempDir(), "BARAM_SCRATCH_DATABASE="+pgtest.Setting(t))
			for name, value := range recorded.Env {
				env = append(env, name+"="+value)
			}
			got := baram(t, env, append([]string{"run", file, "--output", "json"}, recorded.Args...)...)
			var printed struct{ Runs []map[string]any }
			decode(t, []byte(got.stdout), &printed)
			for i := range min(len(printed.Runs), len(recorded.Runs)) {
				// A date that was not recorded came from the clock.
				maps.DeleteFunc(printed.Runs[i], func(key string, _ any) bool {
					return recorded.Runs[i][key] == nil && (key == "logical_date" || strings.HasPrefix(key, "data_interval_"))
				})
			}
			if diff := cmp.Diff(recorded.Runs, printed.Runs); diff != "" {
				t.Errorf("-Airflow +baram:\n%s\n%s", diff, got.stderr)
			}
			anyBad := slices.ContainsFunc(recorded.Runs, func(run map[string]any) bool { return run["state"] != "success" })
			if (got.status == 1) != anyBad || got.status > 1 {
				t.Errorf("status %d\n%s", got.status, got.stderr)
			}
		})
	}
}

// rowsAsDAGs makes one DAG of each row of schedules.jsonl that has the given clock.
const rowsAsDAGs = `
import json, os
from datetime import timedelta
import airflow, airflow.sdk, pendulum

for number, line in enumerate(open(os.environ["ROWS"])):
    row = json.loads(line)
    if row["now"] == os.environ["NOW"]:
        local = lambda text: text and pendulum.parse(text).in_timezone(row["timezone"])
        schedule = row["schedule"]
        globals()[f"dag{number}"] = (airflow.DAG if row["airflow"] == 2 else airflow.sdk.DAG)(
            f"row{number}",
            schedule=timedelta(**schedule) if isinstance(schedule, dict) else schedule,
            start_date=local(row["start_date"]), end_date=local(row["end_date"]), catchup=row["catchup"],
        )
`

func TestRecordedSchedules(t *testing.T) {
	t.Parallel()
	rows, err := filepath.Abs(filepath.Join(conformance, "schedules.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]map[string]any{} // by clock, then by DAG
	for number, line := range slices.Collect(bytes.Lines(read(t, rows))) {
		var row struct {
			Now  string
			Runs any
		}
		if decode(t, line, &row); want[row.Now] == nil {
			want[row.Now] = map[string]any{}
		}
		want[row.Now][fmt.Sprint("row", number)] = row.Runs
	}

	file := filepath.Join(t.TempDir(), "rows.py")
	write(t, file, rowsAsDAGs)
	for now, want := range want {
		t.Run(now, func(t *testing.T) {
			t.Parallel()
			out := baram(t, environment("BARAM_HOME="+t.TempDir(), "ROWS="+rows, "NOW="+now), "check", file, "--now", now, "--output", "json")
			var printed struct {
				Files []struct {
					DAGs []struct {
						ID       string `json:"dag_id"`
						NextRuns any    `json:"next_runs"`
					}
				}
			}
			if decode(t, []byte(out.stdout), &printed); out.status != 0 {
				t.Fatal(out)
			}
			got := map[string]any{}
			for _, d := range printed.Files[0].DAGs {
				got[d.ID] = d.NextRuns
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-Airflow +baram:\n%s", diff)
			}
		})
	}
}

// rulesAsDAG gives each row of trigger_rules.jsonl a task below parents in the row's states.
// A parent that has not finished is held back by a pool with no slots.
const rulesAsDAG = `
import json, os
from airflow.sdk import DAG
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator

with DAG("rules"):
    parents = {}
    for n in range(3):
        for state, command in {"success": "true", "failed": "false", "skipped": "exit 99"}.items():
            parents[state, n] = BashOperator(task_id=f"{state}{n}", bash_command=command)
        parents["upstream_failed", n] = parents["failed", n] >> EmptyOperator(task_id=f"upstream_failed{n}")
        parents["unfinished", n] = BashOperator(task_id=f"unfinished{n}", bash_command="true", pool="none")
    for number, line in enumerate(open(os.environ["ROWS"])):
        row = json.loads(line)
        above = [parents.get((state, n), parents["unfinished", n]) for n, state in enumerate(row["upstream"])]
        above >> EmptyOperator(task_id=f"row{number}", trigger_rule=row["rule"])
`

// Where a skip and a failure are both upstream, all_success goes by which came
// first. So here the failures are given the higher priority, and one slot.
func TestRecordedTriggerRules(t *testing.T) {
	t.Parallel()
	rows := filepath.Join(conformance, "trigger_rules.jsonl")
	file := filepath.Join(t.TempDir(), "rules.py")
	write(t, file, rulesAsDAG+`    for n in range(3): parents["failed", n].priority_weight = 10_000`)
	out := baram(t, environment("BARAM_HOME="+t.TempDir(), "ROWS="+rows, "BARAM_PARALLELISM=1", "BARAM_SCRATCH_DATABASE="+pgtest.Setting(t)), "run", file, "--output", "json")
	var printed struct {
		Runs []struct {
			Tasks []struct {
				ID    string `json:"task_id"`
				State string
			}
		}
	}
	if decode(t, []byte(out.stdout), &printed); len(printed.Runs) != 1 {
		t.Fatal(out.stderr)
	}
	states := map[string]string{}
	for _, task := range printed.Runs[0].Tasks {
		states[task.ID] = task.State
	}
	for number, line := range slices.Collect(bytes.Lines(read(t, rows))) {
		var row struct{ Decision string }
		decode(t, line, &row)
		want := map[string]string{"run": "success", "wait": "", "skipped": "skipped", "upstream_failed": "upstream_failed"}[row.Decision]
		if got, ok := states[fmt.Sprint("row", number)]; !ok || got != want {
			t.Errorf("state %q for %s", got, line)
		}
	}
}
