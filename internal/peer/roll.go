package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A leader that hears nothing of the database cannot tell whether that is down, and its tasks should
// go on, or whether it is cut off itself, and a standby is about to retry them. Its standbys can tell it.

const (
	// ReportEvery is how often a standby calls [Leader.Report].
	ReportEvery = 500 * time.Millisecond
	// absence is how long a standby counts after its last report.
	absence = 5 * time.Second
)

// Report is a standby's word to its leader.
type Report struct {
	Standby string
	// Blind says that it does not hear the database, and will therefore wait a whole term from now before it takes over.
	Blind bool
}

// Report gives up soon, since a late one would promise too much.
func (l *Leader) Report(ctx context.Context, report Report) error {
	ctx, cancel := context.WithTimeout(ctx, 2*ReportEvery)
	defer cancel()
	body, _ := json.Marshal(report) // it has nothing that can fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+rollName, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := l.reused.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusNoContent {
		return fmt.Errorf("the leading server answered %s", reply.Status)
	}
	return nil
}

// Roll is a leader's list of its standbys.
type Roll struct {
	mu       sync.Mutex
	standbys map[string]standby
}

type standby struct{ heardAt, blindAt time.Time }

func (roll *Roll) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var report Report
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10)).Decode(&report); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	roll.note(report, time.Now())
	w.WriteHeader(http.StatusNoContent)
}

func (roll *Roll) note(report Report, now time.Time) {
	roll.mu.Lock()
	defer roll.mu.Unlock()
	if roll.standbys == nil {
		roll.standbys = map[string]standby{}
	}
	s := roll.standbys[report.Standby]
	if s.heardAt = now; report.Blind {
		s.blindAt = now
	}
	roll.standbys[report.Standby] = s
}

// Present names the standbys that have reported lately.
func (roll *Roll) Present(now time.Time) []string {
	roll.mu.Lock()
	defer roll.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(roll.standbys)), func(name string) bool {
		return now.Sub(roll.standbys[name].heardAt) > absence
	})
}

// Watched is for how long a standby may have seen the lease go without renewal. It forgets those that left before the last one.
func (roll *Roll) Watched(renewedAt, now time.Time) (longest time.Duration) {
	roll.mu.Lock()
	defer roll.mu.Unlock()
	maps.DeleteFunc(roll.standbys, func(_ string, s standby) bool { return renewedAt.Sub(s.heardAt) > absence })
	for _, s := range roll.standbys {
		longest = max(longest, min(now.Sub(renewedAt), now.Sub(s.blindAt)))
	}
	return longest
}
