package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/session"
	"github.com/baram-project/baram/internal/taskapi"
	"github.com/baram-project/baram/internal/tasklog"
)

// A file that fails to load may be half saved, or about to be noticed by
// the loader, which takes the offer back. So a task fails only after several loads.
const (
	loadTries = 4
	loadPause = time.Second
)

// claimedLoad is how long a task may count as running while its file loads. A crash meanwhile costs it a try.
const claimedLoad = time.Second

var errSlowLoad = errors.New("the load is taking longer than usual")

// errNotBegun gives an offer back. Nothing of its task has run.
var errNotBegun = errors.New("the attempt did not begin")

// beginning is a process that has loaded an attempt's DAG, and the claim that lets it run.
type beginning struct {
	process    *interp.Process
	release    func() // to be called after the process is closed
	assignment taskapi.Assignment
}

func (a *attempt) begin(ctx context.Context) (got beginning, err error) {
	// The claim of a later try erases the XComs and the error of the one before, so it waits for a load that works.
	if a.Try == 1 && a.Callback == dag.NoState {
		if loading := a.loads.ownProcess(ctx, a.joined); loading != nil {
			return a.claimWhileLoading(ctx, loading)
		}
	}
	if got.process, got.release, err = a.acquire(ctx); err != nil {
		if ctx.Err() != nil {
			return got, errNotBegun
		}
		return got, err
	}
	if a.job != nil {
		got.assignment, err = a.rejoin(got.process)
	} else {
		got.assignment, err = a.Scheduler.Claim(ctx, a.Token, session.Of(got.process.PID()))
	}
	if err != nil {
		got.process.Close()
		got.release()
		return got, errNotBegun
	}
	return got, nil
}

// claimWhileLoading lets the claim's commit run beside a load that is expected to be over in a moment.
// If that load fails or is slow, the try is given back, and its next offer loads before it claims.
func (a *attempt) claimWhileLoading(ctx context.Context, loading *interp.Process) (got beginning, err error) {
	l := a.joined
	a.joined, got.release = nil, func() { a.loads.leave(l) }
	if got.assignment, err = a.Scheduler.Claim(ctx, a.Token, session.Of(loading.PID())); err == nil {
		loading.AllowNextFork()
		brief, cancel := context.WithTimeoutCause(ctx, claimedLoad, errSlowLoad)
		defer cancel()
		if got.process, err = a.loads.take(brief, l, a.Start); got.process != nil {
			return got, nil
		}
		if err = cmp.Or(context.Cause(brief), err); ctx.Err() == nil {
			a.Log.Warn("a task waits for another load of its file", "dag", a.Key.DagID, "run", a.Key.RunID, "task", a.Key.TaskID, "error", err)
		}
	}
	a.loads.distrust(l.file)
	if errors.Is(err, errSlowLoad) {
		a.loads.leaveWhenDone(a.ctx, l)
	} else {
		got.release()
	}
	return got, errNotBegun
}

// acquire gets a process that has loaded the attempt's DAG.
func (a *attempt) acquire(ctx context.Context) (process *interp.Process, release func(), err error) {
	start := a.Start
	for try := 1; ; try++ {
		process, release, err = a.loads.process(ctx, start, a.joined)
		if a.joined = nil; err == nil || try >= loadTries && time.Now().After(a.loadUntil) {
			return process, release, err
		}
		pause := loadPause
		if try >= loadTries {
			pause = patientPause
		}
		if try == loadTries {
			a.log.Note(tasklog.Warning, "the job is over, and its outcome waits for the DAG to load: "+err.Error())
		}
		select {
		case <-ctx.Done():
			return nil, nil, err
		case start.ReadyAt = <-time.After(pause):
		}
	}
}

func (a *attempt) failToStart(err error) dag.Exit {
	exit := dag.Exit{Cause: "could not load the DAG: " + err.Error()}
	if a.Callback != dag.NoState {
		a.Log.Warn("a callback could not run", "dag", a.Key.DagID, "run", a.Key.RunID, "task", a.Key.TaskID, "error", err)
	}
	log := a.OpenLog(a.Start)
	defer a.closeLog(log)
	if problem, ok := errors.AsType[*dag.Problem](err); ok && problem.Traceback != "" {
		log.Note(tasklog.Error, problem.Traceback)
	}
	log.Note(tasklog.Error, exit.Cause)
	return exit
}
