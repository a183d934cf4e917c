// Package taskapi is the scheduler as a worker and its Python processes see it.
// docs/protocol.md describes the calls.
package taskapi

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/mail"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/timetable"
)

// Service answers a worker in the same process.
type Service struct {
	Scheduler *scheduler.Scheduler
	Store     *store.Store
	Log       *slog.Logger
	Mailer    *mail.Mailer
	// IgnoreSyntax is how .airflowignore files are read.
	IgnoreSyntax string
	// UnknownDAGHint is added when a task triggers a DAG that is not there.
	UnknownDAGHint string
}

// Assignment is all that Python needs to build a task's context.
type Assignment struct {
	Instance        dag.Instance   `json:"instance"`
	Run             dag.Run        `json:"run"`
	PreviousSuccess *dag.Run       `json:"previous_success,omitzero"`
	PreviousDate    time.Time      `json:"previous_logical_date,omitzero"`
	NextDate        time.Time      `json:"next_logical_date,omitzero"`
	Lengths         map[string]int `json:"lengths,omitzero"`
	// Item is the one at a mapped instance's index, if it maps over one plain task. It would be the process's first call.
	Item *json.RawMessage `json:"item,omitzero"`

	// For a callback.
	State        dag.TaskState `json:"state,omitzero"`
	Error        string        `json:"error,omitzero"`
	LastInstance *dag.Instance `json:"last_instance,omitzero"`
	*Missed
}

// Command is the run or callback command that carries the assignment.
func (a Assignment) Command(logPath string) any {
	name := "run"
	if a.State != dag.NoState {
		name = "callback"
	}
	return struct {
		Command string `json:"command"`
		LogPath string `json:"log_path"`
		Assignment
	}{name, logPath, a}
}

// FindNeighbours fills in the dates before and after the run's, and the latest success before it.
func (a *Assignment) FindNeighbours(ctx context.Context, s *store.Store, schedule dag.Schedule) (err error) {
	if table, err := timetable.New(schedule); err == nil && !a.Run.LogicalDate.IsZero() {
		a.PreviousDate, _ = table.Step(a.Run.LogicalDate, true)
		a.NextDate, _ = table.Step(a.Run.LogicalDate, false)
	}
	a.PreviousSuccess, err = s.PreviousSuccess(ctx, a.Run.DagID, a.Run.Date())
	return err
}

// Report is a try's result with the XComs that it returned.
type Report struct {
	dag.Result
	XComs map[string]json.RawMessage `json:"xcoms"`
	// Items are those of the return value, if other tasks map over it.
	Items []json.RawMessage `json:"items"`
}

// Claim starts an attempt. After an error, nothing of it may run.
func (s *Service) Claim(ctx context.Context, token dag.Token, session dag.Session) (Assignment, error) {
	var claimed plan.Claimed
	err := s.Scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) (err error) {
		if claimed, err = p.Claim(token, session); err == nil && claimed.Instance != nil && claimed.Instance.Wait == nil {
			tx.DeleteXComs(claimed.Key, "") // those of an earlier try
		}
		return err
	})
	if err != nil {
		return Assignment{}, err
	}
	return s.assign(ctx, claimed)
}

func (s *Service) assign(ctx context.Context, claimed plan.Claimed) (_ Assignment, err error) {
	a := Assignment{State: claimed.Callback, Error: claimed.Error, Lengths: claimed.Lengths}
	switch {
	case claimed.Instance != nil:
		a.Instance, a.Run = *claimed.Instance, *claimed.Run
		err = s.readItem(ctx, &a)
	case claimed.Late != nil:
		err = s.readMissed(ctx, claimed.Late, &a)
	default:
		err = s.readSubject(ctx, claimed.Key, &a)
	}
	if err != nil {
		return a, err
	}
	err = a.FindNeighbours(ctx, s.Store, claimed.Schedule)
	// This process may have been frozen since the commit, and the task be another leader's by now.
	return a, cmp.Or(err, s.Store.CheckLease())
}

func (s *Service) readItem(ctx context.Context, a *Assignment) (err error) {
	if len(a.Lengths) == 1 {
		for task := range a.Lengths {
			a.Item, err = s.Store.Item(ctx, store.Slice{RunKey: a.Run.RunKey, TaskID: task, Offset: a.Instance.MapIndex})
		}
	}
	return err
}

