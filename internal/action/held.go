package action

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// longestWait is how long a call of job.wait keeps the process's channel from its other threads and its signal handlers.
const longestWait = 200 * time.Millisecond

var errUnwanted = errors.New("the task no longer waits for this")

// Held runs the jobs that a Python process waits for itself, because it has code left to run after them.
// They end with the process, and are never adopted. Its methods are not for concurrent use.
type Held struct {
	// Key and Try are those of the next job.
	Key dag.InstanceKey
	Try int

	runner  *Runner
	openLog func() *MaskedLog
	jobs    map[dag.Token]*heldJob
	running sync.WaitGroup
}

type heldJob struct {
	stop    context.CancelCauseFunc
	done    chan struct{}
	outcome *dag.Wakeup // set before done is closed
}

// Hold makes the jobs of one process.
func (r *Runner) Hold(key dag.InstanceKey, try int, openLog func() *MaskedLog) *Held {
	return &Held{Key: key, Try: try, runner: r, openLog: openLog, jobs: map[dag.Token]*heldJob{}}
}

// Answer answers the calls job.start, job.wait and job.stop.
func (h *Held) Answer(op string, args json.RawMessage) (any, error) {
	var call struct {
		Order
		ID dag.Token
	}
	if err := json.Unmarshal(args, &call); err != nil {
		return nil, err
	}
	if op == "job.start" {
		return h.start(call.Order)
	}
	job := h.jobs[call.ID]
	if job == nil {
		return nil, errors.New("there is no such job")
	}
	if op == "job.stop" {
		job.stop(errUnwanted)
	}
	select {
	case <-job.done:
		delete(h.jobs, call.ID)
		return job.outcome, nil
	case <-time.After(longestWait):
		return nil, nil
	}
}

func (h *Held) start(order Order) (dag.Token, error) {
	record, err := h.runner.Add(context.Background(), dag.Token(rand.Text()), h.Key, h.Try, order)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	job, log := &heldJob{stop: stop, done: make(chan struct{})}, h.openLog()
	h.jobs[record.Token] = job
	h.running.Go(func() {
		defer close(job.done)
		defer stop(nil)
		defer log.Flush()
		if err := h.runner.Run(ctx, record, log); err != nil {
			job.outcome = &dag.Wakeup{Error: err.Error()}
			return
		}
		job.outcome = record.Outcome
		h.runner.Forget(record)
	})
	return record.Token, nil
}

// Close ends the jobs that are left, and waits for that.
func (h *Held) Close() {
	for _, job := range h.jobs {
		job.stop(errUnwanted)
	}
	h.running.Wait()
}
