package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

func (p *Planner) attemptsThat(hold func(*attempt) bool) (chosen []*attempt) {
	for _, a := range p.attempts {
		if hold(a) {
			chosen = append(chosen, a)
		}
	}
	slices.SortFunc(chosen, func(a, b *attempt) int { return strings.Compare(string(a.Token), string(b.Token)) })
	return chosen
}

func (a *attempt) isOnOffer() bool {
	return a.Callback == dag.NoState && a.StartedAt.IsZero() && a.instance.Token == a.Token
}

// Standing is where an attempt stands.
type Standing struct {
	dag.Attempt
	// Overruled says that it is to be stopped, or if it has not started, that it never will.
	Overruled bool
}

func (a *attempt) standing() Standing {
	return Standing{a.Attempt, a.Callback == dag.NoState && !a.reported && a.instance.Token != a.Token}
}

// Standing reports false for a token that has exited, or was void after a restart.
func (p *Planner) Standing(token dag.Token) (Standing, bool) {
	if a := p.attempts[token]; a != nil {
		return a.standing(), true
	}
	return Standing{}, false
}

// Elsewhere lists the attempts that workers on other machines have claimed.
func (p *Planner) Elsewhere() (all []Standing) {
	for _, a := range p.attemptsThat(func(a *attempt) bool { return a.Session.Worker != "" }) {
		all = append(all, a.standing())
	}
	return all
}

// Delay says what keeps an offer from being claimed, which [Planner.Why] then tells.
func (p *Planner) Delay(token dag.Token, why string) {
	if a := p.attempts[token]; a != nil {
		a.delay = why
	}
}

// GiveBack is [Planner.Delay] for an offer that a worker cannot start. Until it is claimed it
// leaves its place in the queue to others, or one DAG that the workers lack would hold up all the rest.
func (p *Planner) GiveBack(token dag.Token, why string) {
	if a := p.attempts[token]; a != nil && a.isOnOffer() {
		a.delay = why
		p.occupyQueue(a, 0)
	}
}

func (p *Planner) occupyQueue(a *attempt, slots int) {
	for i := range a.claims {
		if c := &a.claims[i]; c.kind == QueueFull && c.slots != slots {
			c.gate.used, c.slots = c.gate.used+slots-c.slots, slots
			p.admitNext(c.gate)
		}
	}
}

func (p *Planner) whyStarting(in *instance) Reason {
	reason := Reason{Kind: Starting, Detail: in.attempt.delay}
	if name := in.attempt.Occupies.Queue; p.queue(name).Room != Boundless {
		reason.Detail = cmp.Or(reason.Detail, "it has been offered to the workers of the queue "+name)
	}
	return reason
}
