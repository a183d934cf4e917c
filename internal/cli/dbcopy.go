package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/server"
	"github.com/baram-project/baram/internal/store"
)

func (a *app) dbCopy() *cobra.Command {
	return &cobra.Command{
		Use: "copy [URL]", Args: takes, Short: "Copy the home's SQLite database into PostgreSQL, and verify the copy",
		Long: `Copy the home's SQLite database into an empty PostgreSQL one: that of URL, or else of the database setting.

Stop the server first. Every row is read back and compared, and the copy is kept whole or not at all.
The SQLite file stays where it is.`,
		Example: "  baram db copy    # once baram.toml has database = \"postgres://...\"\n  baram db copy postgres://baram@db.example.com/baram",
		RunE: a.work(func(ctx context.Context, args []string) error {
			flags := a.flags
			if len(args) > 0 {
				flags.Database = args[0]
			}
			cfg, err := a.settings(flags)
			if err != nil {
				return err
			}
			if cfg.Database == "" {
				return usagef(`there is no database to copy into; give its URL, or set database = "postgres://..." in baram.toml`)
			}
			copied, err := server.Copy(ctx, cfg, func(t store.CopiedTable) {
				if t.Rows > 0 {
					note("%s: %s", t.Table, count(t.Rows, "row"))
				}
			})
			if err != nil {
				return err
			}
			if flags.Database != "" {
				note(`note: to use the copy, set database = "postgres://..." in baram.toml`)
			}
			note("note: a server with another home needs this one's Fernet key, in BARAM_FERNET_KEY")
			return a.say(copied, "Copied %s from %s to %s, and verified them", count(copied.Rows, "row"), copied.From, copied.To)
		}),
	}
}
