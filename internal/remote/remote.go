// Package remote is a worker on another machine than its server.
//
// It takes offers from NATS, and runs them as the server's own worker would, with each call going to
// the server over HTTP. It keeps no state. Its tasks may run for as long as it has a lease, which heartbeats renew.
package remote

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/fleet/bus"
	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/tasklog"
	"github.com/baram-project/baram/internal/worker"
)

// Options configure a worker.
type Options struct {
	Settings config.Workers
	// Trust may be nil.
	Trust         *tls.Config
	Name, Version string
	Queues        []string
	Concurrency   int
	// Dags is this machine's DAG folder, and IgnoreSyntax how its .airflowignore files are read.
	Dags, IgnoreSyntax string
	// ShutdownGrace is how long a stopping worker lets its tasks finish.
	ShutdownGrace time.Duration
	Log           *slog.Logger
}

// Worker is one process of a worker. The server tells it from an earlier one of the same name.
type Worker struct {
	Options
	link  *link
	local *worker.Worker
	// postscript, if it is set, says what befell the machine while an attempt ran.
	postscript func() string

	mu       sync.Mutex
	changed  chan struct{} // closed when a slot, the lease or NATS has come or gone
	holds    map[dag.Token]*hold
	troubles map[string]string    // by queue
	ready    map[string]readiness // by file
	lagging  map[string]string    // the digest of each file that a warning has been given for
	stopping bool

	beats     *route // apart from the calls' connections, so that no heartbeat waits for one
	beatsMade int64
	interrupt context.CancelCauseFunc
	safeUntil time.Time
	fence     *time.Timer
}

// New makes a worker that runs its attempts with those options, less their Scheduler.
func New(options Options, attempts worker.Options) *Worker {
	w := &Worker{
		Options: options, changed: make(chan struct{}), holds: map[dag.Token]*hold{},
		troubles: map[string]string{}, ready: map[string]readiness{}, lagging: map[string]string{},
		link: &link{id: options.Name + "/" + rand.Text()[:10], key: options.Settings.Key, trust: options.Trust, found: make(chan struct{})},
	}
	attempts.Scheduler, attempts.Throwaway = overLink{Worker: w}, true
	attempts.Farewell = "the worker is stopping; this try starts over, and uses up no retry"
	attempts.OpenLog = func(start plan.Start) *tasklog.Log {
		return attempts.Logs.OpenRelayed(start.Key, start.Try, w.hold(start.Token).log)
	}
	w.local = worker.New(attempts)
	return w
}

// Serve runs the tasks of the queues until ctx ends. Running tasks then get the shutdown grace, unless hurry ends first.
func (w *Worker) Serve(ctx, hurry context.Context) error {
	offers, err := bus.Connect(w.Settings, "baram worker "+w.Name, w.Trust, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.notify()
	})
	if err != nil {
		return err
	}
	defer offers.Close()
	for _, name := range w.Queues {
		w.troubles[name] = connecting
	}
	return w.work(ctx, hurry, func(ctx context.Context) {
		var pulling sync.WaitGroup
		for _, name := range w.Queues {
			pulling.Go(func() { w.pull(ctx, offers, name) })
		}
		pulling.Wait()
	})
}

// work keeps a lease while takeOffers runs, and until the attempts that it has begun are over.
func (w *Worker) work(ctx, hurry context.Context, takeOffers func(context.Context)) error {
	ctx, refuse := context.WithCancel(ctx)
	defer refuse()
	leased, endLease := context.WithCancel(context.WithoutCancel(ctx))
	refusal := make(chan error, 1)
	go func() {
		refusal <- w.keepLease(leased)
		refuse()
	}()

	takeOffers(ctx)
	err := w.windDown(hurry)
	endLease()
	if refused := <-refusal; refused != nil {
		return refused
	}
	w.sayGone()
	return err
}

func (w *Worker) windDown(hurry context.Context) error {
	w.mu.Lock()
	w.stopping = true
	w.announce()
	running := len(w.holds)
	w.mu.Unlock()
	if running > 0 {
		w.Log.Info("waiting for running tasks; signal again to stop them now", "tasks", running, "grace", w.ShutdownGrace)
	}
	grace, cancel := context.WithTimeout(hurry, w.ShutdownGrace)
	defer cancel()
	if !w.await(grace, func() bool { return len(w.holds) == 0 }) {
		w.Log.Info("stopping the tasks that are left; they start over on another worker")
	}
	w.mu.Lock()
	for _, h := range w.holds {
		h.log.stopWaiting()
	}
	w.mu.Unlock()
	return w.local.Close()
}

// sayGone spares the server waiting out the lease.
func (w *Worker) sayGone() {
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	w.mu.Lock()
	beat := w.heartbeat(0)
	w.mu.Unlock()
	beat.Gone = true
	_, _ = send(ctx, w.link, wire.Beat, beat)
}

// await reports whether a condition, which is tested under the lock, came to hold before ctx ended.
func (w *Worker) await(ctx context.Context, holds func() bool) bool {
	for {
		w.mu.Lock()
		held, changed := holds(), w.changed
		w.mu.Unlock()
		if held {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// notify wakes [Worker.await]. The caller has the lock.
func (w *Worker) notify() {
	close(w.changed)
	w.changed = make(chan struct{})
}
