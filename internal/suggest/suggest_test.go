package suggest_test

import (
	"testing"

	"github.com/baram-project/baram/internal/suggest"
)

func TestClosest(t *testing.T) {
	known := []string{"sales", "scales", "etl", "x", "parallelism", "Daily_Report", "매출집계"}
	for typed, want := range map[string]string{
		"sales":        "sales",
		"slaes":        "sales",
		"sale":         "sales",
		"scalse":       "scales",
		"SALES":        "sales",
		"elt":          "etl",
		"X":            "x",
		"paralellism":  "parallelism",
		"apralelism":   "parallelism",
		"daily-report": "Daily_Report",
		"매출집게":         "매출집계",
		"sules":        "sales",
		"scles":        "sales", // as near as scales, and listed first
		"y":            "",
		"":             "",
		"tools":        "",
		"inventory":    "",
	} {
		if got, ok := suggest.Closest(typed, known); got != want || ok != (want != "") {
			t.Errorf("Closest(%q) = %q, %t; want %q", typed, got, ok, want)
		}
	}
}

func TestHint(t *testing.T) {
	if got, want := suggest.Hint("slaes", []string{"sales"}), `; did you mean "sales"?`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := suggest.Hint("slaes", nil); got != "" {
		t.Errorf("with nothing known, got %q", got)
	}
}
