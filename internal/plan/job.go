package plan

import "github.com/baram-project/baram/internal/dag"

// An attempt of a built-in operator has two processes, with a job of the worker's
// between them. To the planner it is one attempt, which is running all the while.

// Awaits reports whether the outcome of a started attempt, or of a deferral, would still count.
func (p *Planner) Awaits(token dag.Token) bool {
	return p.listening[token] != nil || p.underWay(token) != nil
}

func (p *Planner) underWay(token dag.Token) *attempt {
	a := p.attempts[token]
	if a == nil || a.Callback != dag.NoState || a.StartedAt.IsZero() || a.instance.Token != token {
		return nil
	}
	return a
}

// Sequel offers an attempt that is under way its second process, and says whether its DAG is loaded.
func (p *Planner) Sequel(token dag.Token) (start Start, loaded bool, err error) {
	a := p.underWay(token)
	if a == nil {
		return start, false, ErrStale
	}
	w := a.instance.run.workflow
	start = Start{Token: token, Key: a.Key, Try: a.Try, File: w.def.File, Queue: a.instance.task.QueueName(), ReadyAt: p.now}
	return start, p.held(w).Kind != NotLoaded, nil
}

// Rejoin is [Planner.Claim] for an attempt's second process.
func (p *Planner) Rejoin(token dag.Token, session dag.Session) (Claimed, error) {
	a := p.underWay(token)
	if a == nil {
		return Claimed{}, ErrStale
	}
	a.Session = session
	p.changedAttempts.add(a)
	return p.claimed(a), nil
}
