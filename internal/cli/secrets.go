package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/server"
)

// What the commands for Variables and for connections have in common.

func completeSecret[T any](a *app, vault control.Vault[T]) cobra.CompletionFunc {
	return a.completeFrom(func(s session) ([]string, error) { return call(s, vault.Names, control.Nothing{}) })
}

func deleteSecret[T any](a *app, vault control.Vault[T], noun, argument string) *cobra.Command {
	return &cobra.Command{
		Use: "delete " + argument, Args: takes, Short: "Delete a " + noun, ValidArgsFunction: completeSecret(a, vault),
		Example: fmt.Sprintf("  baram %ss delete old_%[1]s", noun),
		RunE: a.onHome(func(s session, args []string) error {
			if _, err := call(s, vault.Delete, args[0]); err != nil {
				return err
			}
			return a.say(map[string]string{"deleted": args[0]}, "Deleted %s %s", noun, args[0])
		}),
	}
}

// importSecrets reads the whole file before it takes the home, since the file may be another command's output.
func importSecrets[T any](ctx context.Context, a *app, vault control.Vault[T], noun, file string,
	read func(string, io.Reader) ([]T, error), existing control.OnExisting,
) error {
	records, err := readFile(file, read)
	if err != nil {
		return err
	}
	return a.connect(ctx, server.Need{}, func(s session) error {
		written, err := call(s, vault.Put, control.Put[T]{Records: records, OnExisting: existing})
		if err != nil {
			return err
		}
		if len(written.Skipped) > 0 {
			note("Left as they were, since they exist: %s", strings.Join(written.Skipped, ", "))
		}
		return a.say(written, "Imported %s", count(len(written.Written), noun))
	})
}
