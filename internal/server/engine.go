// Package server wires the parts together, in the three ways that they are
// used: [Serve] on the home, [Connect] for a command, and [OpenScratch] on throwaway state.
package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/action/pod"
	"github.com/baram-project/baram/internal/action/ssh"
	"github.com/baram-project/baram/internal/alert"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/discover"
	"github.com/baram-project/baram/internal/fleet"
	"github.com/baram-project/baram/internal/history"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/loader"
	"github.com/baram-project/baram/internal/mail"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
	"github.com/baram-project/baram/internal/triggerer"
	"github.com/baram-project/baram/internal/worker"
)

// linger is about as long as a small task takes, so that in a chain a task's exit shares a commit of the next one.
const linger = 4 * time.Millisecond

// engine is a running scheduler and worker. It starts halted.
type engine struct {
	config    *config.Config
	store     *store.Store
	scheduler *scheduler.Scheduler
	tasks     *taskapi.Service
	control   *control.Service
	python    *interp.Interpreter
	worker    *worker.Worker
	triggerer *triggerer.Triggerer
	alerts    *alert.Outbox
	fleet     *fleet.Fleet // nil but in a server
	stopLoop  func()
}

type engineOptions struct {
	// cache is where Python's files are kept. Without it, no Python is started.
	cache   string
	env     []string // added to the environment of user code
	logs    *tasklog.Logs
	window  *plan.Window
	notify  func(*store.Tx, []dag.Notice)
	observe func(plan.Changes)
	start   func(plan.Start) // takes the worker's offers instead
	log     *slog.Logger
	// leads says that workers on other machines may report to it.
	leads bool
	// throwaway says that the state ends with this engine.
	throwaway bool
}

// startEngine takes over s, and closes it on failure too.
func startEngine(ctx context.Context, cfg *config.Config, s *store.Store, options engineOptions) (*engine, error) {
	e := &engine{config: cfg, store: s}
	e.alerts = alert.New(alert.Options{Config: cfg, Store: s, Tail: options.logs.Tail, Log: options.log})
	if options.window == nil {
		options.notify = e.alerts.Notify // with no server, they wait for the next
	}
	var err error
	e.scheduler, err = scheduler.New(ctx, s, scheduler.Options{
		Plan: plan.Options{
			Parallelism: cfg.Parallelism, MaxRetryDelay: cfg.MaxRetryDelay, MaxMapLength: cfg.MaxMapLength,
			Deadlines: options.window == nil, CheckSLAs: cfg.CheckSLAs, Window: options.window,
		},
		Mode: plan.Halted, Log: options.log, Notify: options.notify, Observe: options.observe, Linger: linger,
	})
	if err == nil && options.cache != "" {
		e.python, err = interp.Start(ctx, pythonOptions(cfg, options))
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	e.tasks = &taskapi.Service{Scheduler: e.scheduler, Store: s, Log: options.log, IgnoreSyntax: cfg.IgnoreSyntax, Mailer: &mail.Mailer{Settings: cfg.SMTP}}
	if options.window != nil {
		e.tasks.UnknownDAGHint = " (outside baram serve, only the DAGs of the file being run exist)"
	}
	e.control = &control.Service{Scheduler: e.scheduler, Store: s, Alerts: e.alerts, Masking: mask.RulesOf(cfg.Airflow)}
	e.control.History = &history.Keeper{Scheduler: e.scheduler, Store: s, MaxAge: cfg.History.MaxAge}
	e.control.LogUsage = newKeeper(cfg, s, options.log).Usage
	e.worker = worker.New(worker.Options{
		Scheduler: e.tasks, Python: e.python, Logs: options.logs, Log: options.log,
		KillGrace: cfg.KillGrace, CallbackTimeout: cfg.CallbackTimeout,
		Actions: actions(cfg), Throwaway: options.throwaway,
	})
	if e.python != nil {
		e.control.Python = e.worker
	}
	e.triggerer = triggerer.New(triggerer.Options{Scheduler: e.tasks, Python: e.python, Logs: options.logs, Log: options.log})
	if options.leads {
		e.fleet = e.newFleet(options.logs, options.log)
		e.control.Fleet = e.fleet
	}
	e.stopLoop = background(func(ctx context.Context) {
		e.scheduler.Run(ctx, effects{e.worker, e.triggerer, e.tasks, e.fleet, options.start})
	})
	return e, nil
}

// usersEnvironment is ours without the keys, for a process that runs what a DAG says.
func usersEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(config.Withheld, name)
	})
}

