package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Commands on runs.
var (
	ListRuns = define("runs/list", (*Service).listRuns)
	GetRun   = define("runs/get", (*Service).getRun)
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
	BackfillID    int64           `json:"backfill_id,omitzero"`
	Note          string          `json:"note,omitzero"`
	// Waiting says why an unfinished run is doing nothing.
	Waiting string `json:"waiting,omitzero"`
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func showRun(r dag.Run, waiting string) Run {
	if len(r.Conf) == 0 {
		r.Conf = json.RawMessage("{}")
	}
	return Run{
		RunKey: r.RunKey, Type: r.Type, State: r.State,
		LogicalDate: timeOrNull(r.LogicalDate), IntervalStart: timeOrNull(r.Start), IntervalEnd: timeOrNull(r.End), RunAfter: r.RunAfter,
		StartedAt: timeOrNull(r.StartedAt), EndedAt: timeOrNull(r.EndedAt), Conf: r.Conf, BackfillID: r.BackfillID, Waiting: waiting,
	}
}

// RunsOf chooses a DAG's runs.
type RunsOf struct {
	DagID string
	store.RunFilter
}

func (s *Service) listRuns(ctx context.Context, request RunsOf) ([]Run, error) {
	request.DagIDs = []string{request.DagID}
	stored, err := s.Store.Runs(ctx, request.RunFilter)
	if err != nil {
		return nil, err
	}
	notes, err := s.Store.Notes(ctx, dag.RunKey{DagID: request.DagID})
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(stored))
	for i, r := range stored {
		runs[i] = showRun(r, "")
		runs[i].Note = notes[noteKey(r.RunKey)]
	}
	return runs, s.look(ctx, func(p *plan.Planner) error {
		for i, r := range stored {
			if !r.State.Finished() {
				runs[i].Waiting = s.whyRun(p, r)
			}
		}
		_, err := p.Summary(request.DagID)
		return err
	})
}

func (s *Service) getRun(ctx context.Context, ref RunRef) (Run, error) {
	run, err := s.runAt(ctx, ref)
	if err != nil {
		return Run{}, err
	}
	runs, err := s.listRuns(ctx, RunsOf{run.DagID, store.RunFilter{RunIDs: []string{run.RunID}}})
	if len(runs) == 0 {
		return showRun(run, ""), err
	}
	return runs[0], err
}

func (s *Service) whyRun(p *plan.Planner, run dag.Run) string {
	taskID, reason := p.WhyRun(run.RunKey)
	switch {
	case !s.Serving && (run.BackfillID == 0 || !p.RunsBackfill(run.DagID)):
		return "no server is running"
	case taskID != "":
		return taskID + ": " + reason.String()
	}
	return reason.String()
}

// Triggered is a run that has been durably queued.
type Triggered struct {
	Run     Run
	Paused  bool
	Serving bool
}

func (s *Service) trigger(ctx context.Context, request plan.Trigger) (Triggered, error) {
	run, err := s.Scheduler.Trigger(ctx, request, false)
	if err != nil {
		return Triggered{}, s.explainUnknown(ctx, err)
	}
	out := Triggered{Run: showRun(run, ""), Serving: s.Serving}
	// The run is safe by now, so failing to say why it waits is no failure.
	_ = s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		summary, err := p.Summary(run.DagID)
		out.Paused = summary.Paused
		if taskID, reason := p.WhyRun(run.RunKey); s.Serving && taskID == "" && reason.Kind != plan.Consulting {
			out.Run.Waiting = reason.String()
		}
		return err
	})
	return out, nil
}

// DrainRequest asks a server to start nothing new or, with Cancel, to go on.
type DrainRequest struct{ Cancel bool }

// Drained says what came of it.
type Drained struct {
	Serving  bool `json:"serving"`
	Draining bool `json:"draining"`
	// Standby is set by a server that runs no tasks, and so had nothing to drain.
	Standby bool `json:"standby,omitzero"`
}

func (s *Service) drain(ctx context.Context, request DrainRequest) (out Drained, err error) {
	if out.Serving = s.Serving; !s.Serving {
		return out, nil
	}
	err = s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		switch {
		case request.Cancel && s.Stopping.Load():
			return Conflict.errorf("the server is shutting down")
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
