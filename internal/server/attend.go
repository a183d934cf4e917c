package server

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/tasklog"
)

// Attendance names the DAG whose backfill a command waits for.
type Attendance struct {
	DagID string
	// OwnFolder has the configured DAG folder loaded, even if the last server had another.
	OwnFolder bool
	// Tell is given what the user should know of who runs the backfill.
	Tell func(string)
}

// Attend is [Connect] for a command that waits for a backfill. With no server, it runs that backfill
// itself, and nothing else. That can take hours, so it answers other commands meanwhile, and makes
// way for a server that starts. The client looks for one at each call, and then goes on through it.
func Attend(ctx context.Context, cfg *config.Config, at Attendance) (client control.Client, done func() error, err error) {
	h := home(cfg.Home)
	remote := control.Remote(h.dialServer)
	lock := h.writerLock()
	tellOfWait := sync.OnceFunc(func() { at.Tell("No server is running, and another command has the home; waiting for it") })
	for {
		if h.hasServer() {
			return remote, func() error { return nil }, nil
		}
		if locked, err := lock.TryLock(); err != nil {
			return nil, nil, err
		} else if locked {
			break
		}
		if tellOfWait(); !pause(ctx) {
			return nil, nil, context.Cause(ctx)
		}
	}

	e, stop, err := startBackfilling(ctx, cfg, at)
	if err != nil {
		return elsewhere(ctx, errors.Join(err, lock.Close()))
	}
	done = sync.OnceValue(func() error { return errors.Join(stop(), lock.Close()) })
	handedOver := false
	return func(ctx context.Context, name string, request []byte) ([]byte, error) {
		if !handedOver && h.hasServer() {
			at.Tell("A server is starting, and takes the backfill over")
			if err := done(); err != nil {
				return nil, err
			}
			handedOver = true
		}
		if handedOver {
			return remote(ctx, name, request)
		}
		return e.control.Call(ctx, name, request)
	}, done, nil
}

// startBackfilling needs the writer's lock. Once ctx has ended, stop does not wait for running tasks.
func startBackfilling(ctx context.Context, cfg *config.Config, at Attendance) (e *engine, stop func() error, err error) {
	h := home(cfg.Home)
	s, err := h.open(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	at.Tell("No server is running, so the backfill's tasks run here")
	if !at.OwnFolder {
		served, err := s.ServedFolder(ctx)
		if err != nil {
			return nil, nil, errors.Join(err, s.Close())
		}
		cfg.Dags = cmp.Or(served, cfg.Dags)
	}
	log := warningsOnly()
	logs := tasklog.New(tasklog.Options{Folder: h.path("logs"), MaxAttemptSize: cfg.Logs.MaxAttemptSize, Log: log})
	e, err = startEngine(ctx, cfg, s, engineOptions{
		cache: h.path("cache"), env: []string{"BARAM_HOME=" + cfg.Home}, logs: logs, log: log,
		observe: func(changes plan.Changes) { narrate(log, changes) },
	})
	if err != nil {
		logs.Close()
		return nil, nil, err
	}
	stopAnswering := func() {}
	stop = func() error {
		defer logs.Close()
		err := e.windDown(ctx, log)
		stopAnswering()
		return errors.Join(err, e.close())
	}
	socket, err := h.listen()
	if err == nil {
		stopAnswering = serveHTTP(socket, e.control)
		err = e.backfill(ctx, at.DagID)
	}
	if err != nil {
		return nil, nil, errors.Join(err, stop())
	}
	return e, stop, nil
}

// backfill settles what an earlier process left running, and loads one DAG.
func (e *engine) backfill(ctx context.Context, dagID string) error {
	if err := e.recoverAttempts(ctx); err != nil {
		return err
	}
	if err := e.scheduler.SetMode(ctx, plan.Backfilling); err != nil {
		return err
	}
	_, err := e.loadAll(ctx, func(ctx context.Context, update scheduler.Update) error {
		return e.scheduler.Sync(ctx, only(dagID, update, new([]string)))
	}, e.config.Dags)
	return err
}
