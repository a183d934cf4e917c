package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/tasklog"
)

// A process that a command leaves in the background may hold its output open. The output counts as
// complete once less than a trickle has come for this long after the exit.
const (
	lingerRound = time.Second
	trickle     = 4 << 10
)

type command struct {
	Text        string            `json:"text"`
	Environment map[string]string `json:"environment"`
	Terminal    bool              `json:"get_pty"`
	// Timeout limits how long the command may go without output.
	Timeout dag.Duration `json:"timeout"`
	// Quiet keeps the output from the log.
	Quiet      bool `json:"quiet"`
	KeepStdout bool `json:"keep_stdout"`
	KeepStderr bool `json:"keep_stderr"`
}

// result is a job's value.
type result struct {
	Status int    `json:"status"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Overflow names the streams that were too long to keep.
	Overflow []string `json:"overflow,omitempty"`
}

// prepare opens a session in which nothing runs yet.
func (c *connection) prepare(ctx context.Context, cmd *command) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, orDefault(c.target.AuthTimeout, defaultTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	s, err := c.openSession()
	if err != nil {
		return nil, fmt.Errorf("cannot open a session on %s: %w", c.target.address(), err)
	}
	if cmd.Terminal {
		if err := s.askTerminal(); err != nil {
			return nil, fmt.Errorf("cannot get a terminal on %s, which get_pty or sudo asks for: %w", c.target.address(), err)
		}
	}
	var declined []string
	for _, name := range slices.Sorted(maps.Keys(cmd.Environment)) {
		if errors.Is(s.ask("env", struct{ Name, Value string }{name, cmd.Environment[name]}), errDeclined) {
			declined = append(declined, name)
		}
	}
	if len(declined) > 0 {
		c.log.Note(tasklog.Warning, fmt.Sprintf("the command runs without %s of its environment. Add them to AcceptEnv in the host's sshd_config",
			strings.Join(declined, ", ")))
	}
	return s, context.Cause(ctx)
}

// execution is a command that has been sent.
type execution struct {
	*session
	conn           *connection
	cmd            *command
	stdout, stderr output
	failed         chan error    // gets why it did not start
	heard          chan struct{} // is ready after output
	received       atomic.Int64
	// logging counts the streams that wait for the log, as on a worker whose server is away. They hear nothing meanwhile.
	logging atomic.Int32
}

func (c *connection) run(ctx context.Context, cmd *command, killGrace time.Duration) (*result, error) {
	s, err := c.prepare(ctx, cmd)
	if err != nil {
		return nil, err
	}
	e := &execution{session: s, conn: c, cmd: cmd, failed: make(chan error, 1), heard: make(chan struct{}, 1)}
	e.stdout = output{log: e.log, keep: cmd.KeepStdout, heard: e.hear}
	e.stderr = output{log: e.log, keep: cmd.KeepStderr, heard: e.hear}

	var busy sync.WaitGroup
	busy.Go(func() { e.stdout.drain(s) })
	busy.Go(func() { e.stderr.drain(s.Stderr()) })
	busy.Go(func() {
		if err := s.exec(cmd.Text); errors.Is(err, errDeclined) {
			e.failed <- fmt.Errorf("%s declined to run the command. Check that the account may run commands, and not only SFTP", c.target.address())
		}
		_ = s.CloseWrite()
	})
	err = e.await(ctx, killGrace)
	_ = c.Close() // the streams still yield what has arrived
	if busy.Wait(); err != nil {
		return nil, err
	}
	return e.result(), nil
}

func (e *execution) log(text []byte) {
	if e.cmd.Quiet {
		return
	}
	e.logging.Add(1)
	defer e.logging.Add(-1)
	_, _ = e.conn.log.Write(text) // a task must not fail for its log
	e.hear(0)
}

func (e *execution) hear(size int) {
	e.received.Add(int64(size))
	select {
	case e.heard <- struct{}{}:
	default:
	}
}

// await returns nil once the exit status and all the output are here.
func (e *execution) await(ctx context.Context, killGrace time.Duration) error {
	timeout := time.Duration(e.cmd.Timeout)
	for {
		var silence <-chan time.Time
		if timeout > 0 {
			silence = time.After(timeout)
		}
		select {
		case <-e.heard:
		case err := <-e.failed:
			return err
		case <-e.exited:
			return e.awaitOutput(ctx)
		case <-e.closed:
			if isClosed(e.exited) {
				return e.awaitOutput(ctx)
			}
			if e.conn.ping(defaultTimeout) == nil {
				return fmt.Errorf("%s ended the session and gave no exit status", e.conn.target.address())
			}
			return e.conn.lost("before the command's exit status came. The command may still be running there")
		case <-silence:
			if e.logging.Load() > 0 || len(e.heard) > 0 {
				continue
			}
			e.stop(killGrace)
			return fmt.Errorf("SSH command timed out: it printed nothing for its cmd_timeout of %s. Raise that, or set it to None", timeout)
		case <-ctx.Done():
			e.stop(killGrace)
			return context.Cause(ctx)
		}
	}
}

// awaitOutput waits for the output that follows the exit status. A ping's answer comes after all that the host has sent.
func (e *execution) awaitOutput(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = e.conn.Close() })()
	for {
		before, heldUp := e.received.Load(), e.logging.Load() > 0
		complete := within(lingerRound, e.closed)
		// To the library, a closed session and a lost connection look alike. OpenSSH never hangs up first; others may.
		if complete && (!e.cmd.KeepStdout || e.received.Load() == 0 || !e.conn.isOpenSSH()) {
			return nil
		}
		if e.conn.ping(defaultTimeout) != nil {
			return e.conn.lost(fmt.Sprintf("after the command had exited with status %d, and some of its output may be missing", e.status))
		}
		if complete || !heldUp && e.logging.Load() == 0 && e.received.Load()-before < trickle {
			return nil
		}
	}
}

func (e *execution) result() *result {
	if e.signal != "" {
		e.conn.log.Note(tasklog.Warning, "the command was ended by SIG"+e.signal)
	}
	r := &result{Status: e.status, Stdout: e.stdout.kept, Stderr: e.stderr.kept}
	if e.stdout.overflow {
		r.Overflow = append(r.Overflow, "stdout")
	}
	if e.stderr.overflow {
		r.Overflow = append(r.Overflow, "stderr")
	}
	return r
}

func (c *connection) isOpenSSH() bool { return bytes.HasPrefix(c.ServerVersion(), []byte(openSSH)) }

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func within(limit time.Duration, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-time.After(limit):
		return false
	}
}
