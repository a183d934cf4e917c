package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/baram-project/baram/internal/dag"
)

// option is a value in an INI file.
type option struct {
	text string
	line int
}

type section map[string]option

var sectionHeader = regexp.MustCompile(`^\[(.+)\]`)

// parseINI follows Python's configparser, from which Go's INI libraries differ
// on quotes, backslashes and comments. Sections and keys come out in lower case.
func parseINI(path, text string) (map[string]section, error) {
	sections := map[string]section{}
	var (
		current section
		key     string // the one that a more indented line continues
		indent  int
	)
	for i, line := range strings.Split(text, "\n") {
		at := dag.Source{File: path, Line: i + 1}
		content := strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		if strings.HasPrefix(content, "#") || strings.HasPrefix(content, ";") {
			continue
		}
		if key != "" && (content == "" || depth > indent) {
			current[key] = option{current[key].text + "\n" + content, current[key].line}
			continue
		}
		if content == "" {
			continue
		}

		if header := sectionHeader.FindStringSubmatch(content); header != nil {
			name := strings.ToLower(header[1])
			if sections[name] != nil {
				return nil, dag.Problemf(at, "section [%s] appears twice; merge the two", name)
			}
			current, key = section{}, ""
			sections[name] = current
			continue
		}
		split := strings.IndexAny(content, "=:")
		if split <= 0 {
			return nil, dag.Problemf(at, "expected [section] or key = value; indent a line that continues a value")
		}
		key, indent = strings.ToLower(strings.TrimSpace(content[:split])), depth
		if current == nil {
			return nil, dag.Problemf(at, "%s is in no section; put one such as [core] above it", key)
		}
		if first, seen := current[key]; seen {
			return nil, dag.Problemf(at, "%s is also set on line %d; keep one", key, first.line)
		}
		current[key] = option{strings.TrimSpace(content[split+1:]), at.Line}
	}
	return withDefaults(sections), nil
}

// withDefaults copies what [DEFAULT] sets into each section that does not set it.
func withDefaults(sections map[string]section) map[string]section {
	defaults := sections["default"]
	delete(sections, "default")
	for name, own := range sections {
		merged := section{}
		maps.Copy(merged, defaults)
		maps.Copy(merged, own)
		sections[name] = merged
	}
	return sections
}

var percentReference = regexp.MustCompile(`%%|%\([^)]+\)s`)

// value returns an option with %% and %(key)s replaced. Any other % stays:
// Airflow objects to one only if it reads that option, so working files have them.
func (s section) value(key string, within ...string) string {
	text := strings.TrimRightFunc(s[key].text, unicode.IsSpace)
	return percentReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "%%" {
			return "%"
		}
		other := strings.ToLower(reference[2 : len(reference)-2])
		if _, ok := s[other]; !ok || other == key || slices.Contains(within, other) {
			return reference
		}
		return s.value(other, append(within, key)...)
	})
}
