package ssh

import (
	_ "embed"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/tasklog"
)

const (
	openSSH = "SSH-2.0-OpenSSH_"
	// stopPatience is how long stopping may take beyond the command's grace.
	stopPatience = 10 * time.Second
	// deathTime is how long the news of a killed command may take.
	deathTime = 2 * time.Second
)

//go:embed sweep.sh
var sweepScript string

// OpenSSH delivers signals since 7.9.
var beforeSignals = regexp.MustCompile(`^` + openSSH + `([1-6]\.|7\.[0-8])`)

// stop ends the command, which closing the connection would not do, and says how that went.
func (e *execution) stop(grace time.Duration) {
	defer time.AfterFunc(grace+stopPatience, func() { _ = e.conn.Close() }).Stop()
	switch {
	case e.terminate(grace) && isClosed(e.exited):
		e.conn.log.Note(tasklog.Info, "the remote command has been ended")
	case e.cmd.Terminal:
		e.conn.log.Note(tasklog.Warning, "the remote command could not be signalled, and gets only the SIGHUP of its terminal")
	default:
		e.conn.log.Note(tasklog.Warning, fmt.Sprintf(
			"the remote command could not be ended, and may still be running on %s. With get_pty=True it would get SIGHUP", e.conn.target.Host))
	}
}

// terminate reports whether the session has closed, which it does when no process holds its output any more.
func (e *execution) terminate(grace time.Duration) bool {
	if e.kill("TERM") {
		if within(grace, e.closed) || e.kill("KILL") && within(deathTime, e.closed) {
			return true
		}
		grace = 0
	} else if !e.conn.neverSignals() {
		// Most likely the account has a forced command, which a sweep would only start once more.
		return isClosed(e.closed)
	}
	return e.conn.sweep(grace) && within(deathTime, e.closed)
}

// kill has the host signal the command's process group.
func (s *session) kill(signal string) bool {
	return s.ask("signal", struct{ Name string }{signal}) == nil
}

// neverSignals reports whether OpenSSH would decline a signal for any command. Some versions do so for root.
func (c *connection) neverSignals() bool {
	return c.isOpenSSH() && (c.User() == "root" || beforeSignals.Match(c.ServerVersion()))
}

// sweep ends the command from a second session. That has a terminal, for two reasons: a key with a
// forced command is usually denied one, and a forced command that does start is hung up on.
func (c *connection) sweep(grace time.Duration) bool {
	s, err := c.openSession()
	if err != nil || s.askTerminal() != nil {
		return false
	}
	defer func() { _ = s.Close() }()
	go func() { _, _ = io.Copy(io.Discard, s) }()
	return s.exec(sweepCommand(grace)) == nil && within(grace+stopPatience/2, s.exited) && s.status == 0
}

// sweepCommand is on one line, since the login shell may be csh.
func sweepCommand(grace time.Duration) string {
	var words []string
	for line := range strings.Lines(sweepScript) {
		if !strings.HasPrefix(line, "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return fmt.Sprintf("exec sh -c '%s' sh %.0f", strings.Join(words, " "), grace.Seconds())
}
