package worker

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// quickLoad is so short that a missed chance to share one costs little.
const quickLoad = 10 * time.Millisecond

// loads gives each attempt a process that has run its DAG file.
//
// Airflow runs the file again for every task, and DAGs rely on that. So a load
// serves only attempts that were ready before it began, and only for a second,
// or ten times as long as it took. A lone attempt runs in the process that loaded;
// several run in forks of it.
type loads struct {
	python    *interp.Interpreter
	scheduler Scheduler

	mu      sync.Mutex
	latest  map[string]*load   // by file, while attempts may join
	recent  map[string][]*load // by file, until a moment after they are done
	quick   map[string]bool    // by file, whether its last load worked, in less than quickLoad
	commit  commit             // the latest
	closing sync.WaitGroup
}

type load struct {
	file   string
	cancel context.CancelFunc
	forked chan *interp.Process // gets the process, or nil, as it begins to load
	done   chan struct{}
	// gathering ends once the earlier loads are done, and have too few users to fill the cores.
	gathering context.Context
	gathered  context.CancelFunc

	runs sync.Map // for [loads.runOf]

	// Guarded by loads.mu.
	began   time.Time
	users   int
	more    bool
	single  bool // it is for one attempt, and so need not find out whether it could be shared
	loaded  bool
	retired bool

	// Set before done is closed.
	err     error
	tasks   map[string][]string
	server  *interp.ForkServer
	process chan *interp.Process // holds the loaded process, unless that became server
}

// process returns a process for start, which may have joined a load already. Call release after closing it.
func (ls *loads) process(ctx context.Context, start plan.Start, joined *load) (p *interp.Process, release func(), err error) {
	if joined == nil {
		joined = ls.join(start, false)
	}
	for l := joined; ; l = ls.join(start, true) {
		if p, err = ls.take(ctx, l, start); p != nil {
			return p, func() { ls.leave(l) }, nil
		}
		if ls.leave(l); err != nil {
			return nil, nil, err
		}
	}
}

