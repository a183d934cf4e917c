package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/remote"
	"github.com/baram-project/baram/internal/worker"
)

// Duty is what one worker does, beside the settings that all share.
type Duty struct {
	Name, Version string
	Queues        []string
	Concurrency   int
}

// Work runs the tasks that a server offers until ctx ends. It opens no database, and uses the home only as a cache.
func Work(ctx, hurry context.Context, cfg *config.Config, duty Duty, log *slog.Logger) error {
	settings, h := cfg.Workers, home(cfg.Home)
	ticket, once := wire.ParseTicket(settings.Ticket)
	switch {
	case settings.Ticket != "" && !once:
		return errors.New(config.TicketVariable + " holds no ticket\nA server sets it in the pods that it makes; unset it elsewhere")
	case settings.NATS == "" && !once:
		return errors.New("a worker gets its tasks through NATS\nSet nats under [workers], or BARAM_WORKERS_NATS, as the server has it")
	case settings.Servers == nil:
		return errors.New("a worker needs a server to report to\nGive --server, or set servers under [workers]")
	}
	trust, err := trusting(settings)
	if once {
		duty.Name, duty.Queues, duty.Concurrency = ticket.Worker, nil, 1
	} else {
		err = errors.Join(err, settings.CheckKey())
	}
	if err = errors.Join(err, h.create()); err != nil {
		return err
	}
	warnOfPlainText(settings.Servers, log)

	logs := openLogs(ctx, cfg, nil, log)
	defer logs.Close()
	python, err := interp.Start(ctx, pythonOptions(cfg, engineOptions{cache: h.path("cache"), env: []string{"BARAM_HOME=" + cfg.Home}}))
	if err != nil {
		return err
	}
	defer python.Close()
	log.Info("working", "name", duty.Name, "queues", duty.Queues, "concurrency", duty.Concurrency, "dags", cfg.Dags)
	defer log.Info("stopped")
	w := remote.New(remote.Options{
		Settings: settings, Trust: trust, Name: duty.Name, Version: duty.Version, Queues: duty.Queues, Concurrency: duty.Concurrency,
		Dags: cfg.Dags, IgnoreSyntax: cfg.IgnoreSyntax, ShutdownGrace: cfg.ShutdownGrace, Log: log,
	}, worker.Options{
		Python: python, Logs: logs, Log: log, KillGrace: cfg.KillGrace, CallbackTimeout: cfg.CallbackTimeout, Actions: actions(cfg),
	})
	if once {
		return w.RunOnce(ctx, hurry, ticket)
	}
	defer sweepLeftovers(h.path("cache"))()
	return w.Serve(ctx, hurry)
}

func warnOfPlainText(servers []string, log *slog.Logger) {
	for _, server := range servers {
		if u, err := url.Parse(server); err == nil && u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
			log.Warn("the key and tasks' secrets will cross the network unencrypted; give the server tls_cert and tls_key under [access]", "server", server)
		}
	}
}