// readSubject fills in what a callback is about.
func (s *Service) readSubject(ctx context.Context, key dag.InstanceKey, a *Assignment) error {
	run, err := s.Store.Run(ctx, key.RunKey)
	if run == nil {
		return cmp.Or(err, plan.ErrStale)
	}
	a.Run, a.Instance.InstanceKey = *run, key
	if key.TaskID != "" {
		instance, err := s.Store.Instance(ctx, key)
		if instance == nil {
			return cmp.Or(err, plan.ErrStale)
		}
		a.Instance = *instance
		return nil
	}

	// A DAG's callback gets the task that failed last or, if none did, the one that ended last.
	instances, err := s.Store.Instances(ctx, key.RunKey)
	if failed := slices.DeleteFunc(slices.Clone(instances), func(in dag.Instance) bool { return in.State != dag.Failed }); len(failed) > 0 {
		instances = failed
	}
	if len(instances) > 0 {
		a.LastInstance = new(slices.MaxFunc(instances, func(a, b dag.Instance) int { return a.EndedAt.Compare(b.EndedAt) }))
	}
	return err
}

// Finish commits a try's result, and returns the state that the planner chose.
// The callback of a miss reports this way too, and gets no state.
func (s *Service) Finish(ctx context.Context, token dag.Token, report Report) (state dag.TaskState, err error) {
	if wait := report.Wait; wait != nil && wait.Trigger != nil {
		// Providers put passwords and tokens among a trigger's arguments.
		sealed, trigger := *wait, *wait.Trigger
		sealed.Trigger, report.Wait = &trigger, &sealed
		if trigger.Kwargs, err = s.Store.Seal(ctx, trigger.Kwargs); err != nil {
			report.State, report.Error.Message = dag.Failed, "could not store the trigger: "+err.Error()
		}
	}
	err = s.Scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) error {
		owner, err := p.Holder(token)
		if err != nil {
			return err
		}
		if late := p.LatenessOf(token); late != nil {
			s.recordCallbacks(tx, late, report.State == dag.Success, report.Error.Message)
			return nil
		}
		if state, err = p.Finish(token, report.Result); err != nil {
			return err
		}
		if report.Items != nil {
			tx.SetItems(owner, report.Items)
		}
		for key, value := range report.XComs {
			tx.SetXCom(dag.XCom{InstanceKey: owner, Key: key, Value: value}, time.Now())
		}
		return nil
	})
	return state, err
}

// Exit reports that an attempt's processes are gone.
func (s *Service) Exit(ctx context.Context, token dag.Token, exit dag.Exit) error {
	return s.Scheduler.DoSoon(ctx, func(p *plan.Planner, tx *store.Tx) error {
		late := p.LatenessOf(token)
		p.Exit(token, exit)
		if late != nil && exit.Cause != "" && p.LatenessOf(token) == nil { // or else it is to be tried again
			s.recordCallbacks(tx, late, false, exit.Cause)
		}
		return nil
	})
}

// Unseal returns a trigger as its task gave it. If that cannot be done, the deferral fails.
func (s *Service) Unseal(listen plan.Listen) (_ plan.Listen, ok bool) {
	var err error
	if listen.Trigger.Kwargs, err = s.Store.Unseal(listen.Trigger.Kwargs); err != nil {
		// If this is not recorded, the trigger is asked for again.
		go func() { _ = s.Wake(context.Background(), listen.Token, dag.Wakeup{Error: err.Error()}) }()
	}
	return listen, err == nil
}

// Wake ends a deferral with its trigger's event or failure.
func (s *Service) Wake(ctx context.Context, token dag.Token, how dag.Wakeup) error {
	return s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error { return p.Wake(token, how) })
}

// Advise reports a custom timetable's answer.
func (s *Service) Advise(ctx context.Context, q plan.Consultation, advice plan.Advice) error {
	return s.Scheduler.Do(ctx, func(p *plan.Planner, _ *store.Tx) error {
		p.Advise(q, advice)
		return nil
	})
}
