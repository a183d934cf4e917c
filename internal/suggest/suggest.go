// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known name that name is most likely a typo of, if any is
// near enough. Letter case is ignored, and the first of equally near names wins.
func Closest(name string, known []string) (string, bool) {
	name = strings.ToLower(name)
	length := utf8.RuneCountInString(name)
	// One slip in a short name, three in a long one, and never the whole name.
	allowed := min(1+length/6, 3, length-1)

	best, found := "", false
	for _, candidate := range known {
		if slips := distance(name, strings.ToLower(candidate)); slips <= allowed {
			best, found, allowed = candidate, true, slips-1
		}
	}
	return best, found
}

// Hint returns text to end an error with, such as `; did you mean "sales"?`,
// or nothing if no known name is near.
func Hint(name string, known []string) string {
	closest, ok := Closest(name, known)
	if !ok {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", closest)
}

// distance counts edits, taking a swap of neighbours at the first difference as one.
func distance(typed, meant string) int {
	edits := levenshtein.ComputeDistance(typed, meant)
	a, b := []rune(typed), []rune(meant)
	for i := range min(len(a), len(b)) - 1 {
		if a[i] != b[i] {
			slices.Reverse(a[i : i+2])
			return min(edits, 1+levenshtein.ComputeDistance(string(a), meant))
		}
	}
	return edits
}
