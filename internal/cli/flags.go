package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baram-project/baram/internal/suggest"
)

// takes accepts exactly the arguments that the command's Use names: [OPTIONAL] and MANY... too.
func takes(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
		return fmt.Errorf("%s needs %s", cmd.CommandPath(), strings.Join(names[len(args):], " "))
	}
	if len(args) > len(names) && !strings.HasSuffix(cmd.Use, "...") {
		return fmt.Errorf("%s does not take the argument %q", cmd.CommandPath(), args[len(names)])
	}
	return nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) register(cmd *cobra.Command, flags *pflag.FlagSet, name, short, usage string) {
	flags.VarP(c, name, short, usage+": "+strings.Join(c.allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "word" }

func (c *choice) Set(word string) error {
	if c.value = strings.ToLower(word); !slices.Contains(c.allowed, c.value) {
		return fmt.Errorf("it is not one of %s%s", strings.Join(c.allowed, ", "), suggest.Hint(word, c.allowed))
	}
	return nil
}

// date is a flag that takes a time. One with no zone is in UTC.
type date struct{ *time.Time }

func (d date) Type() string { return "date" }

func (d date) String() string {
	if d.Time == nil || d.IsZero() {
		return ""
	}
	return d.Format(time.RFC3339)
}

func (d date) Set(text string) error {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, day := range []string{"2006-1-2", "2006/1/2", "20060102"} {
		for _, clock := range []string{"", "T15:04:05", "T15:04", "T150405"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
				if at, err := time.Parse(day+clock+zone, text); err == nil && (clock != "" || zone == "") && at.Year() > 1 {
					*d.Time = at.UTC()
					return nil
				}
			}
		}
	}
	return errors.New("write a real date with the year first, such as 2024-05-01 or 2024-05-01T09:30:00+09:00")
}

// conf is a flag that takes a JSON object.
type conf struct{ *json.RawMessage }

func (c conf) Type() string   { return "json" }
func (c conf) String() string { return "" }

func (c conf) Set(text string) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &object); err != nil || object == nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf(`%w; write a JSON object, such as '{"region": "eu"}'`, syntax)
		}
		return errors.New(`write a JSON object, such as '{"region": "eu"}'`)
	}
	*c.RawMessage = json.RawMessage(text)
	return nil
}
