package taskapi

import (
	"context"
	"errors"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Jobs lists the recorded jobs of built-in operators.
func (s *Service) Jobs(ctx context.Context) ([]dag.Job, error) {
	jobs, err := s.Store.Jobs(ctx)
	for i := range jobs {
		jobs[i].Order, _ = s.Store.Unseal(jobs[i].Order) // a lost key must not keep the server from starting
	}
	return jobs, err
}

// AddJob records a job. Its order holds passwords and keys, and is encrypted.
func (s *Service) AddJob(ctx context.Context, job dag.Job) (err error) {
	if job.Order, err = s.Store.Seal(ctx, job.Order); err != nil {
		return err
	}
	return s.write(ctx, func(tx *store.Tx) { tx.AddJob(job) })
}

// UpdateJob records a job's checkpoint and outcome.
func (s *Service) UpdateJob(ctx context.Context, job dag.Job) error {
	return s.write(ctx, func(tx *store.Tx) { tx.UpdateJob(job) })
}

// DeleteJob forgets a job.
func (s *Service) DeleteJob(ctx context.Context, token dag.Token) error {
	return s.write(ctx, func(tx *store.Tx) { tx.DeleteJob(token) })
}

func (s *Service) write(ctx context.Context, change func(*store.Tx)) error {
	return s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) error {
		change(tx)
		return nil
	})
}

// Awaits reports whether the outcome of a started attempt, or of a deferral, would still count.
func (s *Service) Awaits(ctx context.Context, token dag.Token) (awaited bool, err error) {
	err = s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		awaited = p.Awaits(token)
		return nil
	})
	return awaited, err
}

// Sequel offers an attempt its second process. Until patience ends, it waits for a DAG that is not loaded.
func (s *Service) Sequel(patience context.Context, token dag.Token) (start plan.Start, err error) {
	_ = s.Scheduler.Await(patience, func(p *plan.Planner) bool { // the question below meets any trouble too
		_, loaded, err := p.Sequel(token)
		return loaded || errors.Is(err, plan.ErrStale)
	})
	err = s.Scheduler.Do(context.WithoutCancel(patience), func(p *plan.Planner, _ *store.Tx) (err error) {
		start, _, err = p.Sequel(token)
		return err
	})
	return start, err
}

// Rejoin is [Service.Claim] for an attempt's second process.
func (s *Service) Rejoin(ctx context.Context, token dag.Token, session dag.Session) (Assignment, error) {
	var claimed plan.Claimed
	err := s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) (err error) {
		claimed, err = p.Rejoin(token, session)
		return err
	})
	if err != nil {
		return Assignment{}, err
	}
	return s.assign(ctx, claimed)
}
