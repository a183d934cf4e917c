package worker

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/session"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// A built-in operator's process hands over a job and exits. The attempt goes on with no
// process, under the same token, and a second process then gets the job's outcome.
// A deferrable one ends its attempt instead, and its job stands in for a trigger.

// dagPatience is how long a job's outcome waits for a broken DAG file to be mended.
// The job may have taken hours, which a slip in a deployment should not cost.
// Loads are patientPause apart meanwhile, since the loader does not see all that can break one.
const (
	dagPatience  = 10 * time.Minute
	patientPause = 5 * time.Second
)

// takeJob answers job.hand_over.
func (a *attempt) takeJob(ctx context.Context, args json.RawMessage) (err error) {
	var order action.Order
	if err := json.Unmarshal(args, &order); err != nil {
		return err
	}
	if a.job != nil {
		return errors.New("an attempt hands over one job at most")
	}
	if order.Secrets = a.process.Secrets().Spellings(); order.Deferral != "" {
		return a.deferTo(ctx, order)
	}
	if a.job, err = a.Jobs.Add(ctx, a.Token, a.Key, a.Try, order); err == nil {
		a.limitCallbacks() // all that the process has left to do is exit
	}
	return err
}

func (a *attempt) deferTo(ctx context.Context, order action.Order) (err error) {
	trigger := &dag.Trigger{Classpath: order.Deferral, BuiltIn: true}
	wait := &dag.Wait{Trigger: trigger, Deadline: order.Deadline, Resume: order.Resume}
	order.Deadline, order.Resume = time.Time{}, nil // the planner keeps them
	if trigger.Kwargs, err = json.Marshal(order); err == nil {
		a.finish(ctx, taskapi.Report{Result: dag.Result{State: dag.Deferred, Wait: wait}})
	}
	return err
}

// runJob waits for the attempt's job, and gives its outcome to a new process.
func (a *attempt) runJob(ctx context.Context) dag.Exit {
	if a.awaitJob(ctx) != nil {
		return a.stopped(ctx)
	}
	a.loadUntil = time.Now().Add(dagPatience)
	patience, cancel := context.WithDeadline(ctx, a.loadUntil)
	defer cancel()
	var sequel plan.Start
	err := a.insist(func(context.Context) (err error) {
		sequel, err = a.Scheduler.Sequel(patience, a.Token)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return a.stopped(ctx)
	case err != nil:
		return dag.Exit{Cause: err.Error()}
	}
	a.Start = sequel
	return a.runProcess(ctx)
}

func (a *attempt) awaitJob(ctx context.Context) error {
	if a.Jobs.Lasts(a.job) {
		a.lasting.Add(1)
		defer a.lasting.Add(-1)
	}
	log := a.maskedLog(a.job, a.log)
	defer log.Flush()
	return a.Jobs.Run(ctx, a.job, log)
}

// rejoin tells the scheduler of the attempt's second process, and that process of the job's outcome.
func (a *attempt) rejoin(process *interp.Process) (assignment taskapi.Assignment, err error) {
	err = a.insist(func(ctx context.Context) (err error) {
		assignment, err = a.Scheduler.Rejoin(ctx, a.Token, session.Of(process.PID()))
		return err
	})
	assignment.Instance.Wait = &dag.Wait{Resume: a.job.Order.Resume, Wakeup: a.job.Outcome}
	process.Secrets().AddSpellings(a.job.Order.Secrets)
	return assignment, err
}

// staysOpen reports whether the attempt is one that this server leaves to the next.
func (a *attempt) staysOpen(ctx context.Context) bool {
	return a.job != nil && !a.reported && errors.Is(context.Cause(ctx), action.ErrPaused) && a.Jobs.Lasts(a.job)
}

func (w *Worker) noteLeft(log *tasklog.Log) {
	log.SetWaiting(true)
	log.Note(tasklog.Info, "the server is stopping; this try goes on at the next start")
}

// Lasting counts the attempts that a stopping server need not wait for, since the next adopts them.
func (w *Worker) Lasting() int { return int(w.lasting.Load()) }

// Defer runs the job of a deferred task, until it has an outcome or its token is stopped.
func (w *Worker) Defer(listen plan.Listen) {
	w.launch(listen.Token, func(ctx context.Context) {
		defer w.dismiss(listen.Token)
		var order action.Order
		var job *action.Record
		err := json.Unmarshal(listen.Trigger.Kwargs, &order)
		if err == nil {
			job, err = w.Jobs.Add(ctx, listen.Token, listen.Key, listen.Try, order)
		}
		if err != nil {
			_ = w.wake(listen.Token, dag.Wakeup{Error: err.Error()}) // if this is lost, the job is asked for again
			return
		}
		w.runDeferred(ctx, job)
	})
}

func (w *Worker) runDeferred(ctx context.Context, job *action.Record) {
	log := w.Logs.Open(job.Key, job.Try)
	masked := w.maskedLog(job, log)
	err := w.Jobs.Run(ctx, job, masked)
	masked.Flush()
	if log.SetWaiting(err == nil); errors.Is(err, action.ErrPaused) {
		w.noteLeft(log)
	}
	w.closeLog(log)
	if err != nil {
		return
	}
	if err := w.wake(job.Token, *job.Outcome); err == nil || errors.Is(err, plan.ErrStale) {
		w.Jobs.Forget(job)
	}
}

func (w *Worker) wake(token dag.Token, how dag.Wakeup) error {
	return w.insist(func(ctx context.Context) error { return w.Scheduler.Wake(ctx, token, how) })
}

func (w *Worker) maskedLog(job *action.Record, log *tasklog.Log) *action.MaskedLog {
	secrets := mask.NewSet(mask.Rules{})
	secrets.AddSpellings(job.Order.Secrets)
	return action.Mask(w.Logs, log, job.Key, job.Try, secrets)
}

// insistentRecords repeat a write until it is acknowledged.
type insistentRecords struct{ *Worker }

func (r insistentRecords) Jobs(ctx context.Context) ([]dag.Job, error) { return r.Scheduler.Jobs(ctx) }

func (r insistentRecords) AddJob(_ context.Context, job dag.Job) error {
	return r.insist(func(ctx context.Context) error { return r.Scheduler.AddJob(ctx, job) })
}

func (r insistentRecords) UpdateJob(_ context.Context, job dag.Job) error {
	return r.insist(func(ctx context.Context) error { return r.Scheduler.UpdateJob(ctx, job) })
}

func (r insistentRecords) DeleteJob(_ context.Context, token dag.Token) error {
	return r.insist(func(ctx context.Context) error { return r.Scheduler.DeleteJob(ctx, token) })
}
