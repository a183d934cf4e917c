package kit

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/live"
)

func TestURLsKeepNamesWhole(t *testing.T) {
	key := dag.InstanceKey{RunKey: dag.RunKey{DagID: "정산", RunID: "a/b?c#d+00:00"}, TaskID: "g.t", MapIndex: 0}
	const want = "./dags/%EC%A0%95%EC%82%B0/runs/a%2Fb%3Fc%23d+00:00/tasks/g.t/mapped/0?q=a%26b"
	got := TaskURL(key).With("page", "2").With("q", "a&b").With("page", "")
	if got != want || Local(string(got)) != got {
		t.Errorf("got %s, and as a local URL %s", got, Local(string(got)))
	}
}

func TestNoTwoStatesShareAShape(t *testing.T) {
	if distinct := slices.Compact(slices.Sorted(maps.Values(shapes))); len(distinct) != len(shapes) {
		t.Errorf("%d states have %d shapes", len(shapes), len(distinct))
	}
}

func TestStreamsAreBoundedAndEndWithTheServer(t *testing.T) {
	site := &Site{Live: &live.Hub{}}
	r := &Request{Request: httptest.NewRequest(http.MethodGet, "/", nil), Site: site, W: httptest.NewRecorder()}
	var last *Stream
	for range live.MaxReaders {
		last, _ = r.Stream()
	}
	if _, err := r.Stream(); StatusOf(err) != http.StatusServiceUnavailable {
		t.Fatalf("one too many: %v", err)
	}
	last.Close()
	stream, err := r.Stream()
	if err != nil || !stream.Rest() {
		t.Fatalf("after one has closed: %v", err)
	}
	if site.Live.Close(); stream.Rest() {
		t.Error("it outlives the server")
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 12 * time.Millisecond: "12ms", 2500 * time.Millisecond: "2.5s", 59600 * time.Millisecond: "1m 00s",
		-90 * time.Minute: "-1h 30m", 49 * time.Hour: "2d 1h",
	} {
		if got := Span(d); got != want {
			t.Errorf("Span(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestTimesAreTypedInTheChosenZone(t *testing.T) {
	for _, c := range []struct{ zone, typed, want string }{
		{"", "2025-01-31", "2025-01-31 00:00:00"},
		{"browser:Asia/Seoul", " 2025-01-31 09:30 ", "2025-01-31 00:30:00"},
		{"browser:Nowhere", "2025-01-31T09:30", "2025-01-31 09:30:00"},
		{"dag", "2025-07-01T00:00:00", "2025-07-01 04:00:00"},
		{"dag", "2025-07-01T00:00:00+02:00", "2025-06-30 22:00:00"},
	} {
		r := &Request{Request: httptest.NewRequest(http.MethodGet, "/?at="+url.QueryEscape(c.typed), nil), dagZone: "America/New_York"}
		r.AddCookie(&http.Cookie{Name: zoneCookie, Value: c.zone})
		if got, err := r.FormTime("at"); err != nil || got.Format(time.DateTime) != c.want {
			t.Errorf("%q in %q: %v, %v; want %s UTC", c.typed, c.zone, got, err, c.want)
		}
	}
}

func TestAnExplanationsTimesAreInTheChosenZone(t *testing.T) {
	r := &Request{Request: httptest.NewRequest(http.MethodGet, "/", nil)}
	r.AddCookie(&http.Cookie{Name: zoneCookie, Value: "browser:Asia/Seoul"})
	for text, want := range map[string]string{
		"in run at_2025-01-31T00:00Z, it pokes again at 2025-01-31T20:30Z":              "in run at_2025-01-31T00:00Z, it pokes again at 2025-02-01 05:30:00",
		"retries at 2025-01-31T00:00:05Z; try 1 of 2 failed: no file 2025-01-30T00:00Z": "retries at 2025-01-31 09:00:05; try 1 of 2 failed: no file 2025-01-30T00:00Z",
	} {
		if got := r.InZone(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
