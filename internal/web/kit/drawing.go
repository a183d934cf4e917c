package kit

import (
	"cmp"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// Arrows is the asset that gives [data-arrows] its keys.
const Arrows = "kit/arrows.js"

// TabIndex leaves all of a drawing's stops but one out of the order of the Tab key.
func TabIndex(isEntry bool) string {
	if isEntry {
		return "0"
	}
	return "-1"
}

// TaskName returns what a task is called on a page.
func TaskName(t *dag.Task) string { return cmp.Or(t.DisplayName, t.ID) }

// Matches reports whether any of the names has the text of a search, in any letter case.
func Matches(search string, names ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(names, "\n")), strings.ToLower(strings.TrimSpace(search)))
}
