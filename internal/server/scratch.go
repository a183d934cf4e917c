package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/leftover"
	"github.com/baram-project/baram/internal/loader"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/tasklog"
)

// Scratch is an engine on throwaway state. It starts with the home's
// Variables, connections and pools, and changes nothing there.
type Scratch struct {
	*engine
	Logs       *tasklog.Logs
	dir        home
	folder     *leftover.Folder
	stopSweeps func()
}

// ScratchOptions configure a [Scratch].
type ScratchOptions struct {
	Window plan.Window
	// Logs is a folder to keep the logs in. Without it they are thrown away too.
	Logs    string
	Observe func(*tasklog.Logs, plan.Changes)

	start    func(plan.Start) // takes the worker's offers instead
	withDAGs bool             // starts with the home's DAGs too, and schedules as the home would
}

// OpenScratch starts a Scratch, which runs nothing until [Scratch.Run].
func OpenScratch(ctx context.Context, cfg *config.Config, options ScratchOptions) (_ *Scratch, err error) {
	dir, err := leftover.NewFolder("")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = dir.Remove()
		}
	}()
	scratch, lasting := &Scratch{dir: home(dir.Path), folder: dir}, home(cfg.Home)
	scratch.Logs = tasklog.New(tasklog.Options{Folder: cmp.Or(options.Logs, scratch.dir.path("logs")), Bare: true, MaxAttemptSize: cfg.Logs.MaxAttemptSize})

	keyFile := lasting.key()
	if _, err := os.Stat(keyFile); err != nil {
		keyFile = scratch.dir.key()
	}
	s, err := openThrowaway(ctx, cmp.Or(cfg.ScratchDatabase, scratch.dir.database()), store.Options{
		Cipher: ciphers(cfg.FernetKey, keyFile), DefaultPoolSlots: cfg.DefaultPoolSlots, Throwaway: true,
	})
	if err != nil {
		return nil, err
	}
	if err := s.Borrow(ctx, location(cfg), options.withDAGs); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	window := &options.Window
	if options.withDAGs {
		window = nil
	}
	scratch.engine, err = startEngine(ctx, cfg, s, engineOptions{
		cache: userCache(scratch.dir.path("cache")), logs: scratch.Logs, window: window, start: options.start, throwaway: true,
		log: warningsOnly(),
		observe: func(changes plan.Changes) {
			if options.Observe != nil {
				options.Observe(scratch.Logs, changes)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	scratch.stopSweeps = sweepLeftovers(scratch.python.Options().Settings.CacheDir)
	return scratch, nil
}

// userCache spares each command from compiling the Python package again, where the user has a cache.
func userCache(otherwise string) string {
	dir, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(filepath.Join(dir, "baram"), 0o700) != nil {
		return otherwise
	}
	return filepath.Join(dir, "baram")
}

// Close stops what still runs, and throws the state away.
func (s *Scratch) Close() error {
	s.stopSweeps()
	return errors.Join(s.close(), s.folder.Remove())
}

// Load loads files and folders.
func (s *Scratch) Load(ctx context.Context, roots ...string) ([]*loader.File, error) {
	return s.loadAll(ctx, s.scheduler.Sync, roots...)
}

// TryPlugins says which plugins cannot load. Otherwise only a task that uses a plugin's macro would find out.
func (s *Scratch) TryPlugins(ctx context.Context) ([]*dag.Problem, error) {
	p, err := s.python.Fork(ctx)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.TryPlugins(ctx, s.config.Plugins, func(op string, args json.RawMessage) (any, error) {
		return s.tasks.Call(ctx, "", op, args)
	}), ctx.Err()
}

// Ask puts a question to a custom timetable.
func (s *Scratch) Ask(ctx context.Context, q plan.Consultation) plan.Advice {
	return s.worker.Ask(ctx, q)
}

// Client runs commands on the throwaway state.
func (s *Scratch) Client() control.Client { return s.control.Call }

// Outcome is a run as [Scratch.Run] left it.
type Outcome struct {
	dag.Run
	DAG *dag.DAG
	// Waiting is why a queued run did not start.
	Waiting plan.Reason
	Tasks   []TaskOutcome
}

// TaskOutcome is a task instance as [Scratch.Run] left it.
type TaskOutcome struct {
	dag.Instance
	Waiting plan.Reason
	XComs   []dag.XCom
}

// Run unpauses every DAG, and returns all runs once nothing more can happen or ctx ends.
// It also returns, by DAG id, why a scheduled run of the window was not created.
func (s *Scratch) Run(ctx context.Context) (outcomes []Outcome, uncreated map[string]plan.Reason, err error) {
	err = s.scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) (err error) {
		for _, summary := range p.Summaries() {
			err = errors.Join(err, p.SetPaused(summary.DagID, false))
		}
		p.SetMode(plan.Active)
		return err
	})
	if err == nil {
		err = s.scheduler.Await(ctx, (*plan.Planner).Idle)
	}
	if ctx.Err() != nil {
		err = s.stopTasks()
	}
	if err != nil {
		return nil, nil, err
	}

	ctx = context.WithoutCancel(ctx)
	uncreated = map[string]plan.Reason{}
	err = s.scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) error {
		for _, summary := range p.Summaries() {
			if summary.Next != nil || summary.Waiting.Kind == plan.TimetableFailed {
				uncreated[summary.DagID] = summary.Waiting
			}
			runs, err := tx.Runs(ctx, store.RunFilter{DagIDs: []string{summary.DagID}})
			if err != nil {
				return err
			}
			for _, run := range slices.Backward(runs) {
				outcome, err := readOutcome(ctx, p, tx.Reader, run)
				if err != nil {
					return err
				}
				outcome.DAG = summary.DAG
				outcomes = append(outcomes, outcome)
			}
		}
		return nil
	})
	return outcomes, uncreated, err
}

func readOutcome(ctx context.Context, p *plan.Planner, r store.Reader, run dag.Run) (Outcome, error) {
	outcome := Outcome{Run: run}
	if run.State == dag.RunQueued {
		_, outcome.Waiting = p.WhyRun(run.RunKey)
	}
	xcoms, err := r.XComs(ctx, store.XComFilter{RunKey: run.RunKey})
	if err != nil {
		return outcome, err
	}
	left := map[dag.InstanceKey][]dag.XCom{}
	for _, x := range xcoms {
		left[x.InstanceKey] = append(left[x.InstanceKey], x)
	}
	instances, err := r.Instances(ctx, run.RunKey)
	for _, in := range instances {
		outcome.Tasks = append(outcome.Tasks, TaskOutcome{in, p.Why(in.InstanceKey), left[in.InstanceKey]})
	}
	return outcome, err
}

// Config is the settings that the Scratch was opened with.
func (s *Scratch) Config() *config.Config { return s.config }

// Samples lists instances that have succeeded lately in the home, which it leaves as it is.
func (s *Scratch) Samples(ctx context.Context, dagIDs []string) ([]dag.Instance, error) {
	return store.Samples(ctx, location(s.config), dagIDs)
}
