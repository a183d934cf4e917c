package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// DoSoon is [Scheduler.Do] for what is in no hurry, unless the parallelism is used up.
// It waits a moment for another request's commit, rather than have that wait behind one of its own.
func (s *Scheduler) DoSoon(ctx context.Context, do func(*plan.Planner, *store.Tx) error) error {
	s.yield(ctx, Asking)
	return s.send(ctx, s.requests, &request{do: do, patient: true})
}

// linger adds requests to a batch for as long as all of them are patient, up to [Options.Linger].
func (s *Scheduler) linger(batch []*request) []*request {
	isUrgent := func(r *request) bool { return !r.patient }
	if s.options.Linger == 0 || len(batch) == 0 || slices.ContainsFunc(batch, isUrgent) || !s.planner.HasRoom() {
		return batch
	}
	for limit := time.After(s.options.Linger); len(batch) < maxBatch; {
		select {
		case r := <-s.requests:
			if batch = append(batch, r); isUrgent(r) {
				return batch
			}
		case <-limit:
			return batch
		}
	}
	return batch
}
