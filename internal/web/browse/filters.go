package browse

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

// chosenDAGs reads ?dag=, which is an id or a part of some. It returns nil for all that the caller may see.
func chosenDAGs(r *kit.Request) ([]string, error) {
	if r.Text("dag") == "" {
		return nil, nil
	}
	return kit.Ask(r, control.MatchDAGs, r.Text("dag"))
}

// chosen reads a filter of one choice. It returns nil for all.
func chosen[S ~string](r *kit.Request, name string) []S {
	if r.Text(name) == "" {
		return nil
	}
	return []S{S(r.Text(name))}
}

// period includes both its ends. A zero one is no bound.
type period struct{ from, to time.Time }

// chosenPeriod reads ?from= and ?to=.
func chosenPeriod(r *kit.Request) (p period, err error) {
	if p.from, err = r.FormTime("from"); err != nil {
		return p, err
	}
	p.to, err = r.FormEnd("to")
	return p, err
}

func (p period) bounds() (bounds store.Period) {
	if !p.from.IsZero() {
		bounds.AtLeast = &p.from
	}
	if !p.to.IsZero() {
		bounds.AtMost = &p.to
	}
	return bounds
}

// zones are the time zones of a list's DAGs, by id.
type zones map[string]string

func zonesOf[T any](r *kit.Request, items []T, dagID func(T) string) (zones, error) {
	return kit.Ask(r, control.GetZones, distinct(items, dagID))
}

// distinct keeps the order in which the keys first come.
func distinct[T any](items []T, key func(T) string) (keys []string) {
	for _, item := range items {
		if !slices.Contains(keys, key(item)) {
			keys = append(keys, key(item))
		}
	}
	return keys
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, kit.Refuse(http.StatusBadRequest, "%.40q is no id, which is a whole number", text)
	}
	return id, nil
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }
