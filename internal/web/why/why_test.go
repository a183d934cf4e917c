package why

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/baram-project/baram/internal/web/kit"
)

func TestAnExplanationsTimesAreInTheChosenZone(t *testing.T) {
	r := &kit.Request{Request: httptest.NewRequest(http.MethodGet, "/", nil)}
	r.AddCookie(&http.Cookie{Name: "baram_zone", Value: "browser:Asia/Seoul"})
	for text, want := range map[string]string{
		"in run at_2025-01-31T00:00Z, it pokes again at 2025-01-31T20:30Z":              "in run at_2025-01-31T00:00Z, it pokes again at 2025-02-01 05:30:00",
		"retries at 2025-01-31T00:00:05Z; try 1 of 2 failed: no file 2025-01-30T00:00Z": "retries at 2025-01-31 09:00:05; try 1 of 2 failed: no file 2025-01-30T00:00Z",
	} {
		if got := inZone(r, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