func pythonOptions(cfg *config.Config, options engineOptions) interp.Options {
	return interp.Options{
		Python: cfg.Python, Env: append(usersEnvironment(), options.env...), Secrets: cfg.Secrets(), LoadTimeout: cfg.ImportTimeout,
		Settings: interp.Settings{
			AirflowVersion: cfg.AirflowVersion, Conf: cfg.Airflow, AirflowHome: cfg.AirflowHome,
			DagsFolder: cfg.Dags, Paths: cfg.PythonPaths(), CacheDir: options.cache, BaseURL: cfg.BaseURL,
			PreferBuiltIn: cfg.PreferBuiltIn, HasWorkers: cfg.Workers.NATS != "", PodQueues: cfg.Pods.Queues,
		},
	}
}

// background runs work until stop is called, which waits for it to return.
func background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

type syncer = func(context.Context, scheduler.Update) error

func (e *engine) newLoader(ctx context.Context, log *slog.Logger, sync syncer, roots ...string) (*loader.Loader, error) {
	known, err := e.summaries(ctx)
	if err != nil {
		return nil, err
	}
	failing, err := e.store.ImportErrors(ctx)
	return loader.New(loader.Options{
		Roots: roots, Discover: discover.Options{SafeMode: e.config.SafeMode, IgnoreSyntax: e.config.IgnoreSyntax},
		Python: e.python, Calls: e.tasks, Sync: sync, Awaited: e.awaitedFiles, Log: log,
		ReloadInterval: e.config.ReloadInterval, ReloadBudget: e.config.ReloadBudget,
	}, known, failing), err
}

func (e *engine) loadAll(ctx context.Context, sync syncer, roots ...string) ([]*loader.File, error) {
	files, err := e.newLoader(ctx, slog.Default(), sync, roots...)
	if err != nil {
		return nil, err
	}
	return files.LoadAll(ctx)
}

func (e *engine) awaitedFiles(ctx context.Context) (files []string) {
	_ = e.scheduler.Steer(ctx, func(p *plan.Planner) { files = p.AwaitedFiles() }) // they are loaded anyway
	return files
}

func (e *engine) summaries(ctx context.Context) (all []plan.Summary, err error) {
	err = e.scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		all = p.Summaries()
		return nil
	})
	return all, err
}

// stopTasks ends what is running, as a planned stop.
func (e *engine) stopTasks() error {
	_ = e.scheduler.SetMode(context.Background(), plan.Halted) // cannot fail while the loop runs
	e.triggerer.Close()
	return e.worker.Close()
}

func (e *engine) close() error {
	err := e.stopTasks()
	if e.python != nil {
		e.python.Close()
	}
	e.stopLoop()
	return errors.Join(err, e.store.Close())
}

// actions are what the built-in operators can ask for, by the names that Python uses.
func actions(cfg *config.Config) map[string]action.Kind {
	return map[string]action.Kind{
		"pod": pod.New(),
		"ssh": &ssh.Kind{KillGrace: cfg.KillGrace, Env: usersEnvironment()},
	}
}

// pause reports false if ctx has ended.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(200 * time.Millisecond):
		return true
	}
}

// resume settles what an earlier server left running, then lets the scheduler start things.
func (e *engine) resume(ctx context.Context) error {
	if err := e.recoverAttempts(ctx); err != nil {
		return err
	}
	return e.scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) error {
		tx.SetServedFolder(e.config.Dags)
		p.SetMode(plan.Active)
		return nil
	})
}

func (e *engine) recoverAttempts(ctx context.Context) error {
	open, err := e.store.OpenAttempts(ctx)
	if err != nil {
		return err
	}
	return e.worker.Recover(ctx, open)
}

// windDown lets running tasks finish within the grace period, and stops the rest.
func (e *engine) windDown(hurry context.Context, log *slog.Logger) error {
	e.control.Stopping.Store(true)
	grace, cancel := context.WithTimeout(hurry, e.config.ShutdownGrace)
	defer cancel()
	mortal := func(p *plan.Planner) int { return p.Alive() - e.worker.Lasting() - len(p.Elsewhere()) }
	var alive int
	_ = e.scheduler.Steer(context.Background(), func(p *plan.Planner) {
		p.SetMode(plan.Draining)
		alive = mortal(p)
	})
	if alive > 0 {
		log.Info("waiting for running tasks; signal again to stop them now", "tasks", alive, "grace", e.config.ShutdownGrace)
	}
	if alive > 0 && e.scheduler.Await(grace, func(p *plan.Planner) bool { return mortal(p) <= 0 }) != nil {
		log.Info("stopping the tasks that are left; they run again at the next start")
	}
	defer log.Info("stopped")
	return e.stopTasks()
}
