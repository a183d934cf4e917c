package tasklog

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"
)

const browsed = "[2026-01-02T03:04:05.678Z] {etl.py:12} INFO - \x1b[32mÉté\x1b[0m\r\n" +
	"[2026-01-02T03:04:06.000Z] {etl.py:13} WARNING - 매출 집계 지연\n" +
	"bare\n" +
	"[2026-01-02T03:04:07.000Z] ERROR - 매출 ÉTÉ\n" +
	"no newline"

func listed(lines []Excerpt) (text string) {
	for _, line := range lines {
		text += fmt.Sprintf("%d %s|", line.Number, line.Text)
	}
	return text
}

func TestBrowsing(t *testing.T) {
	for _, c := range []struct {
		filter      Filter
		first, last string
		passed      bool
	}{
		{Filter{}, "1 Été|2 매출 집계 지연|", "4 매출 ÉTÉ|5 no newline|", true},
		{Filter{Text: "été"}, "1 Été|4 매출 ÉTÉ|", "1 Été|4 매출 ÉTÉ|", false},
		{Filter{Level: Warning}, "2 매출 집계 지연|4 매출 ÉTÉ|", "2 매출 집계 지연|4 매출 ÉTÉ|", false},
		{Filter{Text: "매출", Level: Error}, "4 매출 ÉTÉ|", "4 매출 ÉTÉ|", false},
		{Filter{Text: ".*"}, "", "", false},
	} {
		first, err := Browse(strings.NewReader(browsed), c.filter).First(t.Context(), 2)
		if got := listed(first); got != c.first || err != nil {
			t.Errorf("%+v: the first are %q, %v", c.filter, got, err)
		}
		last, passed, err := Browse(strings.NewReader(browsed), c.filter).Last(t.Context(), 2, math.MaxInt)
		if got := listed(last); got != c.last || passed != c.passed || err != nil {
			t.Errorf("%+v: the last are %q, %t, %v", c.filter, got, passed, err)
		}
	}
}

func TestBrowsingAGrowingLog(t *testing.T) {
	log := bytes.NewBufferString("one\ntwo\nthr")
	b := Browse(log, Filter{})
	b.Growing = true
	if err := b.Skip(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ added, want string }{{"", "2 two|"}, {"", ""}, {"ee\nfour", "3 three|"}, {"!", "4 four!|"}} {
		log.WriteString(step.added)
		b.Growing = step.added != "!"
		if lines, _, err := b.Last(t.Context(), 10, math.MaxInt); listed(lines) != step.want || err != nil {
			t.Fatalf("after %q: %q, %v", step.added, listed(lines), err)
		}
	}
}

func TestALongLineIsSearchedAndCut(t *testing.T) {
	long := strings.Repeat("語", 100_000) + "needle" + strings.Repeat("x", 2*MaxSearched)
	lines, _, err := Browse(strings.NewReader(long+"\nneedle\n"), Filter{Text: "needle"}).Last(t.Context(), 10, math.MaxInt)
	if err != nil || len(lines) != 2 || lines[1].Number != 2 {
		t.Fatalf("%d lines, %v", len(lines), err)
	}
	if cut := lines[0]; len(cut.Text) > MaxShown || !utf8.ValidString(cut.Text) || len(cut.Text)+cut.Omitted != len(long) {
		t.Errorf("%d bytes are shown and %d omitted, of %d", len(cut.Text), cut.Omitted, len(long))
	}
}
