package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/store"
)

// Refresh says whether a command that finds no server loads the DAG folder first.
type Refresh int

// The choices.
const (
	Never Refresh = iota
	// IfSameFolder keeps to what is stored if the last server had another folder than the configured one.
	IfSameFolder
	Always
)

// Connect reaches the home's server. If there is none it opens the home itself,
// and a server that starts meanwhile waits for done to be called.
func Connect(ctx context.Context, cfg *config.Config, refresh Refresh) (client control.Client, done func() error, err error) {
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
			return nil, nil, err
		}
		if locked {
			break
		}
		// A server is starting or stopping, or another command is at work.
		select {
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}

	e, err := openOffline(ctx, h, cfg, refresh)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return e.control.Call, func() error { return errors.Join(e.close(), lock.Close()) }, nil
}

func openOffline(ctx context.Context, h home, cfg *config.Config, refresh Refresh) (*engine, error) {
	s, err := h.open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	options := engineOptions{log: slog.Default()}
	load := refresh == Always || refresh == IfSameFolder && isServedFolder(ctx, s, cfg.Dags)
	if load {
		options.cache = h.path("cache")
	}
	e, err := startEngine(ctx, cfg, s, options)
	if err != nil || !load {
		return e, err
	}
	if _, err = e.loadAll(ctx, cfg.Dags); err == nil {
		err = e.rememberFolder(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func isServedFolder(ctx context.Context, s *store.Store, folder string) bool {
	served, err := s.ServedFolder(ctx)
	_, missing := os.Stat(folder)
	return err == nil && missing == nil && (served == "" || served == folder)
}
