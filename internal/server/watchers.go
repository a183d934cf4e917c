package server

import (
	"context"

	"github.com/baram-project/baram/internal/live"
	"github.com/baram-project/baram/internal/metrics"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
)

// watchers tell the outside of the scheduler's commits.
type watchers struct {
	live    *live.Hub
	metrics *metrics.Metrics
}

func newWatchers() watchers { return watchers{new(live.Hub), metrics.New()} }

func (w watchers) observe(changes plan.Changes) {
	w.metrics.Observe(changes)
	w.live.Observe(changes)
}

func (w watchers) edited(dagID string) { w.live.Announce(live.Edited, dagID) }

func (w watchers) alertTried(dagID string) { w.live.Announce(live.AlertTried, dagID) }

// announcing has pages told of each definition and import error that the loader brings.
func (w watchers) announcing(sync syncer) syncer {
	return func(ctx context.Context, update scheduler.Update) error {
		err := sync(ctx, update)
		for id := range update.DAGs {
			w.live.Announce(live.FileLoaded, id)
		}
		if len(update.Errors) > 0 {
			w.live.Announce(live.FileLoaded, "")
		}
		return err
	}
}
