package plan

import (
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// A task's callbacks normally run in its own process. These are for when there
// is none: the task was killed or overruled, or the callback is the DAG's.

func (p *Planner) oweTaskCallback(in *instance) {
	p.oweCallback(in.task.Callbacks, dag.Attempt{Key: in.InstanceKey, Try: in.Try, Callback: in.State, Error: in.Error})
}

func (p *Planner) oweCallback(has dag.Callbacks, record dag.Attempt) {
	if has.For(record.Callback) {
		record.Token = p.options.NewToken()
		p.changedAttempts.add(p.addCallback(record))
	}
}

func (p *Planner) addCallback(record dag.Attempt) *attempt {
	a := &attempt{Attempt: record, instance: p.instanceOf(record)}
	if a.instance != nil {
		a.instance.callbacks++
	}
	p.attempts[a.Token] = a
	p.callbacks = append(p.callbacks, a)
	return a
}

func (p *Planner) offerCallbacks() {
	if p.mode == Halted || p.calling >= p.options.Parallelism {
		return
	}
	p.callbacks = slices.DeleteFunc(p.callbacks, func(a *attempt) bool {
		w := p.workflows[a.Key.DagID]
		stillStopping := a.instance != nil && a.instance.attempt != nil
		if p.calling >= p.options.Parallelism || p.held(w).Kind == NotLoaded || stillStopping {
			return false
		}
		a.offered = true
		p.calling++
		p.next.Starts = append(p.next.Starts, Start{
			Token: a.Token, Key: a.Key, Try: a.Try, Callback: a.Callback, File: w.def.File, ReadyAt: p.now,
		})
		return true
	})
}

func (p *Planner) exitCallback(a *attempt, exit dag.Exit) {
	if !a.offered {
		return
	}
	a.offered = false
	p.calling--
	if a.StartedAt.IsZero() && (exit.Planned || p.held(p.workflows[a.Key.DagID]).Kind == NotLoaded) {
		p.callbacks = append(p.callbacks, a)
		return
	}
	delete(p.attempts, a.Token)
	a.EndedAt = p.now
	p.changedAttempts.add(a)
	if in := a.instance; in != nil {
		in.callbacks--
		p.instancesToCheck.add(in)
	}
}

// LatenessOf returns what an attempt is about, if it is the callback of a miss, and else nil.
func (p *Planner) LatenessOf(token dag.Token) *dag.Lateness {
	if a := p.attempts[token]; a != nil {
		return a.Late
	}
	return nil
}
