// Package interp starts Python and speaks the task protocol of docs/protocol.md.
//
// One warm interpreter is started, and every other process is a fork of it. It
// runs no user code itself, and when this program dies it kills all that it forked.
package interp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baram-project/baram/internal/mask"
)

// Options say which Python to start, and what to tell it.
type Options struct {
	Python string
	// Env is the environment of all user code.
	Env []string
	// Secrets are masked in all that user code prints, beside those that it looks up.
	Secrets []string
	// LoadTimeout limits one load of a DAG file. Zero is no limit.
	LoadTimeout time.Duration
	Settings    Settings
}

// Settings are the fields of the configure command.
type Settings struct {
	AirflowVersion string                       `json:"airflow_version"`
	Conf           map[string]map[string]string `json:"conf"`
	AirflowHome    string                       `json:"airflow_home"`
	DagsFolder     string                       `json:"dags_folder"`
	Paths          []string                     `json:"paths"`
	// CacheDir also holds the unpacked package.
	CacheDir string `json:"cache_dir"`
	BaseURL  string `json:"base_url"`
	// PreferBuiltIn names the providers whose operators are ours even where they are installed.
	PreferBuiltIn []string `json:"prefer_built_in"`
	// HasWorkers says that a task's queue chooses its machine.
	HasWorkers bool `json:"has_workers"`
	// PodQueues are those whose tasks each get a pod.
	PodQueues []string `json:"pod_queues,omitzero"`
}

// Interpreter hands out fresh Python processes.
type Interpreter struct {
	// Handover is for secrets that go from one of its processes to a later one.
	Handover mask.Handover

	options Options
	// spare holds the next process, forked ahead of need.
	spare   chan forked
	waiting atomic.Int64 // callers of Fork that have not been served
	arrived chan struct{}
	cancel  context.CancelFunc
	closed  chan struct{}
}

type forked struct {
	process *Process
	err     error
}

// Start starts the warm interpreter. Its error says what Python lacks, and how to get it.
func Start(ctx context.Context, options Options) (*Interpreter, error) {
	i := &Interpreter{options: options, spare: make(chan forked), arrived: make(chan struct{}, 1), closed: make(chan struct{})}
	server, err := i.warm(ctx)
	if err != nil {
		return nil, err
	}
	ctx, i.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go i.supply(ctx, server)
	return i, nil
}

// Fork returns a process that has run no user code.
func (i *Interpreter) Fork(ctx context.Context) (*Process, error) {
	for {
		i.waiting.Add(1)
		select {
		case i.arrived <- struct{}{}:
		default:
		}
		select {
		case next := <-i.spare:
			if next.err != nil || !next.process.hasExited() {
				return next.process, next.err
			}
			next.process.Close()
		case <-i.closed:
			return nil, errors.New("the Python interpreter has been closed")
		case <-ctx.Done():
			i.waiting.Add(-1)
			return nil, context.Cause(ctx)
		}
	}
}

// Options are those that it was started with.
func (i *Interpreter) Options() Options { return i.options }

// Close ends the interpreter and all that it forked.
func (i *Interpreter) Close() {
	i.cancel()
	<-i.closed
}

func (i *Interpreter) supply(ctx context.Context, server *ForkServer) {
	defer close(i.closed)
	defer func() { server.Close() }()
	for {
		var next forked
		if next.process, next.err = server.Fork(); errors.Is(next.err, errServerGone) {
			server.Close()
			var replacement *ForkServer
			if replacement, next.err = i.warm(ctx); next.err == nil {
				server = replacement
				next.process, next.err = server.Fork()
			}
		}
		select {
		case i.spare <- next:
			i.awaitLull(next.process)
		case <-ctx.Done():
			if next.process != nil {
				next.process.Close()
			}
			return
		}
	}
}

// awaitLull keeps the next fork from taking a core from the load that a task waits for, unless that fork is awaited too.
func (i *Interpreter) awaitLull(loading *Process) {
	const longest = 20 * time.Millisecond
	if i.waiting.Add(-1) > 0 || loading == nil {
		return
	}
	for lull := time.After(longest); i.waiting.Load() == 0; {
		select {
		case <-i.arrived:
		case <-loading.lull:
			return
		case <-lull:
			return
		}
	}
}

// AllowNextFork says that a core is free, though the process may still be loading. The end of its load says so too.
func (p *Process) AllowNextFork() {
	select {
	case p.lull <- struct{}{}:
	default:
	}
}

func (i *Interpreter) warm(ctx context.Context) (*ForkServer, error) {
	p, err := i.launch()
	if err != nil {
		return nil, err
	}
	configure := struct {
		Command string `json:"command"`
		Preload bool   `json:"preload"`
		Settings
	}{"configure", true, i.options.Settings}
	stop := context.AfterFunc(ctx, p.Kill)
	defer stop()
	if err := p.Do(configure, nil, nil); err != nil {
		p.Close()
		if said := strings.TrimSpace(p.recentOutput()); said != "" {
			return nil, errors.New(said)
		}
		return nil, fmt.Errorf("%s %s before it was ready; is it Python? Choose one with --python", i.options.Python, p.Ending())
	}
	return p.Serve()
}

func (i *Interpreter) launch() (*Process, error) {
	python, err := exec.LookPath(i.options.Python)
	if err != nil {
		return nil, fmt.Errorf("cannot run Python: %w\n"+
			"Install Python 3.10 or newer (on Debian or Ubuntu: apt install python3 python3-jinja2 python3-pendulum),\n"+
			"or name one with --python or BARAM_PYTHON", err)
	}
	root, err := Unpack(i.options.Settings.CacheDir)
	if err != nil {
		return nil, fmt.Errorf("unpack the airflow package: %w", err)
	}
	secrets := mask.NewSet(mask.RulesOf(i.options.Settings.Conf))
	secrets.AddSettings(i.options.Settings.Conf)
	secrets.AddEnvironment(i.options.Env)
	secrets.Add(i.options.Secrets...)
	p, ends, err := newProcess(i.options.LoadTimeout, secrets)
	if err != nil {
		return nil, err
	}
	defer ends.close()

	cmd := exec.Command(python, filepath.Join(root, "boot.py"))
	cmd.Env = i.options.Env
	if os.Getenv("PYTHONHASHSEED") == "" {
		// Tasks made in a loop over a set then keep their ids across restarts.
		cmd.Env = append([]string{"PYTHONHASHSEED=0", "BARAM_FIXED_HASH_SEED=1"}, cmd.Env...)
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = ends.output, ends.output, []*os.File{ends.channel}
	// A session of its own keeps a terminal's Ctrl-C from reaching tasks before we decide what to do.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		p.exit(Ending{lost: true})
		p.Close()
		return nil, fmt.Errorf("cannot run Python: %w\nName a working one with --python or BARAM_PYTHON", err)
	}
	p.pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // the status says it all
		p.exit(Ending{Status: cmd.ProcessState.Sys().(syscall.WaitStatus)})
	}()
	return p, nil
}
