package store

import (
	"fmt"
	"testing"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/pgtest"
)

func TestTheAuditLogKeepsItsNewestEntries(t *testing.T) {
	s := open(t, pgtest.Location(t))
	for n := range 5 {
		commit(t, s, func(tx *Tx) { tx.AddEntries([]access.Entry{{At: day(n), Target: fmt.Sprint(n)}}, 3) })
	}
	entries, total, err := s.Audit(t.Context(), AuditFilter{To: day(3), Limit: 1})
	if err != nil || total != 2 || len(entries) != 1 || entries[0].Target != "3" {
		t.Errorf("%v of %d, %v", entries, total, err)
	}
}
