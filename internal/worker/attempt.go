package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// watchdogSlack lets a task that Python's own alarm did interrupt clean up.
const watchdogSlack = 5 * time.Second

type attempt struct {
	*Worker
	plan.Start

	joined   *load // for its first process
	process  *interp.Process
	log      *tasklog.Log
	reported bool
	garbled  error // why a result was refused, which the process may not have waited to hear
	watchdog *time.Timer
	overdue  atomic.Pointer[string] // why the watchdog ended the process

	held *action.Held   // the jobs that the process itself waits for
	job  *action.Record // the one that it has handed over
	// loadUntil is how long that job's outcome waits for a load that works.
	loadUntil time.Time
}

// run takes the attempt through its process and, if that hands over a job, on to its end.
func (a *attempt) run(ctx context.Context) dag.Exit {
	exit := a.runProcess(ctx)
	if a.job != nil {
		return a.runJob(ctx)
	}
	return exit
}

// end closes the log and reports the exit, unless that is left to the next server.
func (a *attempt) end(ctx context.Context, exit dag.Exit) {
	open := exit.Planned && a.staysOpen(ctx)
	if a.log != nil {
		if open {
			a.noteLeft(a.log)
		}
		a.closeLog(a.log)
	}
	if a.dismiss(a.Token); open {
		return
	}
	err := a.insist(func(ctx context.Context) error { return a.Scheduler.Exit(ctx, a.Token, exit) })
	if a.job != nil && a.job.Outcome != nil && err == nil {
		a.Jobs.Forget(a.job)
	}
}

func (a *attempt) runProcess(ctx context.Context) dag.Exit {
	got, err := a.begin(ctx)
	if errors.Is(err, errNotBegun) {
		return dag.Exit{Planned: true}
	}
	if err != nil {
		return a.failToStart(err)
	}
	defer got.release()
	process := got.process
	a.process = process
	defer func() { a.process = nil }() // a job may wait for long, and needs none of its memory

	if a.log == nil {
		a.log = a.OpenLog(a.Start)
	}
	a.Python.Handover.Give(a.Key, process.Secrets())
	process.SetOutput(a.log)
	ending := a.execute(ctx, got.assignment)
	if left := process.LeftBehind(); left > 0 && ending.Status == 0 {
		a.log.Note(tasklog.Warning, fmt.Sprintf("killed what the task left running (processes: %d); to leave a daemon, start it with setsid", left))
	}

	exit := dag.Exit{Cause: "the process " + ending.String()}
	switch overdue := a.overdue.Swap(nil); {
	case a.job != nil && a.job.Outcome == nil:
		return dag.Exit{} // it has handed over
	case overdue != nil:
		exit.Cause = *overdue
	case ending.Status == 0 && (a.reported || a.Callback != dag.NoState):
		return dag.Exit{}
	case ctx.Err() != nil:
		return a.stopped(ctx)
	case ending.Status == 0 && a.garbled != nil:
		exit.Cause = "the task's result could not be read: " + a.garbled.Error()
	case ending.Status == 0:
		exit.Cause += " before the task had finished"
	}
	a.log.Note(tasklog.Error, exit.Cause)
	return exit
}

// stopped is the exit of an attempt that ctx has ended.
func (a *attempt) stopped(ctx context.Context) dag.Exit {
	exit := dag.Exit{Cause: context.Cause(ctx).Error(), Planned: isShutdown(ctx)}
	if exit.Planned && !a.reported {
		a.log.SetWaiting(true)
	}
	if !a.staysOpen(ctx) {
		a.log.Note(tasklog.Error, exit.Cause)
	}
	return exit
}

