package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/tasklog"
)

const (
	abandonTimeout = 15 * time.Second
	// A job that cannot be abandoned at once is tried again this often, and for this long.
	abandonPause    = 10 * time.Second
	abandonPatience = time.Hour
)

// ErrPaused ends a job's context when another server will follow this one.
var ErrPaused = errors.New("the server is stopping")

var errOverdue = errors.New("the task's execution_timeout has passed")

// Order is a job as Python hands it over.
type Order struct {
	Kind string          `json:"kind"`
	Spec json.RawMessage `json:"spec"`
	// Deadline, if set, ends the job with [dag.Wakeup.TimedOut].
	Deadline time.Time `json:"deadline,omitzero"`
	// Resume is Python's note to the process that gets the outcome.
	Resume json.RawMessage `json:"resume,omitzero"`
	// Deferral names the wait of a task that gives up its slot. It is empty for one that stays running.
	Deferral string `json:"deferral,omitzero"`
	// Secrets are the spellings that the first process had learned to mask.
	Secrets []string `json:"secrets,omitzero"`
}

// Record is a job's record with its order read.
type Record struct {
	dag.Job
	Order Order
	// adopted says that an earlier server made the record.
	adopted bool
	// owed says that the work is still to be ended, so the record has to stay.
	owed bool
}

// Records keep jobs from one server to the next. A write returns once it is committed.
type Records interface {
	Jobs(context.Context) ([]dag.Job, error)
	AddJob(context.Context, dag.Job) error
	UpdateJob(context.Context, dag.Job) error
	DeleteJob(context.Context, dag.Token) error
}

// Runner takes jobs from their record to their end.
type Runner struct {
	kinds   map[string]Kind
	records Records
	log     *slog.Logger

	closing chan struct{}
	close   sync.Once
	retries sync.WaitGroup
}

// NewRunner makes a runner of these kinds, by the names that Python calls them.
func NewRunner(kinds map[string]Kind, records Records, log *slog.Logger) *Runner {
	return &Runner{kinds: kinds, records: records, log: log, closing: make(chan struct{})}
}

// Add records a job. Nothing of it may begin before that.
func (r *Runner) Add(ctx context.Context, token dag.Token, key dag.InstanceKey, try int, order Order) (*Record, error) {
	if r.kinds[order.Kind] == nil {
		return nil, fmt.Errorf("there is no built-in action %q", order.Kind)
	}
	text, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	if err := r.records.AddJob(ctx, dag.Job{Token: token, Key: key, Try: try, Order: text}); err != nil {
		return nil, fmt.Errorf("record the job: %w", err)
	}
	return &Record{Job: dag.Job{Token: token, Key: key, Try: try}, Order: order}, nil
}

// Inherited lists the jobs that earlier servers left. Each is to be run or abandoned.
func (r *Runner) Inherited(ctx context.Context) ([]*Record, error) {
	jobs, err := r.records.Jobs(ctx)
	var records []*Record
	for _, job := range jobs {
		record := &Record{Job: job, adopted: true}
		if json.Unmarshal(job.Order, &record.Order) != nil || r.kinds[record.Order.Kind] == nil {
			r.warn("remote work may be left, since its record cannot be read; was the Fernet key changed?", record, nil)
			r.Forget(record)
			continue
		}
		record.Job.Order = nil
		records = append(records, record)
	}
	return records, err
}

// Lasts reports whether the next server could go on with the job.
func (r *Runner) Lasts(record *Record) bool {
	_, durable := r.kinds[record.Order.Kind].(Durable)
	return durable || record.Outcome != nil
}

// Run carries a job to its outcome and records that. The caller is to [Runner.Forget] it once that has been used.
//
// If ctx ends first, the error is its cause. Then the work has been ended and the job
// forgotten, unless the cause is [ErrPaused] and the job [Runner.Lasts].
func (r *Runner) Run(ctx context.Context, record *Record, log *MaskedLog) error {
	if record.Outcome != nil {
		return nil
	}
	limited := ctx
	if deadline := record.Order.Deadline; !deadline.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadlineCause(ctx, deadline, errOverdue)
		defer cancel()
	}
	value, err := r.kinds[record.Order.Kind].Run(limited, r.job(record, log))

	var outcome dag.Wakeup
	switch {
	case err == nil:
		if outcome.Event, err = json.Marshal(value); err != nil {
			outcome.Error = err.Error()
		}
	case ctx.Err() != nil:
		if !errors.Is(context.Cause(ctx), ErrPaused) || !r.Lasts(record) {
			r.Abandon(record, log)
		}
		return context.Cause(ctx)
	case limited.Err() != nil:
		r.Abandon(record, log)
		record.Outcome = &dag.Wakeup{TimedOut: true}
		return nil
	case record.adopted || record.Saved != nil: // or else the work might go on beside the next try's
		r.Abandon(record, log)
		record.Outcome = &dag.Wakeup{Error: log.secrets.Text(err.Error())}
		return nil
	default:
		outcome.Error = err.Error()
	}
	outcome.Error = log.secrets.Text(outcome.Error)
	record.Outcome = &outcome
	if err := r.records.UpdateJob(context.WithoutCancel(ctx), record.Job); err != nil {
		r.warn("a job's outcome was not recorded, so it would not outlast this server", record, err)
	}
	return nil
}

func (r *Runner) job(record *Record, log Log) *Job {
	job := &Job{Key: record.Key, Try: record.Try, Spec: record.Order.Spec, Log: log, Adopted: record.adopted, Saved: record.Saved}
	job.Save = func(checkpoint any) (err error) {
		if record.Saved, err = json.Marshal(checkpoint); err != nil {
			return err
		}
		job.Saved = record.Saved
		return r.records.UpdateJob(context.Background(), record.Job)
	}
	return job
}

// Abandon ends what is left of a job's work, and forgets the job. If the work cannot be
// reached, it is tried again in the background, and failing that by the next server.
func (r *Runner) Abandon(record *Record, log Log) {
	kind, durable := r.kinds[record.Order.Kind].(Durable)
	if !durable || record.Outcome != nil {
		r.Forget(record)
		return
	}
	abandon := func(record *Record, log Log) error {
		ctx, cancel := context.WithTimeout(context.Background(), abandonTimeout)
		defer cancel()
		err := kind.Abandon(ctx, r.job(record, log))
		if err == nil {
			r.Forget(record)
		}
		return err
	}
	err := abandon(record, log)
	if err == nil {
		return
	}
	log.Note(tasklog.Warning, fmt.Sprintf("the remote work could not be ended, which will be tried again: %v", err))
	left := *record
	record.owed = true
	r.retries.Go(func() {
		for range abandonPatience / abandonPause {
			select {
			case <-r.closing:
				return
			case <-time.After(abandonPause):
			}
			if err = abandon(&left, Print(io.Discard)); err == nil {
				return
			}
		}
		r.warn("remote work may be left, and has to be ended by hand", &left, err)
		r.Forget(&left)
	})
}

// Forget deletes a job's record. If that fails, the next server finds that nothing waits for the job.
func (r *Runner) Forget(record *Record) {
	if !record.owed {
		_ = r.records.DeleteJob(context.Background(), record.Token)
	}
}

func (r *Runner) warn(message string, record *Record, err error) {
	r.log.Warn(message, "dag", record.Key.DagID, "run", record.Key.RunID, "task", record.Key.TaskID, "error", err)
}

// Close leaves what is still to be abandoned to the next server. No job may be running.
func (r *Runner) Close() {
	r.close.Do(func() { close(r.closing) })
	r.retries.Wait()
}
