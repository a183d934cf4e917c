package kit

import (
	"fmt"
	"slices"
	"strings"
)

// ListSheet is the asset of a page that has a [List] or a [Bar].
const ListSheet = "kit/lists.css"

// Cut returns one page of a list that is all in memory, and sets the total.
func Cut[T any](all []T, p *Paging) []T {
	p.Total = len(all)
	return all[min(p.Offset, p.Total):min(p.Offset+p.Limit, p.Total)]
}

// Found keeps the items that have the text of ?q= in one of their own texts, in any letter case.
func Found[T any](r *Request, all []T, texts func(T) []string) []T {
	wanted := strings.ToLower(r.Text("q"))
	return slices.DeleteFunc(all, func(item T) bool {
		return !slices.ContainsFunc(texts(item), func(text string) bool { return strings.Contains(strings.ToLower(text), wanted) })
	})
}

// Text reads a field of the query or the form, without the space around it.
func (r *Request) Text(name string) string { return strings.TrimSpace(r.FormValue(name)) }

// Excerpt returns as much of a text as a table's cell can use.
func Excerpt(text string) string {
	const longest = 300
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

func (r *Request) isFiltered() bool {
	for _, values := range r.URL.Query() {
		if values[0] != "" {
			return true
		}
	}
	return false
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*min(float64(part)/float64(max(whole, 1)), 1))
}