// execute returns when the process and its session are gone.
func (a *attempt) execute(ctx context.Context, assignment taskapi.Assignment) interp.Ending {
	process := a.process
	if process.Shell() != nil {
		return a.executeShell(ctx)
	}
	a.held = a.Jobs.Hold(a.Key, a.Try, func() *action.MaskedLog {
		process.CatchUp()
		return action.Mask(a.Logs, a.log, a.Key, a.Try, process.Secrets())
	})
	defer func() {
		a.held.Close()
		a.held = nil
	}()
	defer a.track(process)()
	defer process.Close()
	defer context.AfterFunc(ctx, func() { process.Terminate(a.grace(ctx)) })()
	defer a.disarm()

	if a.Callback != dag.NoState {
		a.limitCallbacks()
	}
	handle := func(op string, args json.RawMessage) (any, error) { return a.answer(ctx, op, args) }
	if a.process.Do(assignment.Command(a.Logs.Path(a.Key, a.Try)), handle, nil) == nil {
		a.process.Kill() // it has no business asking for more
	}
	return a.process.Ending()
}

func (a *attempt) answer(ctx context.Context, op string, args json.RawMessage) (any, error) {
	switch op {
	case "result":
		var report taskapi.Report
		if err := json.Unmarshal(args, &report); err != nil {
			a.garbled = err
			return nil, err
		}
		return map[string]dag.TaskState{"state": a.finish(ctx, report)}, nil
	case "job.hand_over":
		return nil, a.takeJob(ctx, args)
	case "job.start", "job.wait", "job.stop":
		return a.held.Answer(op, args)
	case "log.flush":
		a.process.CatchUp()
		a.Logs.Flush(a.Key, a.Try)
		return nil, nil
	case "watchdog":
		var limit struct{ Seconds *dag.Duration }
		err := json.Unmarshal(args, &limit)
		if a.disarm(); limit.Seconds != nil {
			a.arm(time.Duration(*limit.Seconds)+watchdogSlack,
				fmt.Sprintf("execution_timeout of %s passed, and the task had to be killed", limit.Seconds))
		}
		return nil, err
	}
	// on_kill and callbacks still make calls while the attempt is being stopped.
	var value any
	err := a.insist(func(ctx context.Context) (err error) {
		value, err = a.Scheduler.Call(ctx, a.Token, op, args)
		return err
	})
	return value, err
}

// finish reports a result, and returns the state whose callbacks the process is to run.
func (a *attempt) finish(ctx context.Context, report taskapi.Report) (state dag.TaskState) {
	defer a.limitCallbacks()
	if ctx.Err() != nil && report.State == dag.Failed {
		return dag.NoState // it failed because we stopped it
	}
	a.keepSecrets(&report.Result)
	// An alert quotes the log as soon as the result is known.
	a.process.CatchUp()
	a.log.EndLine()
	err := a.insist(func(ctx context.Context) (err error) {
		state, err = a.Scheduler.Finish(ctx, a.Token, report)
		return err
	})
	if a.reported = err == nil; !a.reported {
		if !errors.Is(err, plan.ErrStale) {
			a.log.Note(tasklog.Error, "the result could not be reported: "+err.Error())
		}
		return dag.NoState
	}
	a.log.SetWaiting(waits(state))
	return state
}

// keepSecrets masks a result, and leaves the secrets that it passes on to be masked where they arrive.
func (a *attempt) keepSecrets(result *dag.Result) {
	secrets := a.process.Secrets()
	secrets.Problem(&result.Error)
	result.Label = secrets.Text(result.Label)
	var passed []byte
	if wait := result.Wait; wait != nil && wait.Trigger != nil {
		passed = slices.Concat(wait.Resume, wait.Trigger.Kwargs)
	} else if wait != nil {
		passed = wait.Resume
	}
	a.Python.Handover.Leave(a.Key, secrets, passed)
}

func (a *attempt) limitCallbacks() {
	a.arm(a.CallbackTimeout, fmt.Sprintf("killed after callback_timeout of %s, in a callback or while exiting", a.CallbackTimeout))
}

func (a *attempt) arm(after time.Duration, why string) {
	a.disarm()
	process := a.process
	a.watchdog = time.AfterFunc(after, func() {
		a.overdue.Store(&why)
		process.Abort()
	})
}

func (a *attempt) disarm() {
	if a.watchdog != nil {
		a.watchdog.Stop()
		a.watchdog = nil
	}
}
