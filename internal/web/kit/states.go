package kit

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Conditions that are no state of a run or a task, and have a mark all the same.
const (
	Blocked = "blocked"
	Late    = "late"
	AtRisk  = "at_risk"
	Paused  = "paused"
	Warning = "warning"
)

const (
	disc     = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1z"
	ring     = disc + "M8 3a5 5 0 1 1 0 10A5 5 0 0 1 8 3z"
	square   = "M3 1h10a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H3a2 2 0 0 1-2-2V3a2 2 0 0 1 2-2z"
	triangle = "M8 .8l8 14H0z"
	hands    = "M7.2 4.2h1.6v3.4l2.3 1.5-.9 1.3-3-2z"
	bang     = "M7.1 5.6h1.8v4.6H7.1zM7.1 11.3h1.8v1.8H7.1z"
)

// shapes are SVG paths in a box of 16, filled by the even-odd rule. No two states share one.
var shapes = map[string]string{
	"success":           disc + "M4.2 8.3l1.2-1.2L7 8.7l3.6-3.6 1.2 1.2L7 11.1z",
	"failed":            square + "M5.5 4.2L8 6.7l2.5-2.5 1.3 1.3L9.3 8l2.5 2.5-1.3 1.3L8 9.3l-2.5 2.5-1.3-1.3L6.7 8 4.2 5.5z",
	"upstream_failed":   triangle + "M7.1 5.5h1.8v4.3h2L8 13.2 5.1 9.8h2z",
	"running":           "M3 1.5L14.5 8 3 14.5z",
	"queued":            "M3 1.5h10v2L9.2 8l3.8 4.5v2H3v-2L6.8 8 3 3.5z",
	"scheduled":         ring + hands,
	"up_for_retry":      "M8 1.5a6.5 6.5 0 1 0 6.4 7.7h-2.5A4.1 4.1 0 1 1 10.9 5.1L9 7h6V1l-2.4 2.4A6.5 6.5 0 0 0 8 1.5z",
	"up_for_reschedule": "M8 .5L15.5 8 8 15.5.5 8zM8 4.5L4.5 8 8 11.5 11.5 8z",
	"deferred":          "M7 1.2A7 7 0 1 0 14.8 9 5.6 5.6 0 0 1 7 1.2z",
	"skipped":           "M1.5 3h3l4 5-4 5h-3l4-5zM7.5 3h3l4 5-4 5h-3l4-5z",
	"removed":           "M2 6.8h12v2.4H2z",
	"none":              "M2.5 2.5h11v11h-11zM3.8 3.8v8.4h8.4V3.8z",
	Blocked:             "M5 1h6l4 4v6l-4 4H5l-4-4V5zM4 6.9v2.2h8V6.9z",
	Late:                disc + hands,
	AtRisk:              "M8 0l8 8-8 8-8-8zM7.1 3.8h1.8V9H7.1zM7.1 10.2h1.8V12H7.1z",
	Paused:              "M3.5 2.5h3v11h-3zM9.5 2.5h3v11h-3z",
	Warning:             triangle + bang,
}

// StateClass is the class that gives an element a state's colour as --state and its shape, for a mask, as --shape.
func StateClass[S ~string](state S) string { return "state-" + cmp.Or(string(state), "none") }

// StateName is a state in words.
func StateName[S ~string](state S) string {
	return strings.ReplaceAll(cmp.Or(string(state), "no status"), "_", " ")
}

// EventName is the type of an alert's event in words.
func EventName[S ~string](event S) string {
	return StateName(strings.ReplaceAll(string(event), "sla_", "SLA "))
}

// Shape is a state's SVG path, in a box of 16. Draw it with the class "shape", within one of [StateClass].
func Shape[S ~string](state S) string { return cmp.Or(shapes[string(state)], shapes["none"]) }

func stateStyles() []byte {
	var css bytes.Buffer
	for _, state := range slices.Sorted(maps.Keys(shapes)) {
		svg := `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill-rule="evenodd" d="` + shapes[state] + `"/></svg>`
		fmt.Fprintf(&css, ".state-%[1]s { --state: var(--%[1]s); --shape: url(\"data:image/svg+xml,%[2]s\"); }\n", state, url.PathEscape(svg))
	}
	return css.Bytes()
}
