package interp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// Description is what a DAG file defines.
type Description struct {
	DAGs     []*dag.DAG
	Warnings []*dag.Problem
	Error    *dag.Problem
	// Inputs are the other files that the load read.
	Inputs []string
}

// Loaded says what a process holds after [Process.Load].
type Loaded struct {
	Error    *dag.Problem
	Forkable bool
	Tasks    map[string][]string // by DAG id
}

// Describe runs a DAG file and returns what it defines.
func (p *Process) Describe(ctx context.Context, file string, handle Handler) Description {
	var description Description
	if problem := p.runFile(ctx, fileCommand{Command: "describe", File: file}, handle, &description); problem != nil {
		return Description{Error: problem}
	}
	p.secrets.Problem(description.Error)
	p.secrets.Problem(description.Warnings...)
	return description
}

// Load runs a DAG file, so that the process can then run one of its tasks. A process loads once.
func (p *Process) Load(ctx context.Context, file string, handle Handler) Loaded {
	return p.load(ctx, fileCommand{Command: "load", File: file}, handle)
}

// LoadAlone is a little quicker than [Process.Load], and leaves a process that is not forkable.
func (p *Process) LoadAlone(ctx context.Context, file string, handle Handler) Loaded {
	return p.load(ctx, fileCommand{Command: "load", File: file, Alone: true}, handle)
}

func (p *Process) load(ctx context.Context, command fileCommand, handle Handler) Loaded {
	defer p.AllowNextFork()
	var loaded Loaded
	if problem := p.runFile(ctx, command, handle, &loaded); problem != nil {
		return Loaded{Error: problem}
	}
	p.secrets.Problem(loaded.Error)
	return loaded
}

type fileCommand struct {
	Command string `json:"command"`
	File    string `json:"file"`
	Alone   bool   `json:"alone,omitzero"`
}

func (p *Process) runFile(ctx context.Context, command fileCommand, handle Handler, outcome any) *dag.Problem {
	return p.Limited(ctx, command.File, "loading", command, handle, outcome)
}

// Limited is [Process.Do] for a command that runs code of a DAG file under the
// load timeout. It returns a problem if the process did not live to report one itself.
func (p *Process) Limited(ctx context.Context, file, doing string, command any, handle Handler, outcome any) *dag.Problem {
	defer context.AfterFunc(ctx, p.Kill)()
	var timedOut atomic.Bool
	if p.loadTimeout > 0 {
		defer time.AfterFunc(p.loadTimeout, func() {
			timedOut.Store(true)
			p.Abort()
		}).Stop()
	}
	err := p.Do(command, handle, outcome)
	if err == nil {
		return nil
	}
	if !errors.Is(err, ErrEnded) {
		return dag.Problemf(dag.Source{File: file}, "it defines something that baram cannot read: %s", p.secrets.Text(err.Error()))
	}

	p.killAfter(time.Second)
	p.Close()
	problem := blame(file, p.recentOutput())
	problem.Message = "Python " + p.Ending().String() + " while " + doing
	if timedOut.Load() {
		problem.Message = fmt.Sprintf("still %s after %s; move slow work into a task, or raise import_timeout", doing, p.loadTimeout)
	}
	return problem
}

var dumpedFrame = regexp.MustCompile(`(?m)^  File "(.+)", line (\d+) in .*$`)

// blame finds the DAG file's line in the stack that a dying process printed, innermost frame first.
func blame(file, output string) *dag.Problem {
	problem := &dag.Problem{Source: dag.Source{File: file}}
	if _, current, ok := strings.Cut(output, "Current thread"); ok {
		output = current
	}
	var frames []string
	for _, frame := range dumpedFrame.FindAllStringSubmatch(output, -1) {
		frames = append(frames, frame[0])
		if strings.HasPrefix(frame[1], file) {
			problem.File = frame[1]
			problem.Line, _ = strconv.Atoi(frame[2])
			problem.Traceback = "Stack (most recent call first):\n" + strings.Join(frames, "\n")
			break
		}
	}
	return problem
}
