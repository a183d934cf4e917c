package server

import (
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/triggerer"
	"github.com/baram-project/baram/internal/worker"
)

// effects hands a plan's effects to the part that carries each out.
type effects struct {
	*worker.Worker
	triggerer *triggerer.Triggerer
	tasks     *taskapi.Service
	fleet     *fleet.Fleet
	start     func(plan.Start)
}

func (e effects) Foresee(start plan.Start) (settled func()) {
	if e.start != nil || e.fleet != nil && e.fleet.Takes(start) {
		return func() {}
	}
	return e.Worker.Foresee(start)
}

func (e effects) Start(start plan.Start) {
	switch {
	case e.start != nil:
		e.start(start)
	case e.fleet != nil && e.fleet.Takes(start):
		e.fleet.Start(start)
	default:
		e.Worker.Start(start)
	}
}

func (e effects) Listen(listen plan.Listen) {
	if listen, ok := e.tasks.Unseal(listen); ok && listen.Trigger.BuiltIn {
		e.Defer(listen)
	} else if ok {
		e.triggerer.Start(listen)
	}
}

func (e effects) Stop(token dag.Token) {
	e.Worker.Stop(token)
	e.triggerer.Stop(token)
	if e.fleet != nil {
		e.fleet.Stop(token)
	}
}
