package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/server"
)

// statusError ends baram with another program's exit status.
type statusError int

func (statusError) Error() string { return "the program failed" }

func (a *app) pythonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "python [ARGS]...", Short: "Start Python with baram's airflow package, as for a test suite",
		Long: `Start the configured Python with baram's airflow package and the DAG folder on its path.

DagBag and dag.test() work there, on throwaway state that starts with the home's Variables,
connections and pools. baram's own flags come first; the rest are Python's, and so is the exit status.`,
		Example:            "  baram python -m pytest tests/\n  baram python --dags dags/ dags/sales.py",
		DisableFlagParsing: true,
	}
	cmd.RunE = a.work(func(ctx context.Context, args []string) error {
		flags := cmd.Flags()
		flags.AddFlagSet(cmd.InheritedFlags())
		ours := leadingFlags(flags, args)
		if err := flags.Parse(args[:ours]); err != nil {
			return usageError{err}
		}
		if flags.Changed("help") {
			return cmd.Help()
		}
		// A test suite is run from its project's root, with nothing configured.
		if configured, err := config.Load(a.flags); err == nil && configured.Dags == filepath.Join(configured.Home, "dags") {
			if info, err := os.Stat("dags"); err == nil && info.IsDir() {
				a.flags.Dags = cmp.Or(a.flags.Dags, "dags")
			}
		}
		cfg, err := a.settings(a.flags)
		if err != nil {
			return err
		}
		return server.Python(ctx, cfg, args[ours:], runInForeground)
	})
	a.dagsFlag(cmd, "the DAG `folder` (default the configured one, or else ./dags)")
	return cmd
}

// leadingFlags counts the first arguments that are baram's own long flags, with their values.
func leadingFlags(flags *pflag.FlagSet, args []string) (n int) {
	for n < len(args) && strings.HasPrefix(args[n], "--") {
		name, _, hasValue := strings.Cut(args[n][2:], "=")
		flag := flags.Lookup(name)
		if flag == nil {
			break
		}
		if n++; !hasValue && flag.NoOptDefVal == "" {
			n++
		}
	}
	return min(n, len(args))
}

func runInForeground(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			if received == syscall.SIGTERM { // a terminal sends Ctrl-C to both of us
				_ = cmd.Process.Signal(received)
			}
		}
	}()
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return statusError(exit.ExitCode())
	}
	return err
}
