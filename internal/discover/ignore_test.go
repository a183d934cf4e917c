package discover

import (
	"slices"
	"strings"
	"testing"
)

func TestIgnoreFiles(t *testing.T) {
	all := strings.Fields("latest.py lib/old/x.py lib/test.py lib/x.py old/x.py test_a.py x.py")
	for _, test := range []struct {
		syntax, inRoot, inLib, ignored string
	}{
		{"glob", "x.py", "", "lib/old/x.py lib/x.py old/x.py x.py"},
		{"glob", "/x.py", "", "x.py"},
		{"glob", "old/", "", "lib/old/x.py old/x.py"},
		{"glob", "x.py/\ntest\n{old,lib}", "", ""},
		{"glob", "lib/*.py", "", "lib/test.py lib/x.py"},
		{"glob", "lib/**/x.py", "", "lib/old/x.py lib/x.py"},
		{"glob", "[!lx]*.py", "", "lib/test.py test_a.py"},
		{"glob", "lib/*\n!lib/x.py", "", "lib/old/x.py lib/test.py"},
		{"glob", "/old\n!old/x.py", "", "old/x.py"},
		{"glob", "x.py", "!/x.py", "lib/old/x.py old/x.py x.py"},
		{"glob", "", "/old", "lib/old/x.py"},
		{"glob", "\ufeff/old  # why\r\n\r\n# x.py\r\ntest_* \r\n", "", "old/x.py test_a.py"},

		{"regexp", "test", "", "latest.py lib/test.py test_a.py"},
		{"regexp", `^old/|^x\.py$`, "", "old/x.py x.py"},
		{"regexp", "", "^x", ""},
		{"regexp", "", "^lib/x", "lib/x.py"},

		{"auto", "test", "", "latest.py lib/test.py test_a.py"},
		{"auto", "test\n/old", "", "old/x.py"},
		{"auto", "test_*\n^old", "", "old/x.py test_a.py"},
		{"auto", ".*x.py\n!/x.py", "", "lib/old/x.py lib/x.py old/x.py"},
		{"auto", ".*", ".*", "lib/old/x.py lib/test.py lib/x.py"},
	} {
		t.Run(test.syntax+" "+test.inRoot+" "+test.inLib, func(t *testing.T) {
			files := map[string]string{ignoreFileName: test.inRoot, "lib/" + ignoreFileName: test.inLib}
			for _, name := range all {
				files[name] = ""
			}
			kept := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
				return slices.Contains(strings.Fields(test.ignored), name)
			})
			expect(t, New(tree(t, files), Options{IgnoreSyntax: test.syntax}), strings.Join(kept, " "))
		})
	}
}

func TestABadPatternLeavesTheOthersInForce(t *testing.T) {
	root := tree(t, map[string]string{"a.py": "", "b.py": "", ignoreFileName: "# note\n[a\nb.py\ncaf\xe9\n"})
	for _, syntax := range []string{"glob", "regexp"} {
		expect(t, New(root, Options{IgnoreSyntax: syntax}), "a.py",
			`.airflowignore:2: "[a" ignores nothing`, ".airflowignore:4: this is not UTF-8")
	}
}

func TestEvidentSyntax(t *testing.T) {
	for want, patterns := range map[string]string{
		globSyntax:   `*.py !keep.py /old a/**/b test_* test_*.* old/* v?.py [!a].py .* .*/ **/.*`,
		regexpSyntax: `^old .*_test.py .*/tests/* \.py$ a|b (old) \d* v[0-9]+ v[0-9]{2} old/.* test.*py`,
		"":           `helpers old/ lib/x.py tenant_[0-9] .venv`,
	} {
		for pattern := range strings.FieldsSeq(patterns) {
			if got := evidentSyntax(pattern, true); got != want {
				t.Errorf("%s: got %q, want %q", pattern, got, want)
			}
		}
	}
}
