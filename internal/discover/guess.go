package discover

import (
	"cmp"
	"regexp"
)

const (
	globSyntax   = "glob"
	regexpSyntax = "regexp"
)

var (
	// A leading ! * or /, a **, or a * that starts a name.
	surelyGlob = regexp.MustCompile(`^[!*/]|\*\*|/\*|\[!`)
	// An anchor, an escape, a group, a count, or a repeated dot or class.
	surelyRegexp = regexp.MustCompile(`^\^|[$\\|(]|\{\d|[.\]][*+]|\.\?`)
	wildcard     = regexp.MustCompile(`[*?]`)
)

// guessSyntax returns a function that tells each pattern of a file its syntax,
// for when nobody has said whether the file was written for Airflow 2 or 3.
//
// A plain name is valid in both. It is a regexp, and so matches any part of a
// path, unless the file's other lines show globs and no regexps.
func guessSyntax(patterns []string, inRoot bool) func(pattern string) string {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		seen[evidentSyntax(pattern, inRoot)] = true
	}
	plain := regexpSyntax
	if seen[globSyntax] && !seen[regexpSyntax] {
		plain = globSyntax
	}
	return func(pattern string) string { return cmp.Or(evidentSyntax(pattern, inRoot), plain) }
}

// evidentSyntax is empty for a pattern that gives no sign.
func evidentSyntax(pattern string, inRoot bool) string {
	switch {
	case pattern == ".*/", pattern == ".*" && inRoot: // hidden names: nobody means to ignore every DAG
		return globSyntax
	case surelyGlob.MatchString(pattern):
		return globSyntax
	case surelyRegexp.MatchString(pattern):
		return regexpSyntax
	case wildcard.MatchString(pattern):
		return globSyntax
	}
	return ""
}
