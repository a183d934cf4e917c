package interp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/baram-project/baram/internal/leftover"
)

var errServerGone = errors.New("the Python process to fork from has died")

// ForkServer is a process that makes copies of itself.
type ForkServer struct {
	process *Process
	gone    chan struct{}

	// One request at a time: were both ends blocked in a write, neither would read.
	mu       sync.Mutex
	starting chan *Process // the child that has been asked for
	started  chan error
}

type forkEvent struct {
	Started, Exited int
	Failed          string
	Shell           *Shell
	Status          syscall.WaitStatus
	CPU             float64
	PeakMemory      int64 `json:"peak_memory"`
}

// Serve turns the process into a fork server, which then owns it.
func (p *Process) Serve() (*ForkServer, error) {
	// Its answer shows that it has read the command, and will not take a request for part of it.
	if err := p.command(map[string]string{"command": "serve"}); err != nil || !p.lines.Scan() {
		p.Close()
		return nil, errServerGone
	}
	s := &ForkServer{process: p, gone: make(chan struct{}), starting: make(chan *Process, 1), started: make(chan error, 1)}
	go s.watch()
	return s, nil
}

// A request's first byte says what is wanted.
const (
	wantFork  = "f"
	wantShell = "s"
)

// Fork returns a copy of the server's process.
func (s *ForkServer) Fork() (*Process, error) { return s.start(wantFork) }

// ForkOrShell returns the task's command itself, if that needs nothing more of Python.
func (s *ForkServer) ForkOrShell(request ShellRequest) (*Process, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	p, err := s.start(wantShell + string(text) + "\n")
	if err == nil && p.shell != nil && p.shell.Folder != "" {
		if p.folder, err = leftover.Adopt(p.shell.Folder); err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, err
}

func (s *ForkServer) start(wanted string) (*Process, error) {
	child, ends, err := newProcess(s.process.loadTimeout, s.process.secrets.Clone())
	if err != nil {
		return nil, err
	}
	err = s.request(wanted, child, ends)
	ends.close()
	if err != nil {
		child.exit(Ending{lost: true})
		child.Close()
		return nil, err
	}
	return child, nil
}

func (s *ForkServer) request(wanted string, child *Process, ends childEnds) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.starting <- child:
	case <-s.gone:
		return errServerGone
	}
	// Fd makes the descriptors blocking, as Python expects them.
	rights := syscall.UnixRights(int(ends.channel.Fd()), int(ends.output.Fd()))
	n, _, err := s.process.channel.WriteMsgUnix([]byte(wanted), rights, nil)
	if err == nil && n < len(wanted) {
		_, err = io.WriteString(s.process.channel, wanted[n:])
	}
	if err != nil {
		s.process.Kill()
	}
	select {
	case err := <-s.started:
		return err
	case <-s.gone:
	}
	select {
	case err := <-s.started: // it answered just before it went
		return err
	default:
		return errServerGone
	}
}

func (s *ForkServer) watch() {
	defer close(s.gone)
	children := map[int]*Process{}
	for s.process.lines.Scan() {
		var event forkEvent
		if json.Unmarshal(s.process.lines.Bytes(), &event) != nil {
			break
		}
		// The process may have run the user's code, so nothing that it says is taken on trust.
		if event.Exited != 0 && children[event.Exited] == nil {
			continue
		}
		if event.Exited == 0 && (len(s.starting) == 0 || event.Started < 0 || children[event.Started] != nil) {
			break
		}
		if event.Exited != 0 {
			children[event.Exited].exit(Ending{
				Status: event.Status, CPU: time.Duration(event.CPU * float64(time.Second)), PeakMemory: event.PeakMemory,
			})
			delete(children, event.Exited)
			continue
		}
		if child := <-s.starting; event.Started == 0 {
			s.started <- fmt.Errorf("cannot start a process: %s", event.Failed)
		} else {
			child.pid, child.shell, children[event.Started] = event.Started, event.Shell, child
			s.started <- nil
		}
	}
	// Nobody is left to say when these end, so end them.
	for _, child := range children {
		child.Kill()
		child.exit(Ending{lost: true})
	}
}

// Close ends the server, and any of its children that are left.
func (s *ForkServer) Close() {
	_ = s.process.channel.CloseWrite()
	s.process.killAfter(5 * time.Second)
	<-s.gone
	s.process.Close()
}
