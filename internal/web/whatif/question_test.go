package whatif

import (
	"strings"
	"testing"
)

func TestChangesAreReadAndWrittenAlike(t *testing.T) {
	for written, want := range map[string]string{
		"fail g.load":                  "g.load fails in every run",
		"fail *@3=2":                   "every task fails its first 2 tries in run 3",
		"duration 적재@1=1h30m":          "적재 takes 1h30m in run 1",
		"set g.load.retries=3":         "g.load has retries = 3",
		"set schedule=@daily":          "schedule = @daily",
		"fail load@monday":             "cannot simulate that load fails in run monday: name a run by its number, from 1",
		"fail load=0":                  `cannot simulate that load fails its first 0 tries in every run: "0" is no number of tries; write one from 1, or nothing for all`,
		"duration load=an hour or two": "cannot simulate that load takes an hour or two in every run: write a duration such as 20m, 1h30m or 2d, of ten years at most",
	} {
		k, text, _ := strings.Cut(written, " ")
		c := parseChange(kind(k), text)
		got := c.describe()
		if _, err := (question{}).with(c).request(); err != nil {
			got = err.Error()
		}
		if got != want || c.String() != text {
			t.Errorf("%s: got %q, written %q, want %q", written, got, c, want)
		}
	}
}

func TestANewValueReplacesTheOld(t *testing.T) {
	var q question
	for _, text := range []string{"a=1m", "a@2=2m", "a=3m"} {
		q = q.with(parseChange(slow, text))
	}
	if len(q.changes) != 2 || q.changes[1].value != "3m" {
		t.Errorf("got %v", q.changes)
	}
}
