//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const examples = "testdata/examples"

// refusedExamples gives the reason that baram must name for each. docs/compatibility.md lists them too.
var refusedExamples = map[string]string{
	"example_asset_with_watchers": "asset watchers",
	"example_custom_weight":       "priority",
	"example_hitl_operator":       "tasks that wait for a person",
}

// failsOnlyInAirflow reads an asset that Airflow deactivates, because another example gives its URI a second name.
const failsOnlyInAirflow = "read_asset_event"

// triggeredExamples gives the DAG of another file that each one triggers.
var triggeredExamples = map[string]string{
	"example_external_task":          "child_dag",
	"example_trigger_controller_dag": "example_trigger_target_dag",
}

// clockReadings gives what each of these examples asks of the wall clock.
var clockReadings = map[string]func(time.Time) any{
	"example_branch_datetime_operator_2": func(now time.Time) any { return now.Hour() >= 15 },
	"example_sensors":                    func(now time.Time) any { return [2]bool{now.Weekday() == time.Monday, now.Hour() == 23} },
	"example_weekday_branch_operator": func(now time.Time) any {
		return [2]bool{now.Weekday() == time.Monday, now.Weekday() == time.Saturday || now.Weekday() == time.Sunday}
	},
}

type exampleFolder struct {
	Path string
	DAGs map[string]exampleDAG
}

type exampleDAG struct {
	File  string
	Tasks []string
	Edges [][2]string
}

type exampleRun struct {
	LogicalDate string `json:"logical_date"`
	Conf        json.RawMessage
	Started     time.Time
	State       string
	Tasks       map[string]string
}

func TestIntegrationAirflowsExamples(t *testing.T) {
	python, described := airflowPython(t), filepath.Join(t.TempDir(), "described.json")
	describe := exec.CommandContext(t.Context(), python, filepath.Join(examples, "describe.py"), described)
	describe.Env = environment("AIRFLOW_HOME=" + t.TempDir())
	if output, err := describe.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var folders map[string]exampleFolder
	decode(t, read(t, described), &folders)

	// The folders take turns, because both have an example that waits for the same file in /tmp.
	for _, name := range []string{"core", "standard"} {
		folder := folders[name]
		t.Run(name+"/load", func(t *testing.T) { loadExamples(t, folder) })
		t.Run(name+"/run", func(t *testing.T) { runExamples(t, folder, filepath.Join(examples, name+".json")) })
	}
}

func onExamples(t *testing.T, args ...string) outcome {
	t.Helper()
	site, err := filepath.Abs(filepath.Join(examples, "site"))
	if err != nil {
		t.Fatal(err)
	}
	env := environment("BARAM_HOME="+t.TempDir(), "PYTHONPATH="+site, `AIRFLOW_CONN_FS_DEFAULT={"conn_type": "fs"}`)
	return baram(t, env, append(args, "--python", airflowPython(t), "--airflow-version", "3", "--output", "json")...)
}

func loadExamples(t *testing.T, folder exampleFolder) {
	var printed struct {
		Files []struct {
			Path, Error string
			DAGs        []struct {
				ID string `json:"dag_id"`
				exampleDAG
			}
		}
	}
	decode(t, []byte(onExamples(t, "check", folder.Path).stdout), &printed)
	got, problems := map[string]exampleDAG{}, map[string]string{}
	for _, file := range printed.Files {
		problems[file.Path] = file.Error
		for _, d := range file.DAGs {
			got[d.ID] = exampleDAG{file.Path, d.Tasks, d.Edges}
		}
	}

	want := maps.Clone(folder.DAGs)
	for id, d := range folder.DAGs {
		if reason, refused := refusedExamples[id]; refused {
			delete(want, id)
			if !strings.Contains(problems[d.File], reason) {
				t.Errorf("%s: want a refusal that names %q, got %q", id, reason, problems[d.File])
			}
		} else if problems[d.File] != "" {
			t.Error(problems[d.File])
		}
	}
	// The provider is newer than Airflow 3.1.8, which cannot load this one of its examples.
	if _, loads := want["example_bash_decorator"]; !loads {
		delete(got, "example_bash_decorator")
	}
	byEnds := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare), cmpopts.SortSlices(byEnds)); diff != "" {
		t.Errorf("-Airflow +baram:\n%s", diff)
	}
	if refused := len(folder.DAGs) - len(want); refused*10 >= len(folder.DAGs) {
		t.Errorf("%d of %d examples are refused; want fewer than one in ten", refused, len(folder.DAGs))
	}
	t.Logf("compared %d of %d DAGs", len(want), len(folder.DAGs))
}

func runExamples(t *testing.T, folder exampleFolder, recording string) {
	var recorded map[string]exampleRun
	var services map[string]string
	decode(t, read(t, recording), &recorded)
	decode(t, read(t, filepath.Join(examples, "services.json")), &services)

	// The examples mostly sleep, so more run at once than t.Parallel would allow.
	var runs sync.WaitGroup
	slots := make(chan struct{}, 8)
	for _, id := range slices.Sorted(maps.Keys(folder.DAGs)) {
		if refusedExamples[id] != "" || services[id] != "" {
			continue
		}
		slots <- struct{}{}
		runs.Go(func() {
			defer func() { <-slots }()
			t.Run(id, func(t *testing.T) {
				want, ok := recorded[id]
				if !ok {
					t.Fatalf("%s has no run of it. See %s/README.md", recording, examples)
				}
				if id == failsOnlyInAirflow {
					want.State, want.Tasks = "success", map[string]string{"read_asset_event": "success"}
				}
				file := folder.DAGs[id].File
				if other, ok := folder.DAGs[triggeredExamples[id]]; ok {
					file = inOneFile(t, file, other.File)
				}
				runExample(t, file, id, want)
			})
		})
	}
	runs.Wait()
}

// inOneFile makes a file that defines the DAGs of both, since baram run reads only one.
func inOneFile(t *testing.T, first, second string) string {
	path := filepath.Join(t.TempDir(), "together.py")
	write(t, path, fmt.Sprintf("from runpy import run_path\nfirst, second = run_path(%q)['dag'], run_path(%q)['dag']\n", first, second))
	return path
}

func runExample(t *testing.T, file, id string, want exampleRun) {
	started := time.Now().UTC()
	out := onExamples(t, "run", file, "--dag", id, "--date", want.LogicalDate, "--conf", string(want.Conf))
	var printed struct {
		Runs []struct {
			ID    string `json:"dag_id"`
			Date  string `json:"logical_date"`
			State string
			Tasks []struct {
				ID       string `json:"task_id"`
				MapIndex int    `json:"map_index"`
				State    string
			}
		}
	}
	decode(t, []byte(out.stdout), &printed)
	got := exampleRun{LogicalDate: want.LogicalDate, Conf: want.Conf, Started: want.Started, Tasks: map[string]string{}}
	for _, run := range printed.Runs {
		if run.ID != id || run.Date != want.LogicalDate {
			continue
		}
		got.State = run.State
		for _, task := range run.Tasks {
			if task.MapIndex >= 0 {
				task.ID += fmt.Sprintf("[%d]", task.MapIndex)
			}
			got.Tasks[task.ID] = task.State
		}
	}
	if reading := clockReadings[id]; reading != nil && (reading(started) != reading(want.Started) || reading(time.Now().UTC()) != reading(want.Started)) {
		t.Log("the clock takes this DAG another way than when it was recorded, so only the run's state is compared")
		got.Tasks, want.Tasks = nil, nil
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-Airflow +baram:\n%s\n%s", diff, out.stderr)
	}
}
