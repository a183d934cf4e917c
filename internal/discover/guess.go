package discover

import (
	"cmp"
	"regexp"
)

const (
	globSyntax   = "glob"
	regexpSyntax = "regexp"
)

// signs tell a pattern's syntax. The first that fits decides.
var signs = []struct {
	sign   *regexp.Regexp
	syntax string
}{
	{regexp.MustCompile(`^[!*/]|\*\*|\[!`), globSyntax},          // !keep.py  *.py  /old  a/**/b
	{regexp.MustCompile(`^\^|^\.\*|[$\\|(]|\{\d`), regexpSyntax}, // ^old  .*_test  \.py$  (a|b)
	{regexp.MustCompile(`[^.\]]\*`), globSyntax},                 // test_*.*  old/*
	{regexp.MustCompile(`[.\]][*+]|\.\?`), regexpSyntax},         // old/.*  v[0-9]+
	{regexp.MustCompile(`\?`), globSyntax},                       // v?.py
}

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
	if pattern == ".*/" || pattern == ".*" && inRoot {
		return globSyntax // hidden names: nobody means to ignore every DAG
	}
	for _, s := range signs {
		if s.sign.MatchString(pattern) {
			return s.syntax
		}
	}
	return ""
}
