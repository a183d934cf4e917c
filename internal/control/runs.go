package control

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/param"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Commands on runs.
var (
	ListRuns = define("runs/list", (*Service).listRuns)
	Trigger  = define("runs/trigger", (*Service).trigger)
	Drain    = define("drain", (*Service).drain)
)

// Run is a run as lists show it. A date that it lacks is null.
type Run struct {
	dag.RunKey
	Type          dag.RunType     `json:"run_type"`
	State         dag.RunState    `json:"state"`
	LogicalDate   *time.Time      `json:"logical_date"`
	IntervalStart *time.Time      `json:"data_interval_start"`
	IntervalEnd   *time.Time      `json:"data_interval_end"`
	RunAfter      time.Time       `json:"run_after"`
	StartedAt     *time.Time      `json:"start_date"`
	EndedAt       *time.Time      `json:"end_date"`
	Conf          json.RawMessage `json:"conf"`
	// Waiting says why an unfinished run is doing nothing.
	Waiting string `json:"waiting,omitzero"`
}

func showRun(r dag.Run, waiting string) Run {
	orNull := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return &t
	}
	if len(r.Conf) == 0 {
		r.Conf = json.RawMessage("{}")
	}
	return Run{
		RunKey: r.RunKey, Type: r.Type, State: r.State,
		LogicalDate: orNull(r.LogicalDate), IntervalStart: orNull(r.Start), IntervalEnd: orNull(r.End), RunAfter: r.RunAfter,
		StartedAt: orNull(r.StartedAt), EndedAt: orNull(r.EndedAt), Conf: r.Conf, Waiting: waiting,
	}
}

func (s *Service) listRuns(ctx context.Context, filter store.RunFilter) ([]Run, error) {
	waiting := map[string]string{}
	err := s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		summary, err := p.Summary(filter.DagID)
		for _, r := range summary.Runs {
			switch taskID, reason := p.WhyRun(r.RunKey); {
			case !s.Serving:
				waiting[r.RunID] = "no server is running"
			case taskID != "":
				waiting[r.RunID] = taskID + ": " + reason.String()
			default:
				waiting[r.RunID] = reason.String()
			}
		}
		return err
	})
	if err != nil {
		return nil, s.explainUnknown(ctx, err)
	}
	stored, err := s.Store.Runs(ctx, filter)
	runs := make([]Run, len(stored))
	for i, r := range stored {
		if r.State.Finished() {
			delete(waiting, r.RunID) // it ended between the two looks
		}
		runs[i] = showRun(r, waiting[r.RunID])
	}
	return runs, err
}

// Triggered is a run that has been durably queued.
type Triggered struct {
	Run     Run
	Paused  bool
	Serving bool
}

func (s *Service) trigger(ctx context.Context, request plan.Trigger) (Triggered, error) {
	out := Triggered{Serving: s.Serving}
	err := s.Scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) error {
		summary, err := p.Summary(request.DagID)
		if err != nil {
			return err
		}
		if err := param.CheckConf(summary.Params, request.Conf); err != nil && !summary.Withdrawn {
			return err
		}
		run, err := create(ctx, p, tx, request)
		if err != nil && request.WholeSeconds {
			request.WholeSeconds = false // this may be the second trigger in one second
			run, err = create(ctx, p, tx, request)
		}
		out.Run, out.Paused = showRun(run, ""), summary.Paused
		return err
	})
	if err != nil {
		return out, s.explainUnknown(ctx, err)
	}
	if s.Serving {
		// The run is safe by now, so failing to say why it waits is no failure.
		_ = s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
			if taskID, reason := p.WhyRun(out.Run.RunKey); taskID == "" {
				out.Run.Waiting = reason.String()
			}
			return nil
		})
	}
	return out, nil
}

func create(ctx context.Context, p *plan.Planner, tx *store.Tx, request plan.Trigger) (dag.Run, error) {
	draft, err := p.Draft(request)
	if err != nil {
		return draft, err
	}
	rival, err := tx.Rival(context.WithoutCancel(ctx), draft.RunKey, draft.LogicalDate)
	if err != nil {
		return draft, err
	}
	if rival != nil {
		return draft, &plan.DuplicateRunError{Existing: *rival}
	}
	return p.Create(draft)
}

// DrainRequest asks a server to start nothing new or, with Cancel, to go on.
type DrainRequest struct{ Cancel bool }

// Drained says what came of it.
type Drained struct {
	Serving  bool `json:"serving"`
	Draining bool `json:"draining"`
}

func (s *Service) drain(ctx context.Context, request DrainRequest) (out Drained, err error) {
	if out.Serving = s.Serving; !s.Serving {
		return out, nil
	}
	err = s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		switch {
		case request.Cancel && s.Stopping.Load():
			return errors.New("the server is shutting down")
		case request.Cancel:
			p.SetMode(plan.Active)
		case p.Mode() == plan.Active:
			p.SetMode(plan.Draining)
		}
		return nil
	})
	if err != nil || request.Cancel {
		return out, err
	}
	cancelled := make(chan bool, 1)
	err = s.Scheduler.Await(ctx, func(p *plan.Planner) bool {
		over := p.Alive() == 0 || p.Mode() == plan.Active
		if over {
			cancelled <- p.Mode() == plan.Active
		}
		return over
	})
	out.Draining = err == nil && !<-cancelled
	return out, err
}
