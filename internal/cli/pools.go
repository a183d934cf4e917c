package cli

import (
	"context"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/exchange"
	"github.com/baram-project/baram/internal/server"
)

func (a *app) poolsCommand() *cobra.Command {
	cmd := group("pools", "Manage pools", a.listPools(), a.getPool(), a.setPool(), a.deletePool(), a.importPools(), a.exportPools())
	cmd.Example = "  baram pools set warehouse 4 'Queries at once'\n  baram pools list"
	return cmd
}

func (a *app) showPools(pools ...dag.Pool) error {
	return list(a, pools, "pool", "slots", "description", "include_deferred")
}

func (a *app) completePool() cobra.CompletionFunc {
	return a.completeFrom(func(s session) (names []string, err error) {
		pools, err := call(s, control.ListPools, control.Nothing{})
		for _, pool := range pools {
			names = append(names, pool.Name)
		}
		return names, err
	})
}

func (a *app) listPools() *cobra.Command {
	return &cobra.Command{
		Use: "list", Args: takes, Short: "List the pools", Example: "  baram pools list",
		RunE: a.onHome(func(s session, _ []string) error {
			pools, err := call(s, control.ListPools, control.Nothing{})
			if err != nil {
				return err
			}
			return a.showPools(pools...)
		}),
	}
}

func (a *app) getPool() *cobra.Command {
	return &cobra.Command{
		Use: "get NAME", Args: takes, Short: "Print a pool", Example: "  baram pools get warehouse", ValidArgsFunction: a.completePool(),
		RunE: a.onHome(func(s session, args []string) error {
			pool, err := call(s, control.GetPool, args[0])
			if err != nil {
				return err
			}
			return a.showPools(pool)
		}),
	}
}

func (a *app) setPool() *cobra.Command {
	var pool dag.Pool
	cmd := &cobra.Command{
		Use: "set NAME SLOTS [DESCRIPTION]", Args: takes, Short: "Create or resize a pool", ValidArgsFunction: a.completePool(),
		Example: "  baram pools set warehouse 4 'Queries at once'\n  baram pools set -- warehouse -1    # no limit",
		RunE: a.onHome(func(s session, args []string) (err error) {
			pool.Name = args[0]
			if pool.Slots, err = strconv.Atoi(args[1]); err != nil || pool.Slots < dag.UnlimitedSlots {
				return usagef("SLOTS is %q; give a whole number, or -1 for no limit", args[1])
			}
			if len(args) > 2 {
				pool.Description = args[2]
			} else if existing, err := call(s, control.GetPool, pool.Name); err == nil {
				pool.Description = existing.Description
			}
			if _, err := call(s, control.SetPools, []dag.Pool{pool}); err != nil {
				return err
			}
			return a.showPools(pool)
		}),
	}
	cmd.Flags().BoolVar(&pool.IncludeDeferred, "include-deferred", false, "count deferred tasks against the pool")
	return cmd
}

func (a *app) deletePool() *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME", Args: takes, Short: "Delete a pool; its tasks wait until it exists again",
		Example: "  baram pools delete warehouse", ValidArgsFunction: a.completePool(),
		RunE: a.onHome(func(s session, args []string) error {
			pool, err := call(s, control.DeletePool, args[0])
			if err != nil {
				return err
			}
			return a.say([]dag.Pool{pool}, "Deleted pool %s", pool.Name)
		}),
	}
}

func (a *app) importPools() *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Args: takes, Short: "Import pools from a JSON file",
		Example: "  airflow pools export pools.json\n  baram pools import pools.json",
		RunE: a.work(func(ctx context.Context, args []string) error {
			pools, err := readFile(args[0], exchange.ReadPools)
			if err != nil {
				return err
			}
			return a.connect(ctx, server.Need{}, func(s session) error {
				if _, err := call(s, control.SetPools, pools); err != nil {
					return err
				}
				return a.say(append([]dag.Pool{}, pools...), "Imported %s", count(len(pools), "pool"))
			})
		}),
	}
}

func (a *app) exportPools() *cobra.Command {
	return &cobra.Command{
		Use: "export FILE", Args: takes, Short: "Export the pools as JSON", Example: "  baram pools export pools.json",
		RunE: a.onHome(func(s session, args []string) error {
			pools, err := call(s, control.ListPools, control.Nothing{})
			if err != nil {
				return err
			}
			return a.export(args[0], len(pools), "pool", func(w io.Writer) error { return exchange.WritePools(w, pools) })
		}),
	}
}
