package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// The key alone opens no record. Each call shows the token of an attempt that is the caller's, or is on offer.

// held returns an attempt that the caller has claimed.
func (f *Fleet) held(c caller, token dag.Token) (*attempt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if a := f.attempts[token]; a != nil && a.holder != nil && a.holder.id == c.worker && c.mayUse(token) {
		return a, nil
	}
	return nil, plan.ErrStale
}

// mayLoad reports whether an attempt is on offer, or is the caller's.
func (f *Fleet) mayLoad(c caller, token dag.Token) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.attempts[token]
	return a != nil && c.mayUse(token) && (a.holder == nil || a.holder.id == c.worker)
}

func (f *Fleet) claim(c caller, claim wire.Claiming) (wire.Claimed, error) {
	if !f.mayLoad(c, claim.Token) {
		return wire.Claimed{}, plan.ErrStale
	}
	claim.Session.Worker = c.worker
	assignment, err := f.Tasks.Claim(c.ctx, claim.Token, claim.Session)
	if err != nil {
		return wire.Claimed{}, err
	}
	f.mu.Lock()
	f.hold(plan.Standing{Attempt: dag.Attempt{Token: claim.Token, Key: assignment.Instance.InstanceKey, Try: assignment.Instance.Try, Session: claim.Session}})
	f.mu.Unlock()
	return f.claimed(assignment), nil
}

func (f *Fleet) claimed(assignment taskapi.Assignment) wire.Claimed {
	return wire.Claimed{Assignment: assignment, Secrets: f.Handover.Left(assignment.Instance.InstanceKey)}
}

func (f *Fleet) ask(c caller, q wire.Asking) (json.RawMessage, error) {
	if taskapi.IsRecordless(q.Op) {
		return nil, errors.New("a worker answers that itself")
	}
	if q.Token == "" {
		if !slices.ContainsFunc(q.Offers, func(token dag.Token) bool { return f.mayLoad(c, token) }) {
			return nil, plan.ErrStale
		}
	} else if _, err := f.held(c, q.Token); err != nil {
		return nil, err
	}
	value, err := f.Tasks.Call(c.ctx, q.Token, q.Op, q.Args)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (f *Fleet) finish(c caller, result wire.Finishing) (dag.TaskState, error) {
	a, err := f.held(c, result.Token)
	if err != nil {
		return dag.NoState, err
	}
	f.Handover.Put(a.Key, result.Secrets)
	return f.Tasks.Finish(c.ctx, result.Token, result.Report)
}

func (f *Fleet) reportExit(c caller, e wire.Exiting) (none wire.Nothing, _ error) {
	if !f.mayLoad(c, e.Token) {
		return none, nil // it has ended already, or this worker got the offer second
	}
	if a, err := f.held(c, e.Token); err == nil {
		f.withLog(a, func(log *tasklog.Log) { // a try that printed nothing has a log too
			if e.Postscript != "" {
				log.Note(tasklog.Error, e.Postscript)
			}
		})
		f.closeLog(a, e.Waiting)
	}
	// Only the planner knows of a claim whose answer was lost.
	ended, err := f.exit(c.ctx, c.worker, e.Token, e.Exit)
	if err != nil {
		return none, err
	}
	if !ended {
		return none, f.unclaimedExit(c, e.Token, e.Exit)
	}
	f.forget(e.Token, e.Waiting)
	return none, nil
}

func (f *Fleet) addJob(c caller, adding wire.AddingJob) (wire.Nothing, error) {
	a, err := f.held(c, adding.Token)
	if err != nil {
		return wire.Nothing{}, err
	}
	if err := f.checkJob(c, adding.Job.Token); err != nil {
		return wire.Nothing{}, err
	}
	adding.Job.Key, adding.Job.Try = a.Key, a.Try
	return wire.Nothing{}, f.Tasks.AddJob(c.ctx, adding.Job)
}

// checkJob goes by the job's token. That is a secret of its worker's, or else that of an attempt or a deferral, which others may have seen.
func (f *Fleet) checkJob(c caller, token dag.Token) error {
	if _, err := f.held(c, token); err == nil {
		return nil
	}
	anothers, err := f.Tasks.Awaits(c.ctx, token)
	if anothers && err == nil {
		return plan.ErrStale
	}
	return err
}

func (f *Fleet) updateJob(c caller, job dag.Job) (none wire.Nothing, _ error) {
	if err := f.checkJob(c, job.Token); err != nil {
		return none, err
	}
	return none, f.Tasks.UpdateJob(c.ctx, job)
}

func (f *Fleet) deleteJob(c caller, token dag.Token) (none wire.Nothing, _ error) {
	if err := f.checkJob(c, token); err != nil {
		return none, err
	}
	return none, f.Tasks.DeleteJob(c.ctx, token)
}

func (f *Fleet) sequel(c caller, awaiting wire.Awaiting) (wire.Offer, error) {
	if _, err := f.held(c, awaiting.Token); err != nil {
		return wire.Offer{}, err
	}
	patience, cancel := context.WithTimeout(c.ctx, awaiting.Patience)
	defer cancel()
	start, err := f.Tasks.Sequel(patience, awaiting.Token)
	if err == nil {
		err = c.ctx.Err() // the next leader is to go on waiting
	}
	return f.offer(start), err
}

func (f *Fleet) rejoin(c caller, claim wire.Claiming) (wire.Claimed, error) {
	if _, err := f.held(c, claim.Token); err != nil {
		return wire.Claimed{}, err
	}
	claim.Session.Worker = c.worker
	assignment, err := f.Tasks.Rejoin(c.ctx, claim.Token, claim.Session)
	return f.claimed(assignment), err
}
