package control

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// A DAG is imported in three steps. Its position comes with the first, so that even an interrupted import repeats no run.
var (
	BeginImport    = define("import/dag", (*Service).beginImport)
	ImportRuns     = define("import/runs", (*Service).importRuns)
	CompleteImport = define("import/complete", (*Service).completeImport)
	// ImportEvents records asset events, and starts no run. It returns how many were new.
	ImportEvents = define("import/asset-events", (*Service).importEvents)
)

// DAGImport is where Airflow stands with a DAG.
type DAGImport struct {
	DagID string
	// Scheduled is true while Airflow makes runs of it.
	Scheduled bool
	Position  dag.Interval
	Updates   dag.Updates
}

// beginImport pauses the DAG, unless it has been cut over and Airflow leaves it alone.
func (s *Service) beginImport(ctx context.Context, in DAGImport) (Nothing, error) {
	return Nothing{}, s.Scheduler.DoFirst(ctx, func(p *plan.Planner, tx *store.Tx) error {
		earlier, err := tx.ImportedDAGs(context.WithoutCancel(ctx), in.DagID)
		if err != nil {
			return err
		}
		if !p.Knows(in.DagID) {
			standIn, err := p.Expect(in.DagID)
			if err != nil {
				return Invalid.errorf("DAG %q: %w", in.DagID, err)
			}
			tx.PutDefinition(standIn)
		}
		if len(earlier) == 0 || in.Scheduled {
			tx.Fail(p.SetPaused(in.DagID, true))
		}
		p.AdvanceTo(in.DagID, in.Position)
		// What Airflow had queued at the last import may have made a run here since.
		if len(earlier) == 0 || !reflect.DeepEqual(earlier[0].Updates, in.Updates) {
			p.SetUpdates(in.DagID, in.Updates)
		}
		tx.SetImportedDAG(store.ImportedDAG{DagID: in.DagID, At: time.Now(), State: store.ImportInterrupted, Updates: in.Updates})
		return nil
	})
}

// RunBatch is some runs of one DAG.
type RunBatch struct {
	DagID  string
	Runs   []*dag.ImportedRun
	DryRun bool
}

// Fate is what became of an imported run.
type Fate string

// The fates.
const (
	RunWritten   Fate = "written"
	RunUnchanged Fate = "unchanged"
	// RunContested is one whose id or date a run has that baram has worked on. That one stays.
	RunContested Fate = "contested"
	RunCleaned   Fate = "cleaned"
)

// importRuns returns the fate of each run.
func (s *Service) importRuns(ctx context.Context, in RunBatch) (fates []Fate, err error) {
	if in.DryRun {
		fates, _, err = judgeRuns(ctx, s.Store.Reader, in)
		return fates, err
	}
	err = s.Scheduler.DoFirst(ctx, func(p *plan.Planner, tx *store.Tx) (err error) {
		if !p.Knows(in.DagID) {
			return &plan.UnknownDAGError{DagID: in.DagID}
		}
		var outdated []store.HeldRun
		if fates, outdated, err = judgeRuns(context.WithoutCancel(ctx), tx.Reader, in); err != nil {
			return err
		}
		if !slices.Contains(fates, RunWritten) {
			return nil
		}
		tx.ExpectBulk()
		giveUp(p, tx, outdated)
		var written []*dag.ImportedRun
		for i, r := range in.Runs {
			if fates[i] == RunWritten {
				written = append(written, r)
				p.TakeIn(r)
			}
		}
		tx.ImportRuns(written)
		return nil
	})
	return fates, err
}

// judgeRuns also returns the copies of earlier imports that must make way.
func judgeRuns(ctx context.Context, r store.Reader, in RunBatch) (fates []Fate, outdated []store.HeldRun, _ error) {
	rivals, err := r.Rivals(ctx, in.DagID, in.Runs)
	if err != nil {
		return nil, nil, err
	}
	byID, byDate := map[string]store.HeldRun{}, map[time.Time]store.HeldRun{}
	for _, rival := range rivals {
		if byID[rival.RunID] = rival; !rival.LogicalDate.IsZero() {
			byDate[rival.LogicalDate] = rival
		}
	}
	mayBeCleaned, err := r.HasCleaned(ctx, in.DagID)
	if err != nil {
		return nil, nil, err
	}
	for _, imported := range in.Runs {
		run, fate := imported.Run, RunWritten
		held := slices.DeleteFunc([]store.HeldRun{byID[run.RunID], byDate[run.LogicalDate.UTC()]}, func(h store.HeldRun) bool { return h.RunID == "" })
		switch {
		case len(held) > 0 && held[0].Digest == imported.Digest:
			fate = RunUnchanged
		case slices.ContainsFunc(held, func(h store.HeldRun) bool { return !h.Untouched }):
			fate = RunContested
		case len(held) > 0:
			outdated = append(outdated, slices.Compact(held)...)
		case mayBeCleaned:
			if cleaned, err := r.WasCleaned(ctx, run.RunKey, run.LogicalDate); err != nil {
				return nil, nil, err
			} else if cleaned {
				fate = RunCleaned
			}
		}
		fates = append(fates, fate)
	}
	return fates, outdated, nil
}

func giveUp(p *plan.Planner, tx *store.Tx, copies []store.HeldRun) {
	for _, held := range copies {
		p.GiveUp(dag.Run{RunKey: held.RunKey, LogicalDate: held.LogicalDate})
		tx.DeleteRun(held.RunKey)
	}
}

// Completion says that all runs of a DAG have been sent.
type Completion struct {
	DagID string
	// Active is true if Airflow was still scheduling the DAG or running its tasks.
	Active bool
	// Unfinished are the ids of those that had not finished in Airflow.
	Unfinished []string
	// Position is as in the [DAGImport].
	Position dag.Interval
}

// completeImport drops the queued runs of earlier imports that have since been deleted in Airflow. The schedule then makes
// the latest ones again, as it would there.
func (s *Service) completeImport(ctx context.Context, in Completion) (Nothing, error) {
	return Nothing{}, s.Scheduler.DoFirst(ctx, func(p *plan.Planner, tx *store.Tx) error {
		ctx := context.WithoutCancel(ctx)
		records, err := tx.ImportedDAGs(ctx, in.DagID)
		if err != nil {
			return err
		}
		if len(records) == 0 {
			return &plan.UnknownDAGError{DagID: in.DagID}
		}
		queued, err := tx.QueuedRuns(ctx, in.DagID)
		if err != nil {
			return err
		}
		lost := slices.DeleteFunc(queued, func(h store.HeldRun) bool { return !h.Untouched || slices.Contains(in.Unfinished, h.RunID) })
		for _, held := range lost {
			p.StepBack(held.RunKey, in.Position)
		}
		giveUp(p, tx, lost)
		if records[0].State = store.ImportWhole; in.Active {
			records[0].State = store.ImportEarly
		}
		tx.SetImportedDAG(records[0])
		return nil
	})
}

// EventBatch is some asset events.
type EventBatch struct {
	Events []dag.AssetEvent
	DryRun bool
}

func (s *Service) importEvents(ctx context.Context, in EventBatch) (written int, err error) {
	err = s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) error {
		fresh, err := tx.NewEvents(context.WithoutCancel(ctx), in.Events)
		if written = len(fresh); err == nil && !in.DryRun {
			tx.Save(plan.Changes{Events: fresh})
		}
		return err
	})
	return written, err
}
