package kit

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Clock returns a time as text in the user's zone, for where [Time] cannot go.
func (r *Request) Clock(t time.Time) string { return r.clockIn(t, r.dagZone) }

func (r *Request) clockIn(t time.Time, dagZone string) string {
	if t.IsZero() {
		return ""
	}
	layout := time.DateTime
	if r.zoneChoice().ofDAG && r.dagZone == "" {
		layout += " MST" // the page has no one zone
	}
	return t.In(r.ZoneFor(dagZone)).Format(layout)
}

// moments finds the times that an explanation has in its sentences, and not those within an id.
var moments = regexp.MustCompile(` \d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?Z`)

// InZone writes an explanation's times as the page does, and leaves a task's own error as it is.
func (r *Request) InZone(text string) string {
	own, _, _ := strings.Cut(text, " failed: ")
	return moments.ReplaceAllStringFunc(own, func(found string) string {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z"} {
			if at, err := time.Parse(layout, found[1:]); err == nil {
				return " " + r.Clock(at)
			}
		}
		return found
	}) + text[len(own):]
}

const inputLayout = "2006-01-02T15:04:05"

// InputTime returns a time as the value of an <input type="datetime-local">.
func (r *Request) InputTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(r.Zone()).Format(inputLayout)
}

// FormTime reads a date or a time, in the user's zone unless it has its own. It is zero if the field is empty.
func (r *Request) FormTime(name string) (time.Time, error) {
	text := r.Text(name)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, inputLayout, "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), r.Zone()); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, Refuse(http.StatusBadRequest, "%q is no date or time; write it as 2025-01-31 or 2025-01-31 09:30", text)
}

// FormEnd is [Request.FormTime] for where a period ends, so a day with no time is included whole.
func (r *Request) FormEnd(name string) (time.Time, error) {
	end, err := r.FormTime(name)
	if err == nil && len(r.Text(name)) == len(time.DateOnly) {
		end = end.In(r.Zone()).AddDate(0, 0, 1).Add(-time.Microsecond).UTC()
	}
	// A date that is being typed passes through years that JSON cannot carry.
	if lastYear := 9999; end.Year() > lastYear {
		return time.Time{}, nil
	}
	return end, err
}

// Span returns a duration in its two largest units.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch whole := d.Round(time.Second); {
	case d < 0:
		return "-" + Span(-max(d, -1<<62))
	case d == 0:
		return "0s"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case whole < time.Minute:
		return fmt.Sprintf("%ds", whole/time.Second)
	case whole < time.Hour:
		return fmt.Sprintf("%dm %02ds", whole/time.Minute, whole%time.Minute/time.Second)
	case whole < day:
		return fmt.Sprintf("%dh %02dm", whole/time.Hour, whole%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd %dh", whole/day, whole%day/time.Hour)
	}
}

// relative says how far from now a time is. static/clock.js keeps it current, in the same words.
func relative(t time.Time) string {
	const day = 24 * time.Hour
	d, text := time.Since(t).Abs(), ""
	switch {
	case d < time.Minute:
		text = "<1m"
	case d < time.Hour:
		text = fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		text = fmt.Sprintf("%dh", d/time.Hour)
	default:
		text = fmt.Sprintf("%dd", d/day)
	}
	if t.After(time.Now()) {
		return "in " + text
	}
	return text + " ago"
}

// Number returns a whole number with its thousands apart.
func Number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Count returns "1 run" or "2 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Clip cuts a text that is longer than so many bytes, and marks the cut.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// Excerpt returns as much of a text as a line or a table's cell can use.
func Excerpt(text string) string { return Clip(text, 300) }
