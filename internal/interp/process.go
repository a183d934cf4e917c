package interp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baram-project/baram/internal/leftover"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/session"
)

// outputPatience is how long output is awaited after an exit. Only a
// process that left the session can keep the pipe open that long.
const outputPatience = 500 * time.Millisecond

// Process is one Python process, or a command that stands in for one. It leads a session.
type Process struct {
	pid         int
	asked       time.Time // just before it began
	shell       *Shell
	folder      *leftover.Folder
	loadTimeout time.Duration

	conversation
	*output

	lull   chan struct{} // for [Process.AllowNextFork]
	exited chan struct{}
	ending Ending
	swept  sync.Once
	left   int
}

// childEnds are the descriptors that the process itself holds.
type childEnds struct{ channel, output *os.File }

func (e childEnds) close() {
	_ = e.channel.Close()
	_ = e.output.Close()
}

func newProcess(loadTimeout time.Duration, secrets *mask.Set) (*Process, childEnds, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, childEnds{}, err
	}
	pipe, output, err := os.Pipe()
	if err != nil {
		return nil, childEnds{}, errors.Join(err, ours.Close(), theirs.Close())
	}
	p := &Process{
		asked: time.Now(), loadTimeout: loadTimeout,
		conversation: converse(ours, secrets), output: drain(pipe, secrets),
		lull: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	return p, childEnds{theirs, output}, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "channel"), os.NewFile(uintptr(pair[1]), "channel")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// Secrets are those that the process has, its top-level code's too. They are masked in its output.
func (p *Process) Secrets() *mask.Set { return p.secrets }

// PID is also the id of the process's session.
func (p *Process) PID() int { return p.pid }

// Terminate asks the process's session to stop, and kills the process after grace.
func (p *Process) Terminate(grace time.Duration) {
	if !p.hasExited() && len(session.Signal(p.pid, syscall.SIGTERM)) == 0 {
		p.signal(syscall.SIGTERM) // it has not made its session yet
	}
	p.killAfter(grace)
}

// Abort makes the process print its stack and die, whatever it is doing.
func (p *Process) Abort() {
	p.signal(syscall.SIGUSR2)
	p.killAfter(time.Second)
}

// Kill kills the process. [Process.Close] sees to the rest of its session.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

func (p *Process) killAfter(grace time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Kill()
	}
}

func (p *Process) signal(signal syscall.Signal) {
	if !p.hasExited() {
		_ = syscall.Kill(p.pid, signal) // it may have just ended
	}
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *Process) exit(ending Ending) {
	p.ending = ending
	close(p.exited)
	// A process that it left may hold both open. What was written can still be read.
	_ = p.channel.CloseRead()
	if p.shell == nil {
		p.limitOutput()
	}
}

func (p *Process) limitOutput() { _ = p.pipe.SetReadDeadline(time.Now().Add(outputPatience)) }

// Ending waits for the process to exit.
func (p *Process) Ending() Ending {
	<-p.exited
	return p.ending
}

// LeftBehind is how many other processes [Process.Close] found in the session.
func (p *Process) LeftBehind() int { return p.left }

// KillSession kills what is alive of the process's session.
func (p *Process) KillSession() {
	p.Kill()
	<-p.exited
	p.swept.Do(func() {
		if p.mayHaveSession() {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			p.left, _ = session.Kill(ctx, p.pid) // one that is stuck in the kernel runs no more code
		}
		if p.shell != nil {
			p.limitOutput()
		}
		if p.folder != nil {
			_ = p.folder.Remove() // a sweep tries again
		}
	})
}

// mayHaveSession is false if the process's session is known to be over, and its id may be a stranger's.
// A command's task can outlast its session by any time, while a daemon holds its output.
func (p *Process) mayHaveSession() bool {
	if !p.hasExited() || p.ending.lost {
		return p.pid != 0
	}
	return !session.IsOver(p.pid, time.Since(p.asked))
}

// Close is [Process.KillSession], and waits for the last of the output.
func (p *Process) Close() {
	p.KillSession()
	<-p.drained
	_ = p.channel.Close()
	_ = p.pipe.Close()
}

// Ending is how a process ended, and what it used.
type Ending struct {
	Status     syscall.WaitStatus
	CPU        time.Duration
	PeakMemory int64
	lost       bool
}

// String continues a sentence whose subject is the process.
func (e Ending) String() string {
	switch {
	case e.lost:
		return "was killed because the Python process that forked it died"
	case !e.Status.Signaled():
		return fmt.Sprintf("exited with status %d", e.Status.ExitStatus())
	case e.Status.Signal() == syscall.SIGKILL:
		return fmt.Sprintf("was killed by SIGKILL, which most often means out of memory; it had used up to %d MB", e.PeakMemory>>20)
	}
	return fmt.Sprintf("was killed by %s (%s)", unix.SignalName(e.Status.Signal()), e.Status.Signal())
}

// Nudge tells the process that there is something for it to ask about. It
// kills a process that has not prepared for it.
func (p *Process) Nudge() { p.signal(syscall.SIGUSR1) }
