package store

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

// BenchmarkFinalRows is the most tasks a second that any scheduler could record in SQLite with these tables.
// It writes only what is left of a task at its end, once, in the order of the keys, and 500 tasks to a commit.
func BenchmarkFinalRows(b *testing.B) { timeRows(b, dag.Success) }

// BenchmarkClaimedRows adds the one commit that cannot be left out: that of running, before the task's code does.
func BenchmarkClaimedRows(b *testing.B) { timeRows(b, dag.Running, dag.Success) }

func timeRows(b *testing.B, states ...dag.TaskState) {
	const tasks = 500
	s, err := Open(b.Context(), filepath.Join(b.TempDir(), "baram.db"), Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	for b.Loop() {
		now := time.Now()
		run := dag.RunKey{DagID: "dag", RunID: dag.RunID(dag.ManualRun, now)}
		for _, state := range states {
			tx := s.Begin(b.Context())
			var changes plan.Changes
			for i := range tasks {
				key := dag.InstanceKey{RunKey: run, TaskID: fmt.Sprintf("task%03d", i), MapIndex: dag.Unmapped}
				instance := dag.Instance{InstanceKey: key, State: state, Try: 1, QueuedAt: now, StartedAt: now}
				attempt := dag.Attempt{Key: key, Token: dag.Token(fmt.Sprintf("%026d", i)), Try: 1, StartedAt: now}
				if state.Finished() {
					instance.EndedAt, attempt.EndedAt, attempt.Outcome = now, now, state
					tx.SetXCom(dag.XCom{InstanceKey: key, Key: "return_value", Value: json.RawMessage(`1`)}, now)
				}
				changes.Instances, changes.Attempts = append(changes.Instances, instance), append(changes.Attempts, attempt)
			}
			tx.Save(changes)
			if err := tx.Commit(); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.N*tasks)/b.Elapsed().Seconds(), "tasks/s")
	b.ReportMetric(0, "ns/op")
}
