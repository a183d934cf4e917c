package admin

import (
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/exchange"
	"github.com/baram-project/baram/internal/secret"
	"github.com/baram-project/baram/internal/web/kit"
)

var variables = shelf[secret.Variable]{
	noun: "variable", url: kit.VariablesURL, commands: control.VariableRecords,
	name:      func(v secret.Variable) string { return v.Key },
	named:     func(key string) secret.Variable { return secret.Variable{Key: key} },
	nameLabel: "Key", inputs: variableInputs, read: readVariable, fields: []string{"val", "description"},
	readFile: exchange.ReadVariables, formats: "JSON, YAML or env",
}

func showVariables(r *kit.Request) error {
	shown, paging, err := variables.page(r, func(v secret.Variable) []string { return []string{v.Key, v.Value, v.Description} })
	if err != nil {
		return err
	}
	return render(r, "Variables", variablesPage(shown, paging))
}

func readVariable(r *kit.Request, v *secret.Variable) error {
	readLines(r, "value", &v.Value)
	readLines(r, "description", &v.Description)
	return nil
}
