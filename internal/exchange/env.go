package exchange

import (
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// parseEnv reads KEY=value lines as Airflow does, which is not as a shell or a
// dotenv library would: quotes, $ and # in a value are part of it.
func parseEnv(name string, text []byte) ([]entry, error) {
	var entries []entry
	at := dag.Source{File: name}
	for line := range strings.SplitSeq(string(text), "\n") {
		at.Line++
		if content := strings.TrimSpace(line); content == "" || content[0] == '#' {
			continue
		}
		key, value, found := strings.Cut(line, "=")
		if !found || key == "" || strings.ContainsAny(key, " \t") {
			return nil, dag.Problemf(at, `expected KEY=value, with no "export" and no spaces before the =`)
		}
		entries = append(entries, entry{key, quote(value), at})
	}
	return entries, nil
}
