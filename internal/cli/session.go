package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/server"
)

func (a *app) settings(flags config.Flags) (*config.Config, error) {
	cfg, err := config.Load(flags)
	if err != nil {
		return nil, usageError{err}
	}
	for _, warning := range cfg.Warnings {
		note("warning: %s", warning)
	}
	if !namesHome(flags) {
		noteUnreadSettings(cfg.Home)
	}
	return cfg, nil
}

func namesHome(flags config.Flags) bool { return flags.Home != "" || os.Getenv("BARAM_HOME") != "" }

// session is a command's way to the home.
type session struct {
	context.Context
	client control.Client
}

func call[In, Out any](s session, command control.Command[In, Out], in In) (Out, error) {
	return command.Call(s, s.client, in)
}

// onHome is the work of a command that goes to the server, or to the home if there is none.
func (a *app) onHome(run func(s session, args []string) error) func(*cobra.Command, []string) error {
	return a.work(func(ctx context.Context, args []string) error {
		return a.connect(ctx, server.Need{}, func(s session) error { return run(s, args) })
	})
}

// onDAGs is [app.onHome] for a command that needs DAGs. about, if given, names the one.
func (a *app) onDAGs(need server.Need, about func(args []string) string, run func(session) error) func(*cobra.Command, []string) error {
	return a.work(func(ctx context.Context, args []string) error {
		dagID := ""
		if about != nil {
			dagID = about(args)
		}
		return a.connectFor(ctx, dagID, need, run)
	})
}

func (a *app) connect(ctx context.Context, need server.Need, run func(session) error) error {
	cfg, err := a.settings(a.flags)
	if err != nil {
		return err
	}
	err = connectTo(ctx, cfg, need, run)
	// In a new terminal BARAM_HOME is easily forgotten, and then neither the DAG nor its server is found.
	if unknown, ok := errors.AsType[*plan.UnknownDAGError](err); ok && unknown.Hint == "" && !namesHome(a.flags) {
		return fmt.Errorf("%w\nThe home is %s. If yours is another, name it with BARAM_HOME or --home", err, cfg.Home)
	}
	return err
}

func connectTo(ctx context.Context, cfg *config.Config, need server.Need, run func(session) error) error {
	client, done, err := server.Connect(ctx, cfg, need)
	if err != nil {
		return err
	}
	return errors.Join(run(session{ctx, client}), done())
}

// completeFrom completes a first argument with names from the home.
func (a *app) completeFrom(names func(session) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (found []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			_ = a.connect(cmd.Context(), server.Need{}, func(s session) (err error) {
				found, err = names(s)
				return err
			})
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// What a command does with the DAG that it is about.
var (
	toLook   = server.Need{ReadOnly: true}
	toChange = server.Need{}
)

// onDAG is the work of a command whose first argument is a DAG.
func (a *app) onDAG(need server.Need, run func(s session, args []string) error) func(*cobra.Command, []string) error {
	return a.work(func(ctx context.Context, args []string) error {
		return a.connectFor(ctx, args[0], need, func(s session) error { return run(s, args) })
	})
}

func (a *app) connectFor(ctx context.Context, dagID string, need server.Need, run func(session) error) error {
	return a.connect(ctx, a.withFolder(dagID, need), run)
}

// withFolder has the DAG folder loaded if there is no server, for one DAG or with no id for all.
func (a *app) withFolder(dagID string, need server.Need) server.Need {
	if need.DagID, need.Load = dagID, server.IfSameFolder; a.flags.Dags != "" {
		need.Load = server.Always
	}
	return need
}

// asSystemUser has the audit log name whoever is at the command line.
func asSystemUser(ctx context.Context) context.Context {
	name := os.Getenv("SUDO_USER")
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	return access.AsOwner(ctx, cmp.Or(name, fmt.Sprint("uid ", os.Getuid())))
}
