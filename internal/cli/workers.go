package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/remote"
	"github.com/baram-project/baram/internal/server"
)

func (a *app) workerCommand() *cobra.Command {
	duty := server.Duty{Version: version()}
	var servers []string
	cmd := &cobra.Command{
		Use: "worker", Args: takes, Short: "Run a server's tasks on this machine",
		Long: `Run the tasks of some queues, which a server offers through NATS.

It needs the DAG folder, BARAM_WORKER_KEY, and nats under [workers]. It needs no database.
SIGTERM or Ctrl-C lets running tasks finish for shutdown_grace, then stops them.
Those start over on another worker, and use up no retry.
In a pod that a server has made for one task, it runs that task and exits.`,
		Example: "  baram worker --dags dags/ --server https://baram.example.com\n  baram worker --queues gpu,default --concurrency 4",
		RunE: a.work(func(ctx context.Context, _ []string) error {
			if duty.Concurrency < 1 {
				return usagef("--concurrency is %d; give 1 or more", duty.Concurrency)
			}
			a.flags.Servers = strings.Join(servers, ",")
			cfg, err := a.settings(a.flags)
			if err != nil {
				return err
			}
			for i, queue := range duty.Queues {
				duty.Queues[i] = strings.TrimSpace(queue)
			}
			if duty.Queues = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(duty.Queues))), isEmpty); len(duty.Queues) == 0 {
				duty.Queues = []string{cmp.Or(cfg.Airflow["operators"]["default_queue"], dag.DefaultQueue)}
			}
			host, _ := os.Hostname()
			duty.Name = cmp.Or(duty.Name, host, "worker")
			defer logAsServer()()
			err = server.Work(ctx, a.hurry, cfg, duty, slog.Default())
			if errors.As(err, new(remote.LagError)) {
				note("baram: %s", err)
				return statusError(wire.LagStatus)
			}
			return err
		}),
	}
	a.dagsFlag(cmd, "this machine's copy of the DAG `folder` (default $AIRFLOW_HOME/dags, or dags in the home)")
	flags := cmd.Flags()
	flags.StringSliceVarP(&duty.Queues, "queues", "q", nil, "the `names` of the queues to serve, with commas (default default)")
	flags.IntVarP(&duty.Concurrency, "concurrency", "c", 16, "the most `tasks` at once")
	flags.StringSliceVar(&servers, "server", nil, "the `URL` of each server, or of a balancer before them")
	flags.StringVar(&duty.Name, "name", "", "the `name` to be listed under (default the machine's)")
	return cmd
}

func isEmpty(text string) bool { return text == "" }

func (a *app) workersCommand() *cobra.Command {
	cmd := group("workers", "Look at the workers on other machines", &cobra.Command{
		Use: "list", Args: takes, Short: "List the workers that report to the server", Example: "  baram workers list",
		RunE: a.onHome(func(s session, _ []string) error {
			workers, err := call(s, control.ListWorkers, control.Nothing{})
			if err != nil {
				return err
			}
			return list(a, workers, "name", "state", "queues", "running", "concurrency", "version", "note")
		}),
	})
	cmd.Example = "  baram workers list"
	return cmd
}
