package alert

import (
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/store"
)

const (
	// The outbox is tidied this often, and whenever so many alerts have been added.
	tidyEvery = time.Hour
	tidyAfter = 1000

	// A settled alert is kept so long, and only while it is among so many of the newest.
	keepFor  = 30 * 24 * time.Hour
	keepMost = 50_000

	// So much may wait for one route. That is far more than a catch-up piles up behind a destination that works.
	maxPendingBytes = 128 << 20
	// So much is kept of what was given up, for someone to send again.
	maxGivenUpBytes = 64 << 20
)

func (d *delivery) keepTidy() {
	for first := true; ; first = false {
		// Whoever reads the warning at the start has until the second round to give a route back its name.
		_ = d.tidy(maxPendingBytes, !first) // the next round makes up for it
		select {
		case <-time.After(tidyEvery):
		case <-d.untidy:
		case <-d.running.Done():
			return
		}
	}
}

// tidy measures what waits before it takes the scheduler's time.
func (d *delivery) tidy(roomBytes int, abandon bool) error {
	waiting, err := d.Store.WaitingRoutes(d.running)
	overflows := make([]int64, len(waiting))
	for i := 0; i < len(waiting) && err == nil; i++ {
		overflows[i], err = d.Store.Overflow(d.running, waiting[i], roomBytes)
	}
	if err != nil {
		return err
	}
	return d.write(d.running, func(tx *store.Tx) error {
		const crowded, gone = "too many newer alerts were waiting for this route", "the route is no longer in baram.toml"
		now := time.Now()
		for i, name := range waiting {
			if overflows[i] > 0 {
				d.logGivenUp(name, tx.ShedAlerts(name, overflows[i], crowded, now), crowded)
			}
			if _, ok := d.route(name); !ok && abandon {
				d.logGivenUp(name, tx.GiveUpAlerts(name, now.Add(-config.DefaultGiveUpAfter), gone, now), gone)
			}
		}
		tx.PruneAlerts(now.Add(-keepFor), keepMost, now)
		tx.TrimAlertEvents(min(maxGivenUpBytes, roomBytes))
		return nil
	})
}
