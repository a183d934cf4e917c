package kit

import (
	"cmp"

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
