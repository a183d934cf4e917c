package kit

import (
	"strings"
	"time"

	"github.com/baram-project/baram/internal/timetable"
)

// Preferences are cookies, so that the server renders a page as it will stay.
func setPreferences(r *Request) error {
	const year, longest = 365 * 24 * time.Hour, 100
	for field, cookie := range map[string]string{"theme": themeCookie, "zone": zoneCookie} {
		if value := r.PostFormValue(field); r.PostForm.Has(field) && len(value) <= longest {
			r.SetCookie(cookie, value, year)
		}
	}
	return r.Redirect(r.Next(HomeURL))
}

// theme is "light", "dark", or "" for the system's.
func (r *Request) theme() string {
	if theme := r.CookieValue(themeCookie); theme == "light" || theme == "dark" {
		return theme
	}
	return ""
}

// zoneChoice is read from a cookie that is empty for UTC, "dag", or "browser:" and a zone's name.
type zoneChoice struct {
	ofDAG   bool
	browser *time.Location
}

func (r *Request) zoneChoice() *zoneChoice {
	if r.zone == nil {
		choice := r.CookieValue(zoneCookie)
		r.zone = &zoneChoice{ofDAG: choice == "dag"}
		if name, ok := strings.CutPrefix(choice, "browser:"); ok {
			r.zone.browser, _ = timetable.Location(name) // an unknown one leaves UTC
		}
	}
	return r.zone
}

// Zone is the one that the user sees times in, and types them in.
func (r *Request) Zone() *time.Location { return r.ZoneFor(r.dagZone) }

// ZoneFor is [Request.Zone] on a page of many DAGs, for the one with that time zone.
func (r *Request) ZoneFor(dagZone string) *time.Location {
	choice := r.zoneChoice()
	if choice.browser != nil {
		return choice.browser
	}
	if choice.ofDAG {
		if zone, err := timetable.Location(dagZone); err == nil {
			return zone
		}
	}
	return time.UTC
}