// take returns neither a process nor an error if another attempt got the only one.
func (ls *loads) take(ctx context.Context, l *load, start plan.Start) (*interp.Process, error) {
	key := start.Key
	select {
	case <-l.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ids, defined := l.tasks[key.DagID]
	switch at := (dag.Source{File: l.file}); {
	case l.err != nil:
		return nil, l.err
	case !defined:
		return nil, dag.Problemf(at, "this load did not define DAG %q; its id must be the same in every load", key.DagID)
	case key.TaskID != "" && !slices.Contains(ids, key.TaskID):
		return nil, dag.Problemf(at, "this load did not define task %q; its id must be the same in every load", key.TaskID)
	case l.server == nil:
		return <-l.process, nil
	}
	if start.Operator == "BashOperator" && start.Callback == dag.NoState && key.MapIndex == dag.Unmapped {
		if run := ls.runOf(ctx, l, key.RunKey); run != nil {
			return l.server.ForkOrShell(interp.ShellRequest{InstanceKey: key, Try: start.Try, Run: *run})
		}
	}
	return l.server.Fork()
}

// runOf is a run without its conf, or nil if it cannot be had. Whatever changes its dates also takes back its offers.
func (ls *loads) runOf(ctx context.Context, l *load, key dag.RunKey) *dag.Run {
	once, _ := l.runs.LoadOrStore(key, sync.OnceValue(func() (run *dag.Run) {
		args, _ := json.Marshal(key) // it is two strings
		value, err := ls.scheduler.Call(ctx, "", "run.get", args)
		// From another machine it comes as JSON.
		if text, _ := json.Marshal(value); err != nil || json.Unmarshal(text, &run) != nil || run == nil {
			return nil
		}
		run.Conf = nil
		return run
	}))
	return once.(func() *dag.Run)()
}

func (ls *loads) join(start plan.Start, alone bool) *load {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.enter(start, alone)
	if l.single {
		ls.retire(l)
	}
	return l
}

// enter makes start a user of a load that is fresh enough for it. The caller holds the lock.
func (ls *loads) enter(start plan.Start, alone bool) *load {
	l := ls.latest[start.File]
	if alone || l == nil || !l.began.IsZero() && l.began.Before(start.ReadyAt) {
		previous := l
		ctx, cancel := context.WithCancel(context.Background())
		l = &load{
			file: start.File, cancel: cancel, single: alone,
			forked: make(chan *interp.Process, 1), done: make(chan struct{}), process: make(chan *interp.Process, 1),
		}
		l.gathering, l.gathered = context.WithTimeout(ctx, gatherFor)
		if alone {
			l.gathered()
		} else {
			ls.retire(previous)
			ls.latest[l.file], ls.recent[l.file] = l, append(ls.recent[l.file], l)
			ls.checkCrowd(l.file)
		}
		go ls.run(ctx, l)
	}
	l.users++
	l.more = l.more || start.More
	return l
}

func (ls *loads) run(ctx context.Context, l *load) {
	defer close(l.done)
	defer close(l.process)
	<-l.gathering.Done()
	p, err := ls.python.Fork(ctx)
	watch := stopwatch{began: time.Now()}
	ls.mu.Lock()
	l.began = watch.began
	commit, single := ls.commit, l.single
	ls.mu.Unlock()
	l.forked <- p

	var loaded interp.Loaded
	if l.err = err; err == nil {
		load := p.Load
		if single {
			load = p.LoadAlone
		}
		loaded = load(ctx, l.file, func(op string, args json.RawMessage) (any, error) {
			watch.await(ctx, commit) // the file may ask for what it holds
			return ls.handler(ctx)(op, args)
		})
		if l.tasks = loaded.Tasks; loaded.Error != nil {
			l.err = loaded.Error
			p.Close()
		}
	}

	took, expires := watch.stop()
	commit.await(ctx) // so that all of its offers are counted
	ls.mu.Lock()
	// On macOS, the system libraries that user code may have touched do not survive a fork.
	share := l.err == nil && loaded.Forkable && runtime.GOOS != "darwin" && !l.single && (l.users > 1 || l.more && !l.retired)
	if !share {
		ls.retire(l)
	}
	l.loaded, ls.quick[l.file] = true, took < quickLoad && l.err == nil
	ls.checkCrowd(l.file)
	time.AfterFunc(gatherFor, func() { ls.forget(l) })
	ls.mu.Unlock()

	switch {
	case share:
		l.server, l.err = p.Serve()
		time.AfterFunc(time.Until(expires), func() {
			ls.mu.Lock()
			defer ls.mu.Unlock()
			ls.retire(l)
		})
	case l.err == nil:
		l.process <- p
	}
}

// handler answers a process that is no attempt.
func (ls *loads) handler(ctx context.Context) interp.Handler {
	return func(op string, args json.RawMessage) (any, error) {
		for {
			if value, err := ls.scheduler.Call(ctx, "", op, args); !errors.Is(err, store.ErrAway) || ctx.Err() != nil {
				return value, err
			}
		}
	}
}

func (ls *loads) leave(l *load) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.users--
	ls.checkCrowd(l.file)
	switch {
	case l.users > 0:
	case l.retired:
		ls.dispose(l)
	case !l.loaded:
		ls.retire(l) // nobody waits for it any more
	}
}

// leaveWhenDone does not interrupt top-level code, which may be halfway through writing a cache.
func (ls *loads) leaveWhenDone(ctx context.Context, l *load) {
	ls.closing.Go(func() {
		select {
		case <-l.done:
		case <-ctx.Done():
		}
		ls.leave(l)
	})
}

// retire lets no more attempts join. The caller holds the lock.
func (ls *loads) retire(l *load) {
	if l == nil || l.retired {
		return
	}
	if l.retired = true; ls.latest[l.file] == l {
		delete(ls.latest, l.file)
	}
	if l.users == 0 {
		ls.dispose(l)
	}
}

func (ls *loads) dispose(l *load) {
	l.cancel()
	ls.closing.Go(func() {
		<-l.done
		if l.server != nil {
			l.server.Close()
		} else if p := <-l.process; p != nil {
			p.Close()
		}
	})
}

// close ends every load. No attempt may be using one.
func (ls *loads) close() {
	ls.mu.Lock()
	for _, l := range ls.latest {
		ls.retire(l)
	}
	ls.mu.Unlock()
	ls.closing.Wait()
}
