package control

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// looking has the last words of the names of the commands that change nothing.
var looking = strings.Fields(`all at attainment browse catalog causes check count definition events failed-deps failures find get
	heading import-errors instance instances latest-events list names next-runs queued read rehearsal render show silences source status
	tags test tries versions why`)

func TestEveryCommandIsAuditedOrOnlyLooks(t *testing.T) {
	for name := range commands {
		// A login is in the server's log. Here a script's logins would push out the changes.
		if looks := slices.Contains(looking, path.Base(name)) || name == StartLogin.name; looks == audited[name] {
			t.Errorf("%s must be either in audited.go, if it changes something, or in this test's looking", name)
		}
	}
}
