package cli

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Args: takes, Short: "Schedule and run a folder of DAGs",
		Long: `Schedule and run a folder of DAGs, keeping state and logs in the home.

A new DAG starts paused, unless it or a setting says otherwise.
SIGTERM or Ctrl-C lets running tasks finish for shutdown_grace, then stops them.
Those run again at the next start, and use up no retry.`,
		Example: "  baram serve --dags dags/\n  baram serve --dags /srv/dags --listen 0.0.0.0:8080 --python ~/airflow-env/bin/python",
		RunE: a.work(func(ctx context.Context, _ []string) error {
			cfg, err := a.settings(a.flags)
			if err != nil {
				return err
			}
			defer logAsServer()()
			return server.Serve(ctx, a.hurry, cfg, slog.Default())
		}),
	}
	a.dagsFlag(cmd, "the DAG `folder` (default $AIRFLOW_HOME/dags, or dags in the home)")
	cmd.Flags().StringVar(&a.flags.Listen, "listen", "", "the `address` to answer on (default 127.0.0.1:8080)")
	return cmd
}

func logAsServer() (flush func()) {
	// A log reader that goes away must not take the server with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stderr := newServerLog(os.Stderr)
	log.SetOutput(stderr)
	return stderr.close
}

func (a *app) dagsFlag(cmd *cobra.Command, usage string) {
	cmd.PersistentFlags().StringVar(&a.flags.Dags, "dags", "", usage)
	_ = cmd.MarkPersistentFlagDirname("dags")
}

func (a *app) drainCommand() *cobra.Command {
	var request control.DrainRequest
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "drain", Args: takes, Short: "Start nothing new, and wait for running tasks to end",
		Long: `Make the server start nothing new, and return once its running tasks have ended.

It stays drained until it is restarted or the drain is cancelled. Triggers are still accepted.`,
		Example: "  baram drain && systemctl restart baram\n  baram drain --timeout 10m\n  baram drain --cancel",
		RunE: a.onHome(func(s session, _ []string) error {
			if timeout > 0 {
				var cancel context.CancelFunc
				s.Context, cancel = context.WithTimeoutCause(s, timeout, fmt.Errorf("tasks are still running after %s", timeout))
				defer cancel()
			}
			drained, err := call(s, control.Drain, request)
			switch {
			case err != nil && s.Err() != nil:
				return fmt.Errorf("%w\nThe server goes on draining. To undo that: baram drain --cancel", err)
			case err != nil:
				return err
			case !drained.Serving:
				return a.say(drained, "No server is running")
			case drained.Standby:
				return a.say(drained, "This server is a standby, and runs no tasks")
			case request.Cancel:
				return a.say(drained, "The server is starting tasks again")
			case !drained.Draining:
				return errors.New("the drain was cancelled before the running tasks ended")
			}
			return a.say(drained, "Drained: no task is running. To go on without a restart: baram drain --cancel")
		}),
	}
	cmd.Flags().BoolVar(&request.Cancel, "cancel", false, "let a drained server start tasks again")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up waiting after this long, with status 1")
	return cmd
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Args: takes, Short: "Print the version", Example: "  baram version",
		RunE: a.work(func(context.Context, []string) error {
			return a.say(map[string]string{"version": version(), "go": runtime.Version()}, "baram %s", version())
		}),
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
