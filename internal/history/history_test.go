package history

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/timetable"
)

func inWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t)) })
}

// live lets the tasks succeed for some minutes.
func (w *world) live(minutes int, events ...dag.AssetEvent) {
	for range minutes {
		w.pass(time.Minute)
		w.work(func(*process) {}, func(*process) dag.Result { return dag.Result{State: dag.Success, Events: events} })
	}
	w.pass(time.Second)
}

func (w *world) wantRows(want map[string]int) {
	w.Helper()
	tables, err := w.Store.Tables(w.Context())
	w.must(err)
	got := map[string]int{}
	for _, t := range tables {
		if _, asked := want[t.Table]; asked {
			got[t.Table] = t.Rows
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.Error(diff)
	}
}

func (w *world) size() int64 {
	database, log := w.Store.Size()
	return database + log
}

func TestWhatGoesWithARun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("old")))
		w.live(3, dag.AssetEvent{Name: "rare", URI: "rare", Aliases: []string{"alias"}})
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("new")))
		w.live(3)
		runs, err := w.Store.Runs(w.Context(), store.RunFilter{})
		w.must(err)
		w.do(func(_ *plan.Planner, tx *store.Tx) {
			never := dag.RunKey{DagID: "d", RunID: "never_created"}
			for _, key := range []dag.RunKey{never, runs[0].RunKey, runs[1].RunKey} {
				tx.Save(plan.Changes{Misses: []dag.Miss{{RunKey: key, TaskID: "new", Deadline: time.Now(), NoticedAt: time.Now()}}})
			}
			tx.SetItems(dag.InstanceKey{RunKey: runs[1].RunKey, TaskID: "new"}, []json.RawMessage{[]byte("1")})
		})
		w.wantRows(map[string]int{"run": 7, "task_instance": 7, "attempt": 7, "xcom": 7, "map_item": 1, "sla_miss": 3, "dag_version": 2, "asset_event": 8})

		w.pass(time.Second)
		if report := w.clean(time.Now()); report.Count != (Count{6, 6}) || !cmp.Equal(report.Kept, map[Need]int{Previous: 1}) {
			w.Errorf("%+v", report)
		}
		// The asset's latest event stays, with a row for its alias.
		w.wantRows(map[string]int{"run": 1, "task_instance": 1, "attempt": 1, "xcom": 1, "map_item": 0, "sla_miss": 1, "dag_version": 1, "asset_event": 2})
	})
}

func TestAnAliasKeepsOnlyItsLatestEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		for _, file := range []string{"s3://1", "s3://2", "s3://3"} {
			w.live(1, dag.AssetEvent{Name: file, URI: file, Aliases: []string{"files"}})
		}
		w.live(1)
		w.clean(time.Now())
		events, err := w.Store.Events(w.Context(), store.EventFilter{Asset: dag.Asset{Alias: "files"}})
		if err != nil || len(events) != 1 || events[0].URI != "s3://3" {
			w.Errorf("%+v, %v", events, err)
		}
		w.wantRows(map[string]int{"asset_event": 2})
	})
}

func TestNotesAndSettledAlertsGoWithARun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		w.live(1)
		runs, err := w.Store.Runs(w.Context(), store.RunFilter{})
		w.must(err)
		w.do(func(_ *plan.Planner, tx *store.Tx) {
			for _, run := range runs {
				tx.SetNote(store.Note{InstanceKey: dag.InstanceKey{RunKey: run.RunKey}, Text: "of the run"})
				tx.SetNote(store.Note{InstanceKey: dag.InstanceKey{RunKey: run.RunKey, TaskID: "t"}, Text: "of its task"})
				tx.AddAlert(store.Alert{RunKey: run.RunKey, State: store.AlertSent, RaisedAt: time.Now()}, nil)
				tx.AddAlert(store.Alert{RunKey: run.RunKey, State: store.AlertPending, RaisedAt: time.Now(), DueAt: time.Now()}, []byte("{}"))
			}
		})
		w.wantRows(map[string]int{"run": 2, "note": 4, "alert": 4, "alert_event": 2})
		w.clean(time.Now())
		w.wantRows(map[string]int{"run": 1, "note": 2, "alert": 3, "alert_event": 2})
	})
}

func TestABackfillHoldsItsRunsUntilItEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		start := time.Now().UTC()
		w.live(5)
		var dates []timetable.Run
		for _, minute := range []time.Duration{4, 3, 2} {
			at := start.Add(minute * time.Minute)
			dates = append(dates, timetable.Run{LogicalDate: at, Interval: dag.Interval{Start: at, End: at}, RunAfter: at})
		}
		backfill := dag.Backfill{DagID: "d", Total: len(dates), CreatedAt: time.Now()}
		backfill.MaxActiveRuns, backfill.Reprocess = 1, dag.ReprocessCompleted
		w.do(func(p *plan.Planner, tx *store.Tx) {
			backfill.ID = tx.AddBackfill(backfill, dates)
			p.OpenBackfill(backfill)
		})
		w.endAs()
		w.pass(time.Second)

		// It has done minute 4, is at 3 and has yet to reach 2, whose previous run is that of minute 1.
		if report := w.clean(time.Now()); report.Runs != 1 || !cmp.Equal(report.Kept, map[Need]int{Backfill: 2, Previous: 2}) {
			w.Errorf("%+v", report)
		}
		w.endAs()
		w.endAs()
		w.pass(time.Second)
		w.wantRows(map[string]int{"run": 5, "attempt": 8, "backfill": 1})
		w.clean(time.Now())
		w.wantRows(map[string]int{"run": 1, "backfill": 0, "backfill_date": 0})
	})
}

func TestAYoungFailureKeepsItsPast(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		w.live(2)
		before := time.Now()
		w.pass(time.Minute)
		w.work(func(*process) {}, func(*process) dag.Result { return dag.Result{State: dag.Failed} })
		w.live(2)
		if report := w.clean(before); report.Runs != 2 || report.Kept[Previous] != 1 {
			w.Errorf("%+v", report)
		}
	})
}

// endAs ends every task that may start. Those that are named fail.
func (w *world) endAs(failing ...string) {
	w.work(func(*process) {}, func(p *process) dag.Result {
		if slices.Contains(failing, p.Instance.TaskID) {
			return dag.Result{State: dag.Failed}
		}
		return dag.Result{State: dag.Success}
	})
}

func TestARunBehindCleanedHistoryStillWaitsForAFailure(t *testing.T) {
	for failing, want := range map[string]plan.ReasonKind{"root": plan.DependsOnPast, "leaf": plan.WaitForDownstream, "aside": ""} {
		t.Run(failing, func(t *testing.T) {
			inWorld(t, func(w *world) {
				root := newTask("root", "leaf")
				root.DependsOnPast, root.WaitForDownstream = true, true
				w.define(newDAG("d", dag.Schedule{Kind: dag.Unscheduled}, root, newTask("leaf"), newTask("aside")))
				start := time.Now()
				w.pass(time.Hour)
				runAt := func(minute time.Duration, failing ...string) dag.RunKey {
					run, err := w.Scheduler.Trigger(w.Context(), plan.Trigger{DagID: "d", LogicalDate: start.Add(minute * time.Minute)}, false)
					w.must(err)
					w.pass(time.Second)
					w.endAs(failing...)
					w.endAs(failing...)
					return run.RunKey
				}
				runAt(30)
				runAt(10)
				runAt(20, failing)
				w.pass(time.Second)
				w.clean(time.Now())

				late := runAt(25)
				w.do(func(p *plan.Planner, _ *store.Tx) {
					if why := p.Why(dag.InstanceKey{RunKey: late, TaskID: "root", MapIndex: dag.Unmapped}); why.Kind != want {
						t.Errorf("it waits for %+v", why)
					}
				})
				w.wantRows(map[string]int{"run": map[bool]int{true: 2, false: 3}[want == ""]})
			})
		})
	}
}

func TestARunStaysUntilItsCallbackIsOver(t *testing.T) {
	inWorld(t, func(w *world) {
		d := newDAG("d", dag.Schedule{Kind: dag.Unscheduled}, newTask("t"))
		d.Callbacks.Success = true
		w.define(d)
		_, err := w.Scheduler.Trigger(w.Context(), plan.Trigger{DagID: "d"}, false)
		w.must(err)
		for _, want := range []map[Need]int{{Alive: 1}, {}} {
			w.live(1)
			if report := w.clean(time.Now()); !cmp.Equal(report.Kept, want) || report.Runs != 1-len(want) {
				w.Errorf("%+v", report)
			}
		}
	})
}

