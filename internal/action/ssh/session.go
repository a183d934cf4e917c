package ssh

import (
	"errors"

	"golang.org/x/crypto/ssh"
)

// killedStatus is what the provider reports for a command that a signal ended.
const killedStatus = -1

// session is a channel for one command. The library's own type would not tell of an exit while
// the output is open, nor whether a signal was delivered.
type session struct {
	ssh.Channel
	exited chan struct{} // closed once status is set
	closed chan struct{} // closed once nothing more can come
	status int
	signal string
}

func (c *connection) openSession() (*session, error) {
	channel, requests, err := c.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	s := &session{Channel: channel, exited: make(chan struct{}), closed: make(chan struct{})}
	go func() {
		defer close(s.closed)
		for request := range requests {
			if !isClosed(s.exited) && s.readExit(request) {
				close(s.exited)
			}
			_ = request.Reply(false, nil) // only if one is wanted
		}
	}()
	return s, nil
}

func (s *session) readExit(request *ssh.Request) bool {
	var exit struct{ Status uint32 }
	var killed struct {
		Signal string
		Rest   []byte `ssh:"rest"`
	}
	switch {
	case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil:
		s.status = int(exit.Status)
	case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &killed) == nil:
		s.status, s.signal = killedStatus, killed.Signal
	default:
		return false
	}
	return true
}

var errDeclined = errors.New("the host declined")

// ask makes one of the requests of RFC 4254, section 6.
func (s *session) ask(name string, fields any) error {
	granted, err := s.SendRequest(name, true, ssh.Marshal(fields))
	if err == nil && !granted {
		return errDeclined
	}
	return err
}

func (s *session) askTerminal() error {
	const noModes = "\x00"
	return s.ask("pty-req", struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}{Term: "vt100", Columns: 80, Rows: 24, Modes: noModes})
}

func (s *session) exec(text string) error { return s.ask("exec", struct{ Command string }{text}) }
