package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/suggest"
)

// kind is what a key of baram.toml accepts.
type kind struct {
	types   []string // as [toml.MetaData.Type] names them
	allowed string
}

var (
	textKind     = kind{[]string{"String"}, "text in quotes"}
	durationKind = kind{[]string{"String", "Integer"}, aDuration} // the integer is for 0
)

var tomlKeys = map[string]kind{
	"python":           textKind,
	"airflow_version":  {[]string{"String", "Integer"}, `2, 3 or "auto"`},
	"airflow_config":   textKind,
	"dags":             textKind,
	"plugins_folder":   textKind,
	"listen":           textKind,
	"base_url":         textKind,
	"parallelism":      {[]string{"Integer"}, "a whole number without quotes"},
	"import_timeout":   durationKind,
	"reload_interval":  durationKind,
	"reload_budget":    {[]string{"Float", "Integer"}, "a number without quotes"},
	"shutdown_grace":   durationKind,
	"kill_grace":       durationKind,
	"callback_timeout": durationKind,
}

// unsupported holds the reserved keys, each with what happens in its place.
var unsupported = map[string]string{
	"database": "state is kept in SQLite, in the home",
	"alerts":   "no alerts are sent",
	"logs":     "task logs stay in the home and are never deleted",
	"history":  "every run is kept",
}

// elsewhere holds the settings that people may expect to be keys.
var elsewhere = map[string]string{
	"home":        "; use --home or BARAM_HOME",
	"fernet_key":  "; use BARAM_FERNET_KEY",
	"dags_folder": `; did you mean "dags"?`,
	"core":        "; Airflow's settings go in airflow.cfg",
	"scheduler":   "; Airflow's settings go in airflow.cfg",
}

func (l *loader) readTOML(path string) {
	text, err := readText(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			l.fail(err)
		}
		return
	}
	var document map[string]toml.Primitive
	meta, err := toml.Decode(text, &document)
	if err != nil {
		syntax, _ := errors.AsType[toml.ParseError](err)
		l.fail(dag.Problemf(dag.Source{File: path, Line: syntax.Position.Line},
			"not valid TOML: %s", cmp.Or(syntax.Message, err.Error())))
		return
	}

	l.toml = map[string]setting{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		value, line := locate(&meta, document[key])
		at := dag.Source{File: path, Line: line}
		kind, known := tomlKeys[key]
		switch {
		case unsupported[key] != "":
			l.fail(dag.Problemf(at, "%s is not supported by this version of baram: %s; remove it", key, unsupported[key]))
		case !known:
			keys := slices.Sorted(maps.Keys(tomlKeys))
			l.fail(dag.Problemf(at, "unknown key %q%s", key,
				cmp.Or(elsewhere[key], suggest.Hint(key, keys), "; the keys are "+strings.Join(keys, ", "))))
		case !slices.Contains(kind.types, meta.Type(key)):
			l.fail(dag.Problemf(at, "%s must be %s", key, kind.allowed))
		case value != "":
			l.toml[key] = setting{text: value, origin: at.String() + ": " + key, file: path, base: filepath.Dir(path)}
		}
	}
}

// locate returns a value as text, and its line. The decoder tells a line only
// in an error, so the probe gives it one.
func locate(meta *toml.MetaData, value toml.Primitive) (text string, line int) {
	var p probe
	refusal, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, &p))
	return p.text, refusal.Position.Line
}

type probe struct{ text string }

func (p *probe) UnmarshalTOML(value any) error {
	p.text = fmt.Sprint(value)
	return errors.ErrUnsupported
}
