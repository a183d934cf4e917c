package scheduler_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
)

const linger = time.Second

// rig is a scheduler with one DAG of one task. It plays the worker and the disk, and notes what they are told.
type rig struct {
	*testing.T
	*scheduler.Scheduler
	told    []string
	refusal error
}

func (r *rig) Start(plan.Start)        { r.told = append(r.told, "start") }
func (*rig) Listen(plan.Listen)        {}
func (*rig) Stop(dag.Token)            {}
func (*rig) Consult(plan.Consultation) {}
func (*rig) Read() error               { return nil }

func (r *rig) Foresee(plan.Start) func() {
	r.told = append(r.told, "foresee")
	return func() { r.told = append(r.told, "settled") }
}

func (r *rig) Commit(commit func() error) error {
	if r.told = append(r.told, "commit"); r.refusal != nil {
		return r.refusal
	}
	return commit()
}

func withRig(t *testing.T, parallelism int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "baram.db"), store.Options{Faults: r, DefaultPoolSlots: -1})
		r.must(err)
		defer func() { _ = s.Close() }()
		r.Scheduler, err = scheduler.New(t.Context(), s, scheduler.Options{
			Plan: plan.Options{Parallelism: parallelism}, Mode: plan.Active, Linger: linger, Log: slog.New(slog.DiscardHandler),
		})
		r.must(err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.Scheduler.Run(ctx, r) })
		defer running.Wait()
		defer stop()

		d := &dag.DAG{
			ID: "d", Dialect: dag.Airflow3, Schedule: dag.Schedule{Kind: dag.Unscheduled}, MaxActiveRuns: 1, MaxActiveTasks: 1,
			Tasks: []*dag.Task{{ID: "t", Rule: dag.AllSuccess, Pool: dag.DefaultPool, PoolSlots: 1, WeightRule: dag.WeighDownstream}},
		}
		r.must(d.Link())
		r.must(r.Sync(ctx, scheduler.Update{DAGs: map[string]*plan.Definition{d.ID: {DAG: d, File: "d.py"}}}))
		r.told = nil
		test(r)
	})
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) trigger() error {
	_, err := r.Trigger(r.Context(), plan.Trigger{DagID: "d"}, false)
	return err
}

func (r *rig) wantTold(want string) {
	if r.Helper(); !slices.Equal(r.told, strings.Fields(want)) {
		r.Errorf("told %v; want %s", r.told, want)
	}
}

func write(_ *plan.Planner, tx *store.Tx) error {
	tx.DeleteXComs(dag.InstanceKey{}, "")
	return nil
}

func TestAnOfferIsForeseenBeforeItsCommitAndMadeAfter(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.must(r.trigger())
		r.wantTold("foresee commit start settled")
	})
}

func TestAFailedCommitSettlesWhatWasForeseen(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.refusal = errors.New("the disk is gone")
		if err := r.trigger(); !errors.Is(err, scheduler.ErrUnavailable) {
			r.Errorf("the trigger gave %v", err)
		}
		r.wantTold("foresee commit settled")
	})
}

func TestAPatientRequestSharesTheNextCommit(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		began, patient := time.Now(), make(chan error)
		go func() { patient <- r.DoSoon(r.Context(), write) }()
		synctest.Wait()
		r.must(errors.Join(r.Do(r.Context(), write), <-patient))
		if r.wantTold("commit"); time.Since(began) != 0 {
			r.Errorf("they waited for %s", time.Since(began))
		}
	})
}

func TestPatienceLastsOnlyWhileThereIsRoom(t *testing.T) {
	for parallelism, want := range map[int]time.Duration{1: 0, 2: linger} {
		withRig(t, parallelism, func(r *rig) {
			r.must(r.trigger())
			began := time.Now()
			if r.must(r.DoSoon(r.Context(), write)); time.Since(began) != want {
				r.Errorf("with a parallelism of %d it waited for %s; want %s", parallelism, time.Since(began), want)
			}
		})
	}
}
