package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/fleet"
	"github.com/baram-project/baram/internal/fleet/bus"
	"github.com/baram-project/baram/internal/fleet/pods"
	"github.com/baram-project/baram/internal/tasklog"
)

// newFleet is for a leader. With no NATS it offers nothing, and still sees out the attempts that workers had before.
func (e *engine) newFleet(logs *tasklog.Logs, log *slog.Logger) *fleet.Fleet {
	base, _ := url.Parse(e.config.BaseURL) // it has been checked
	return fleet.New(fleet.Options{
		Settings: e.config.Workers, Dags: e.config.Dags, Prefix: base.Path, Scheduler: e.scheduler, Tasks: e.tasks,
		Logs: logs, Handover: &e.python.Handover, EndJobs: e.worker.EndJobs, Log: log,
	})
}

// runFleet comes before the planner offers anything.
func (e *engine) runFleet(ctx context.Context, name string) (stop func(), err error) {
	var launcher *pods.Launcher
	if e.config.Pods.Queues != nil {
		if launcher, err = pods.Open(e.config.Pods); err != nil {
			return nil, err
		}
		e.fleet.Launcher = launcher
	}
	closeBus, stopPods := func() {}, func() {}
	if settings := e.config.Workers; settings.NATS != "" {
		trust, err := trusting(settings)
		if err != nil {
			return nil, err
		}
		offers, err := bus.Connect(settings, name, trust, e.fleet.Changed)
		if err != nil {
			return nil, err
		}
		e.fleet.Bus, closeBus = offers, offers.Close
	}
	if err := e.fleet.Resume(ctx); err != nil {
		closeBus()
		return nil, err
	}
	if launcher != nil {
		stopPods = launcher.Start(e.fleet, e.fleet.Log)
	}
	stopRunning := background(e.fleet.Run)
	return func() {
		stopPods()
		stopRunning()
		closeBus()
	}, nil
}

// checkWorkers refuses at the start what would otherwise fail only once this server leads.
func checkWorkers(settings config.Workers) error {
	if settings.NATS == "" {
		return nil
	}
	if _, err := trusting(settings); err != nil {
		return err
	}
	return settings.CheckKey()
}

func checkPods(cfg *config.Config) error {
	if cfg.Pods.Queues == nil {
		return nil
	}
	_, err := pods.Open(cfg.Pods)
	if cfg.Workers.NATS == "" { // or else the key has been checked
		err = errors.Join(err, cfg.Workers.CheckKey())
	}
	return err
}

// trusting is nil where the system's certificates are enough.
func trusting(settings config.Workers) (*tls.Config, error) {
	if settings.CA == "" {
		return nil, nil
	}
	text, err := os.ReadFile(settings.CA)
	if err != nil {
		return nil, fmt.Errorf("read ca under [workers]: %w", err)
	}
	trusted, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !trusted.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s, which is ca under [workers], holds no certificate in PEM", settings.CA)
	}
	return &tls.Config{RootCAs: trusted}, nil
}
