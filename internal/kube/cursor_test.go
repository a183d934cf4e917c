package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var epoch = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)

type logLine struct {
	at   time.Time
	text string
}

// answer is what the kubelet sends a reader that has come to a cursor.
func answer(log []logLine, cursor Cursor) string {
	var text strings.Builder
	for _, line := range log {
		if !line.at.Before(cursor.Newest.Add(-disorder).Truncate(time.Second)) {
			fmt.Fprintf(&text, "%s %s\n", line.at.Format(time.RFC3339Nano), line.text)
		}
	}
	return text.String()
}

type collector struct {
	cursor Cursor
	lines  []string
}

func (c *collector) Line(text []byte, _ Cursor) { c.lines = append(c.lines, string(text)) }
func (c *collector) Gap()                       { c.lines = append(c.lines, "(gap)") }
func (c *collector) Broke(error)                {}

func (c *collector) read(t rapid.TB, text string) *replay {
	r := &replay{cursor: &c.cursor, to: c}
	if err := r.read(strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestALogCutAnywhereIsReadExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []logLine
		var want []string
		now := epoch
		for i := range rapid.IntRange(0, 30).Draw(t, "lines") {
			now = now.Add(rapid.SampledFrom([]time.Duration{0, 0, 1, time.Second, time.Minute}).Draw(t, "step"))
			early := rapid.SampledFrom([]time.Duration{0, 0, 1, time.Second}).Draw(t, "disorder")
			text := rapid.SampledFrom([]string{"", "the same", fmt.Sprint("line ", i)}).Draw(t, "text")
			log, want = append(log, logLine{now.Add(-early), text}), append(want, text)
		}
		var got collector
		for range rapid.IntRange(0, 8).Draw(t, "cuts") {
			whole := answer(log, got.cursor)
			got.read(t, whole[:rapid.IntRange(0, len(whole)).Draw(t, "cut")])
		}
		got.read(t, answer(log, got.cursor))
		if !slices.Equal(got.lines, want) {
			t.Fatalf("got %q, want %q", got.lines, want)
		}
	})
}

func TestARotatedLogShowsAGap(t *testing.T) {
	var got collector
	got.read(t, answer([]logLine{{epoch, "first"}}, got.cursor))
	got.read(t, answer([]logLine{{epoch.Add(time.Hour), "third"}}, got.cursor))
	if want := []string{"first", "(gap)", "third"}; !slices.Equal(got.lines, want) {
		t.Errorf("got %q", got.lines)
	}
}

func TestALastLineNeedsNoNewline(t *testing.T) {
	var got collector
	for range 2 {
		if err := got.read(t, "2024-05-01T00:00:00Z one\n2024-05-01T00:00:01Z two").finish(); err != nil {
			t.Fatal(err)
		}
	}
	err := got.read(t, "unable to retrieve container logs").finish()
	if !slices.Equal(got.lines, []string{"one", "two"}) || err == nil {
		t.Errorf("got %q and %v", got.lines, err)
	}
}

func TestAnEndlessLineComesInPieces(t *testing.T) {
	long := strings.Repeat("x", 2*longestLine+100)
	var got collector
	whole := answer([]logLine{{epoch, long}}, got.cursor)
	got.read(t, whole[:longestLine+5000])
	got.read(t, whole)
	if len(got.lines) != 3 || strings.Join(got.lines, "") != long {
		t.Errorf("got %d pieces", len(got.lines))
	}
}
