package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel"

	"github.com/baram-project/baram/internal/archive"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/retention"
	"github.com/baram-project/baram/internal/secret"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/tasklog"
	"github.com/baram-project/baram/internal/tasklog/otlp"
)

// openLogs returns the home's logs, with the outlets that are asked for. Close them after the engine.
func openLogs(ctx context.Context, cfg *config.Config, keeper tasklog.Keeper, log *slog.Logger) *tasklog.Logs {
	outlets := map[string]tasklog.Outlet{}
	if cfg.Logs.Stdout {
		outlets["stdout"] = tasklog.JSONLines(os.Stdout)
	}
	if otlp.Wanted() {
		// The exporters report a variable that they cannot read, and what a collector rejects, to this handler.
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("OpenTelemetry", "error", err) }))
		// The variables may be meant for the tasks' own telemetry, so they stop no server.
		if outlet, err := otlp.Open(ctx); err != nil {
			log.Warn("task logs are not sent over OTLP", "error", err)
		} else {
			outlets["OTLP"] = outlet
			log.Info("sending task logs over OTLP")
		}
	}
	return tasklog.New(tasklog.Options{
		Folder: home(cfg.Home).path("logs"), Keeper: keeper, MaxAttemptSize: cfg.Logs.MaxAttemptSize, Outlets: outlets, Log: log,
	})
}

// ReadLogs returns the home's logs for reading, with or without a server.
func ReadLogs(cfg *config.Config) *tasklog.Logs {
	return tasklog.New(tasklog.Options{Folder: home(cfg.Home).path("logs"), Keeper: newKeeper(cfg, nil, slog.Default())})
}

// logsCommand finds a try's log wherever it is by then, which a path would not.
func logsCommand(in dag.Instance) string {
	fix := explain.Fix{Command: "baram tasks logs"}.With(in.DagID, in.RunID, in.TaskID)
	if in.Try > 0 { // one that was marked may have had none
		fix = fix.With("--try", strconv.Itoa(in.Try))
	}
	if in.MapIndex != dag.Unmapped {
		fix = fix.With("--map-index", strconv.Itoa(in.MapIndex))
	}
	return fix.Command
}

// newKeeper returns the keeper of the home's logs. It only reads until [keepHouse] runs it.
// s is nil in a process that does not have the database open.
func newKeeper(cfg *config.Config, s *store.Store, log *slog.Logger) *retention.Keeper {
	options := retention.Options{
		Folder: home(cfg.Home).path("logs"), Home: cfg.Home,
		MaxAge: cfg.Logs.MaxAge, MaxSize: cfg.Logs.MaxSize, Reserve: cfg.Logs.Reserve,
		KeepLocal: cfg.Logs.KeepLocal, Raise: func(dag.Notice) {}, Log: log,
	}
	if cfg.Logs.Archive != nil {
		options.Archive = archive.New(cfg.Logs.Archive, func(ctx context.Context) (*secret.Connection, error) {
			return archiveConnection(ctx, cfg, s)
		})
	}
	return retention.New(options)
}

// archiveConnection looks where a task would, but for a secrets backend, which is users' code.
func archiveConnection(ctx context.Context, cfg *config.Config, s *store.Store) (*secret.Connection, error) {
	id := cfg.Logs.ArchiveConnID
	if id == "" {
		return nil, nil
	}
	if conn, err := secret.ConnectionInEnvironment(id); conn != nil {
		return conn, err
	}
	conn, err := storedConnection(ctx, cfg, s, id)
	if conn == nil && err == nil && id != config.DefaultConnections[cfg.Logs.Archive.Scheme] {
		err = fmt.Errorf("there is no connection %q for the archive. Add it with: baram connections add %s --conn-uri URI", id, id)
	}
	return conn, err
}

func storedConnection(ctx context.Context, cfg *config.Config, s *store.Store, id string) (*secret.Connection, error) {
	if s != nil {
		return store.Connections.Get(ctx, s.Reader, id)
	}
	client, done, err := Connect(ctx, cfg, Need{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = done() }()
	if ids, err := control.Connections.Names.Call(ctx, client, control.Nothing{}); !slices.Contains(ids, id) {
		return nil, err
	}
	conn, err := control.Connections.Get.Call(ctx, client, id)
	return &conn, err
}
