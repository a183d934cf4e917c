package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Run is the loop. It returns when ctx ends, or another process has taken the store over.
func (s *Scheduler) Run(ctx context.Context, worker Worker) {
	defer close(s.stopped)
	timer := time.NewTimer(0)
	defer timer.Stop()
	firsts := s.firsts
	for {
		var batch []*request
		select {
		case <-ctx.Done():
			return
		case <-s.store.Deposed():
			return
		case <-timer.C:
		case r := <-firsts:
			batch = append(batch, r)
		case r := <-s.requests:
			batch = append(batch, r)
		}
		batch = s.linger(batch)
		s.yield(ctx, Gathering)
		for len(batch) < maxBatch && len(s.requests) > 0 {
			batch = append(batch, <-s.requests)
		}

		settled, err := s.step(ctx, batch, worker)
		for _, r := range batch {
			if err != nil {
				r.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
			}
			close(r.done)
		}
		firsts = s.firsts
		switch wakeAt := s.planner.WakeAt(); {
		case err != nil:
			if !s.recover(ctx, err) {
				return
			}
			timer.Reset(0)
		case !settled:
			firsts = nil // the last answers have changed the planner, and not yet the records
			timer.Reset(0)
		case wakeAt.IsZero():
			timer.Stop()
		default:
			timer.Reset(min(wakeAt.Sub(s.Now()), maxSleep))
		}
	}
}

// step applies a batch and commits it. It is not settled if planning stopped with more to do.
func (s *Scheduler) step(ctx context.Context, batch []*request, worker Worker) (settled bool, err error) {
	ctx = context.WithoutCancel(ctx)
	tx := s.store.Begin(ctx)
	s.planner.Advance(s.Now())
	s.planner.SetDiskFull(s.diskFull.Load())
	for _, r := range batch {
		r.err = r.do(s.planner, tx)
	}
	var plans []plan.Plan
	for !settled && len(plans) < maxRounds {
		next := s.planner.Plan()
		if foreseer, ok := worker.(Foreseer); ok && len(next.Starts) > 0 {
			// The first will do, since only a worker with little else to do gains by it.
			first := next.Starts[0]
			first.More = first.More || len(next.Starts) > 1
			defer foreseer.Foresee(first)()
		}
		tx.Save(next.Changes)
		s.notify(tx, next.Notices...)
		plans = append(plans, next)
		if settled = !next.Asks(); !settled {
			tx.Fail(s.answer(ctx, tx, next))
		}
	}
	if err := tx.Commit(); err != nil {
		return false, err
	}
	s.stepped.Store(time.Now().UnixMicro())
	if s.failure.Load() != nil && tx.Wrote() {
		s.failure.Store(nil)
		s.options.Log.Info("the database takes writes again")
	}

	for _, next := range plans {
		for _, start := range next.Starts {
			worker.Start(start)
		}
		for _, listen := range next.Listens {
			worker.Listen(listen)
		}
		for _, q := range next.Consultations {
			worker.Consult(q)
		}
		for _, token := range next.Stops {
			worker.Stop(token)
		}
		if s.options.Observe != nil {
			s.options.Observe(next.Changes)
		}
	}
	if settled {
		s.watchers = slices.DeleteFunc(s.watchers, s.satisfy)
	}
	return settled, nil
}

func (s *Scheduler) notify(tx *store.Tx, notices ...dag.Notice) {
	if s.options.Notify != nil && len(notices) > 0 {
		s.options.Notify(tx, notices)
	}
}

// answer takes the past first, since a run created by the other answers would outdate it.
func (s *Scheduler) answer(ctx context.Context, tx *store.Tx, asked plan.Plan) error {
	for _, q := range asked.PastQuestions {
		past, err := tx.Past(ctx, q)
		if err == nil {
			past, err = tx.AmendPast(ctx, q, past)
		}
		if err != nil {
			return err
		}
		s.planner.AnswerPast(q, past)
	}
	for _, q := range asked.WatchQuestions {
		states, err := tx.Watched(ctx, q)
		if err != nil {
			return err
		}
		for _, name := range tx.Watch(q.Key.RunKey, q.Watch) {
			states = append(states, plan.Watched{RunID: name, State: dag.Cleaned})
		}
		s.planner.AnswerWatch(q, states)
	}
	for _, q := range asked.DateQuestions {
		rival, err := tx.Rival(ctx, q.RunKey, q.LogicalDate)
		taken := rival != nil
		if !taken && err == nil {
			taken, err = tx.WasCleaned(ctx, q.RunKey, q.LogicalDate)
		}
		if err != nil {
			return err
		}
		s.planner.AnswerDate(q, taken)
	}
	for _, q := range asked.BackfillQuestions {
		date, err := tx.BackfillDate(ctx, q)
		if err != nil {
			return err
		}
		s.planner.AnswerBackfill(q, date)
	}
	return nil
}

func (s *Scheduler) satisfy(w watcher) (gone bool) {
	if w.ctx.Err() != nil {
		return true
	}
	if gone = w.holds(s.planner); gone {
		close(w.done)
	}
	return gone
}

// recover replaces a planner that may be ahead of the store. It reports false if the loop is to end instead.
func (s *Scheduler) recover(ctx context.Context, cause error) bool {
	for cause != nil {
		if previous := s.failure.Swap(new(cause)); previous == nil || (*previous).Error() != cause.Error() {
			s.options.Log.Error("nothing new starts until the database works again", "error", cause)
		}
		select {
		case <-ctx.Done():
			return false
		case <-s.store.Deposed():
			return false
		case <-time.After(restorePause):
		}
		if cause = s.restore(ctx, s.planner.Mode()); cause != nil {
			s.refuseWaiting(cause)
		}
	}
	return true
}

// refuseWaiting keeps callers from hanging for as long as the store is away.
func (s *Scheduler) refuseWaiting(cause error) {
	var batch []*request
	for waiting := true; waiting; {
		select {
		case r := <-s.firsts:
			batch = append(batch, r)
		case r := <-s.requests:
			batch = append(batch, r)
		default:
			waiting = false
		}
	}
	for _, r := range batch {
		if r.unstored {
			_ = r.do(s.planner, nil) // those cannot fail
		}
		r.err = fmt.Errorf("%w: %w", ErrUnavailable, cause)
		close(r.done)
	}
}
