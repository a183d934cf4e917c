package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/exchange"
	"github.com/baram-project/baram/internal/secret"
)

func (a *app) variablesCommand() *cobra.Command {
	cmd := group("variables", "Manage Variables",
		a.listVariables(), a.getVariable(), a.setVariable(), deleteSecret(a, control.Variables, "variable", "KEY"),
		a.importVariables(), a.exportVariables())
	cmd.Example = "  baram variables set region eu\n  baram variables import variables.json"
	return cmd
}

func (a *app) listVariables() *cobra.Command {
	return &cobra.Command{
		Use: "list", Args: takes, Short: "List the keys of the stored Variables", Example: "  baram variables list",
		RunE: a.onHome(func(s session, _ []string) error {
			keys, err := call(s, control.Variables.Names, control.Nothing{})
			if err != nil {
				return err
			}
			rows := make([]map[string]string, len(keys))
			for i, key := range keys {
				rows[i] = map[string]string{"key": key}
			}
			return list(a, rows, "key")
		}),
	}
}

func (a *app) getVariable() *cobra.Command {
	var fallback string
	var isJSON bool
	cmd := &cobra.Command{
		Use: "get KEY", Args: takes, Short: "Print a Variable's value", ValidArgsFunction: completeSecret(a, control.Variables),
		Example: "  baram variables get region\n  baram variables get region --default eu",
	}
	find := func(s session, key string) (secret.Variable, error) {
		if value, set := os.LookupEnv("AIRFLOW_VAR_" + strings.ToUpper(key)); set {
			return secret.Variable{Key: key, Value: value}, nil
		}
		if cmd.Flags().Changed("default") {
			if keys, err := call(s, control.Variables.Names, control.Nothing{}); err != nil || !slices.Contains(keys, key) {
				return secret.Variable{Key: key, Value: fallback}, err
			}
		}
		return call(s, control.Variables.Get, key)
	}
	cmd.RunE = a.onHome(func(s session, args []string) error {
		variable, err := find(s, args[0])
		if err != nil {
			return err
		}
		if isJSON && !json.Valid([]byte(variable.Value)) {
			return fmt.Errorf("variable %q is not JSON; leave out --json", variable.Key)
		}
		var text string
		if isJSON && json.Unmarshal([]byte(variable.Value), &text) == nil && variable.Value != "null" {
			variable.Value = text
		}
		if a.structured() {
			return a.encode(variable)
		}
		_, err = fmt.Println(variable.Value) // exactly as stored, for scripts
		return err
	})
	cmd.Flags().StringVarP(&fallback, "default", "d", "", "the `value` to print if there is no such Variable")
	cmd.Flags().BoolVarP(&isJSON, "json", "j", false, "read the value as JSON")
	return cmd
}

func (a *app) setVariable() *cobra.Command {
	var variable secret.Variable
	var asJSON bool
	cmd := &cobra.Command{
		Use: "set KEY VALUE", Args: takes, Short: "Create or replace a Variable", ValidArgsFunction: completeSecret(a, control.Variables),
		Example: `  baram variables set region eu` + "\n" + `  baram variables set limits '{"rows": 500}'` + "\n  baram variables set -- offset -3",
		RunE: a.onHome(func(s session, args []string) error {
			if variable.Key, variable.Value = args[0], args[1]; asJSON {
				quoted, _ := json.Marshal(variable.Value)
				variable.Value = string(quoted)
			}
			written, err := call(s, control.Variables.Put,
				control.Put[secret.Variable]{Records: []secret.Variable{variable}, OnExisting: control.Overwrite})
			if err != nil {
				return err
			}
			return a.say(written, "Set variable %s", variable.Key)
		}),
	}
	cmd.Flags().StringVar(&variable.Description, "description", "", "what the Variable is for")
	cmd.Flags().BoolVarP(&asJSON, "json", "j", false, "store VALUE as a JSON string, as Airflow does; JSON text needs no flag")
	return cmd
}

func (a *app) importVariables() *cobra.Command {
	existing := choice{"overwrite", []string{"overwrite", "fail", "skip"}}
	cmd := &cobra.Command{
		Use: "import FILE", Args: takes, Short: "Import Variables from a JSON, YAML or env file",
		Example: "  airflow variables export variables.json\n  baram variables import variables.json",
		RunE: a.work(func(ctx context.Context, args []string) error {
			return importSecrets(ctx, a, control.Variables, "variable", args[0], exchange.ReadVariables, control.OnExisting(existing.value))
		}),
	}
	existing.register(cmd, cmd.Flags(), "action-on-existing-key", "a", "the `action` for a key that exists")
	return cmd
}

func (a *app) exportVariables() *cobra.Command {
	return &cobra.Command{
		Use: "export FILE", Args: takes, Short: "Export the stored Variables as JSON, unencrypted",
		Example: "  baram variables export variables.json\n  baram variables export -",
		RunE: a.onHome(func(s session, args []string) error {
			variables, err := call(s, control.Variables.All, control.Nothing{})
			if err != nil {
				return err
			}
			return a.export(args[0], len(variables), "variable", func(w io.Writer) error { return exchange.WriteVariables(w, variables) })
		}),
	}
}
