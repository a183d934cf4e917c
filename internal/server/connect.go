package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/peer"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/sleep"
	"github.com/baram-project/baram/internal/store"
)

// Need says what a command needs of the DAG folder when it finds no server.
//
// The folder is loaded in the caller's environment, which may not be the
// server's. So a command that only looks changes nothing in the home, and one
// that acts on a DAG takes only that DAG's definition.
type Need struct {
	Load Load
	// DagID is the one DAG that the command is about, if there is one.
	DagID    string
	ReadOnly bool
	// Python is started even if the folder is not loaded.
	Python bool
}

// Load says when to load the folder.
type Load int

// The choices.
const (
	Never Load = iota
	// IfSameFolder keeps to what is stored if the last server had another folder than the configured one.
	IfSameFolder
	Always
)

// Connect reaches the home's server. If there is none it opens the home itself,
// and a server that starts meanwhile waits for done to be called. Or it reaches the server of another home that has the database.
func Connect(ctx context.Context, cfg *config.Config, need Need) (client control.Client, done func() error, err error) {
	h := home(cfg.Home)
	if err := h.create(); err != nil {
		return nil, nil, err
	}
	lock := h.writerLock()
	for {
		conn, err := h.dial(ctx)
		if err == nil {
			return control.Remote(h.dial), conn.Close, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, nil, fmt.Errorf("%w\nRun this as the user that runs the server", err)
		}
		locked, err := lock.TryLock()
		if err != nil {
			return nil, nil, fmt.Errorf("the home must be writable: %w", err)
		}
		if locked {
			break
		}
		// A server is starting or stopping, or another command is at work.
		if !sleep.For(ctx, 10*time.Millisecond) {
			return nil, nil, context.Cause(ctx)
		}
	}

	client, closeHome, err := openOffline(ctx, h, cfg, need)
	if err != nil {
		return elsewhere(ctx, errors.Join(err, lock.Close()))
	}
	return client, func() error { return errors.Join(closeHome(), lock.Close()) }, nil
}

func openOffline(ctx context.Context, h home, cfg *config.Config, need Need) (control.Client, func() error, error) {
	s, err := h.open(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	options := engineOptions{log: warningsOnly()}
	load := need.Load == Always || need.Load == IfSameFolder && isServedFolder(ctx, s, cfg.Dags)
	if known, _ := s.KnowsDAG(ctx, need.DagID); need.ReadOnly && known {
		load = false
	}
	if load && need.ReadOnly {
		_ = s.Close()
		return openView(ctx, cfg)
	}
	if load || need.Python {
		options.cache = h.path("cache")
	}
	e, err := startEngine(ctx, cfg, s, options)
	if err != nil {
		return nil, nil, err
	}
	if load {
		var others []string
		_, err = e.loadAll(ctx, func(ctx context.Context, update scheduler.Update) error {
			return e.scheduler.Sync(ctx, only(need.DagID, update, &others))
		}, cfg.Dags)
		e.control.OtherDAGs = others
	}
	if err != nil {
		return nil, nil, errors.Join(err, e.close())
	}
	return e.control.Call, e.close, nil
}

// warningsOnly is the log of an engine that works for one command, which says the rest itself.
func warningsOnly() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// only leaves one DAG in an update, and notes the ids of the others. With no id it leaves all.
func only(dagID string, update scheduler.Update, others *[]string) scheduler.Update {
	maps.DeleteFunc(update.DAGs, func(id string, _ *plan.Definition) bool {
		if dagID == "" || id == dagID {
			return false
		}
		*others = append(*others, id)
		return true
	})
	return update
}

// openView shows the home as it would be with the folder loaded.
func openView(ctx context.Context, cfg *config.Config) (control.Client, func() error, error) {
	view, err := OpenScratch(ctx, cfg, ScratchOptions{withDAGs: true})
	if err != nil {
		return nil, nil, err
	}
	if _, err := view.Load(ctx, cfg.Dags); err != nil {
		return nil, nil, errors.Join(err, view.Close())
	}
	return view.Client(), view.Close, nil
}

func isServedFolder(ctx context.Context, s *store.Store, folder string) bool {
	served, err := s.ServedFolder(ctx)
	_, missing := os.Stat(folder)
	return err == nil && missing == nil && (served == "" || served == folder)
}

// elsewhere returns the client of the server that has kept a command from opening the database, or else why it could not.
func elsewhere(ctx context.Context, openErr error) (control.Client, func() error, error) {
	held, ok := errors.AsType[store.HeldError](openErr)
	if !ok {
		return nil, nil, openErr
	}
	if held.Card == nil {
		return nil, nil, fmt.Errorf("%w\nRun this command there or, if that is a server, with its BARAM_FERNET_KEY", openErr)
	}
	leader, err := peer.Reach(held.Card)
	if err != nil {
		return nil, nil, err
	}
	conn, err := leader.DialCommands(ctx)
	for began := time.Now(); errors.Is(err, context.DeadlineExceeded) && time.Since(began) < leaderPatience && pause(ctx); {
		conn, err = leader.DialCommands(ctx) // it may still be starting
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nRun this command on that machine, or set peer_listen there", err)
	}
	_ = conn.Close()
	return control.Remote(leader.DialCommands), func() error { return nil }, nil
}
