// Package worker takes each attempt from its offer to its exit.
//
// It gets a process that has loaded the DAG file, claims the attempt, and only
// then lets the task run. Every offer ends in exactly one report of an exit,
// which comes after the attempt's processes are gone and its log is complete.
// The exception is an attempt whose job outlasts the server: the next one reports it.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// Scheduler is all that a worker needs of the scheduler.
type Scheduler interface {
	Claim(context.Context, dag.Token, dag.Session) (taskapi.Assignment, error)
	Call(ctx context.Context, token dag.Token, op string, args json.RawMessage) (any, error)
	Finish(context.Context, dag.Token, taskapi.Report) (dag.TaskState, error)
	Exit(context.Context, dag.Token, dag.Exit) error
	Advise(context.Context, plan.Consultation, plan.Advice) error

	// For the jobs of built-in operators.
	action.Records
	Awaits(context.Context, dag.Token) (bool, error)
	Sequel(patience context.Context, token dag.Token) (plan.Start, error)
	Rejoin(context.Context, dag.Token, dag.Session) (taskapi.Assignment, error)
	Wake(context.Context, dag.Token, dag.Wakeup) error
}

// Options configure a worker.
type Options struct {
	Scheduler Scheduler
	Python    *interp.Interpreter
	Logs      *tasklog.Logs
	Log       *slog.Logger
	// KillGrace is the time from SIGTERM to SIGKILL.
	KillGrace       time.Duration
	CallbackTimeout time.Duration
	// Actions are what built-in operators can ask for, by name.
	Actions map[string]action.Kind
	// Throwaway says that no server will follow to adopt a job.
	Throwaway bool

	// On another machine than the server, these replace what the log of a task says at a shutdown, and where that log goes.
	Farewell string
	OpenLog  func(plan.Start) *tasklog.Log
}

// Worker runs attempts as local processes.
type Worker struct {
	Options
	// Jobs runs the jobs of built-in operators.
	Jobs    *action.Runner
	lasting atomic.Int64 // attempts that wait for a job which the next server could adopt

	loads  loads
	askers chan struct{} // limits the custom timetables that are asked at once

	ctx       context.Context
	shutdown  context.CancelCauseFunc
	impatient atomic.Bool
	lost      atomic.Pointer[error] // why a report was given up

	mu      sync.Mutex
	stops   map[dag.Token]context.CancelCauseFunc
	running map[*interp.Process]bool // those of claimed attempts
	alive   sync.WaitGroup
}

// New makes a worker.
func New(options Options) *Worker {
	w := &Worker{
		Options: options, askers: make(chan struct{}, 8),
		stops: map[dag.Token]context.CancelCauseFunc{}, running: map[*interp.Process]bool{},
	}
	w.ctx, w.shutdown = context.WithCancelCause(context.Background())
	w.loads = loads{python: options.Python, scheduler: options.Scheduler, latest: map[string]*load{}, recent: map[string][]*load{}, quick: map[string]bool{}}
	if w.OpenLog == nil {
		w.OpenLog = func(start plan.Start) *tasklog.Log { return w.Logs.OpenBrief(start.Key, start.Try) }
	}
	w.Jobs = action.NewRunner(options.Actions, insistentRecords{w}, options.Log)
	return w
}

// Start takes up an offer.
func (w *Worker) Start(start plan.Start) {
	// It joins at once, or a load that was begun for it would seem to be for nobody.
	a := &attempt{Worker: w, Start: start, joined: w.loads.join(start, false)}
	if !w.launch(start.Token, func(ctx context.Context) { a.end(ctx, a.run(ctx)) }) {
		w.loads.leave(a.joined)
	}
}

// launch runs work, which its token can stop until it is dismissed. It ignores a token that is at work already.
func (w *Worker) launch(token dag.Token, work func(context.Context)) (launched bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stops[token] != nil {
		return false
	}
	ctx, stop := context.WithCancelCause(w.ctx)
	w.stops[token] = stop
	w.alive.Go(func() {
		defer stop(nil)
		work(ctx)
	})
	return true
}

// dismiss comes before an exit is reported, since a callback may then be offered again under its token.
func (w *Worker) dismiss(token dag.Token) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.stops, token)
}

// insist repeats a report until it is acknowledged, or a stopping server's
// patience is spent. The scheduler pauses after each failure, which paces this.
func (w *Worker) insist(report func(context.Context) error) error {
	for {
		err := report(context.WithoutCancel(w.ctx))
		if !errors.Is(err, scheduler.ErrUnavailable) || errors.Is(err, store.ErrDeposed) {
			return err
		}
		if w.impatient.Load() {
			w.lost.Store(&err)
			return err
		}
	}
}

// waits reports whether a try that an attempt left in that state goes on.
func waits(state dag.TaskState) bool { return state == dag.Deferred || state == dag.UpForReschedule }

func (w *Worker) closeLog(log *tasklog.Log) {
	if err := log.Close(); err != nil {
		w.Log.Error("a task's log could not be written", "error", err)
	}
}