func TestARunStaysUntilItsDeadline(t *testing.T) {
	inWorld(t, func(w *world) {
		task := newTask("t")
		task.SLA = dag.Duration(time.Hour)
		w.define(newDAG("d", dag.Schedule{Kind: dag.Unscheduled}, task))
		_, err := w.Scheduler.Trigger(w.Context(), plan.Trigger{DagID: "d"}, false)
		w.must(err)
		w.pass(time.Second)
		w.endAs("t")
		for _, want := range []map[Need]int{{Deadline: 1}, {}} {
			w.pass(40 * time.Minute)
			if report := w.clean(time.Now()); !cmp.Equal(report.Kept, want) || report.Runs != 1-len(want) {
				w.Errorf("%+v", report)
			}
		}
		w.wantRows(map[string]int{"sla_miss": 0, "vigil": 0})
	})
}

func TestManualRunsStayWhileTheScheduleIsBehind(t *testing.T) {
	inWorld(t, func(w *world) {
		d := newDAG("d", dag.Schedule{Kind: dag.Unscheduled}, newTask("t"))
		w.define(d)
		for range 3 {
			_, err := w.Scheduler.Trigger(w.Context(), plan.Trigger{DagID: "d", LogicalDate: time.Now().Add(time.Second)}, false)
			w.must(err)
			w.live(1)
		}
		w.do(func(p *plan.Planner, _ *store.Tx) { w.must(p.SetPaused("d", true)) })
		d.Schedule = cron(dag.CronInterval, 1)
		w.define(d)
		if report := w.clean(time.Now()); report.Runs != 0 || report.Kept[Ahead] != 2 {
			w.Errorf("%+v", report)
		}
		// The date of a long interval is behind them too, but no other is.
		d.Schedule = cron(dag.CronInterval, 30)
		w.define(d)
		if report := w.clean(time.Now()); report.Runs != 2 {
			w.Errorf("%+v", report)
		}
	})
}

// shrinks is false of PostgreSQL, which keeps the space of deleted rows for new ones.
var shrinks = !pgtest.Chosen()

func TestOnlyWhatWasDeletedCountsAsFreed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		start := time.Now()
		w.live(100)
		if report := w.clean(start); report.FreedBytes != 0 {
			w.Errorf("%+v", report)
		}
		full := w.size()
		if report := w.clean(time.Now()); shrinks && (report.FreedBytes == 0 || report.FreedBytes != full-w.size()) || report.FreedBytes < 0 {
			w.Errorf("from %d bytes to %d: %+v", full, w.size(), report)
		}
	})
}

func TestMaxAge(t *testing.T) {
	inWorld(t, func(w *world) {
		w.define(newDAG("d", cron(dag.CronTrigger, 1), newTask("t")))
		w.MaxAge = 5*time.Minute + 40*time.Second
		go w.Keeper.Run(w.Context(), slog.New(slog.DiscardHandler))
		w.live(20)
		w.pass(20 * time.Second)
		w.wantRows(map[string]int{"run": 6, "task_instance": 6})
	})
}

func TestALargeRunGoesInBatchesAndSurvivesAStop(t *testing.T) {
	const instances = 3000
	inWorld(t, func(w *world) {
		w.define(newDAG("d", dag.Schedule{Kind: dag.Unscheduled}, newTask("t")))
		run := dag.Run{RunKey: dag.RunKey{DagID: "d", RunID: "large"}, Type: dag.ManualRun, State: dag.RunSuccess, RunAfter: time.Now(), EndedAt: time.Now()}
		changes := plan.Changes{Runs: []dag.Run{run}}
		for i := range instances {
			key := dag.InstanceKey{RunKey: run.RunKey, TaskID: "t", MapIndex: i}
			changes.Instances = append(changes.Instances, dag.Instance{InstanceKey: key, State: dag.Success, Error: strings.Repeat("x", 500)})
		}
		w.do(func(_ *plan.Planner, tx *store.Tx) { tx.Save(changes) })
		full := w.size()

		ctx, stop := context.WithCancel(w.Context())
		w.committed = func() {
			if left, _ := w.Store.CountInstances(w.Context(), run.RunKey); left < instances {
				stop()
			}
		}
		_, err := w.Clean(ctx, Request{Before: time.Now().Add(time.Hour)})
		left, _ := w.Store.CountInstances(w.Context(), run.RunKey)
		if err == nil || left == 0 || left == instances {
			w.Fatalf("after one batch %d instances are left: %v", left, err)
		}

		w.restart()
		w.Keeper.Run(w.Context(), slog.Default())
		w.wantRows(map[string]int{"run": 0, "task_instance": 0, "discarded_run": 0})
		if unused, _ := w.Store.Unused(w.Context()); unused > 0 || shrinks && w.size() > full/4 {
			w.Errorf("from %d bytes to %d, of which %d are unused", full, w.size(), unused)
		}
	})
}
