// Package pgtest gives tests a real PostgreSQL server, on a loopback port of its own.
//
// The variable POSTGRES names the program, which scripts/install-postgres.sh installs.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Password is in the URL of every database.
const Password = "pg-secret-for-tests"

// Server is a PostgreSQL server that keeps its port and its data when it is stopped.
// Its databases sort text as English does, like most that people have.
type Server struct {
	programs, dir string
	port          int
	account       *syscall.Credential
	databases     atomic.Int64
	sweeper       *exec.Cmd
	lifeline      io.Closer
}

var shared = sync.OnceValues(func() (*Server, error) { return launch(nil) })

// Database returns the URL of an empty database, on a server that all the tests of this process share.
func Database(t testing.TB) string {
	t.Helper()
	s, err := shared()
	must(t, err)
	address, name := s.newDatabase(t)
	t.Cleanup(func() { must(t, s.administer(`DROP DATABASE `+name+` WITH (FORCE)`)) })
	return address
}

// New starts a server for one test to disturb. Settings are lines of postgresql.conf. Unless they say so, it does not sync.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := launch(settings)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(s.lifeline.Close(), s.sweeper.Wait())) })
	return s
}

// Database returns the URL of an empty database.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	address, _ := s.newDatabase(t)
	return address
}

// Stop ends the server as an administrator would, which breaks off its sessions.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	must(t, s.run("pg_ctl", "stop", "--mode=fast"))
}

// Crash ends the server with no checkpoint, so that its next start is a recovery.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	must(t, s.run("pg_ctl", "stop", "--mode=immediate"))
}

// Start returns when a server that was stopped answers again.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	must(t, s.start())
}

// Freeze suspends the server's processes. Their connections stay open, and nothing answers on them.
func (s *Server) Freeze(t testing.TB) {
	t.Helper()
	must(t, s.script(`signal STOP`).Run())
}

// Thaw undoes [Server.Freeze].
func (s *Server) Thaw(t testing.TB) {
	t.Helper()
	must(t, s.script(`signal CONT`).Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func launch(settings []string) (*Server, error) {
	program, err := filepath.EvalSymlinks(os.Getenv("POSTGRES"))
	if err != nil || filepath.Base(program) != "postgres" {
		return nil, errors.New("POSTGRES does not name the program postgres; run make test-integration")
	}
	s := &Server{programs: filepath.Dir(program)}
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	// The sweeper waits for its input to close, so it also tidies up after a test that panics or is killed.
	s.sweeper = s.script(`read -r _; signal CONT; "$1/pg_ctl" stop --mode=immediate; rm -rf "$0"`)
	if s.lifeline, err = s.sweeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.leaveRoot(); err != nil {
		return nil, err
	}
	s.sweeper.SysProcAttr = &syscall.SysProcAttr{Credential: s.account, Setsid: true}
	if err := s.sweeper.Start(); err != nil {
		return nil, err
	}
	if err := s.initialise(settings); err != nil {
		return nil, err
	}
	return s, s.start()
}

// leaveRoot chooses another account for the server, which refuses to run as root.
func (s *Server) leaveRoot() error {
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) initialise(settings []string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	s.port = listener.Addr().(*net.TCPAddr).Port
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(Password), 0o644); err != nil {
		return err
	}
	err = s.run("initdb", "--username=baram", "--pwfile="+passwordFile, "--auth=scram-sha-256", "--no-sync",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
	if err != nil {
		return err
	}
	settings = append([]string{
		"listen_addresses = '127.0.0.1'", fmt.Sprint("port = ", s.port), "unix_socket_directories = ''",
		"max_connections = 300", "fsync = off",
	}, settings...)
	return os.WriteFile(filepath.Join(s.dir, "data", "postgresql.auto.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600)
}

func (s *Server) start() error {
	log := filepath.Join(s.dir, "log")
	if err := s.run("pg_ctl", "start", "--log="+log); err != nil {
		said, _ := os.ReadFile(log)
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "PGDATA=" + filepath.Join(s.dir, "data"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(filepath.Join(s.programs, program), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, args[0], err, output)
	}
	return nil
}

// script may signal the server: first the postmaster, so that it starts no more, and then its children.
func (s *Server) script(text string) *exec.Cmd {
	const signal = `signal() { pid=$(head -n 1 "$PGDATA/postmaster.pid") && kill -$1 $pid && { kill -$1 $(pgrep -P $pid) || :; }; }; `
	return s.command("/bin/sh", "-c", signal+text, s.dir, s.programs)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://baram:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.port, database)
}

func (s *Server) newDatabase(t testing.TB) (address, name string) {
	t.Helper()
	name = fmt.Sprint("test", s.databases.Add(1))
	must(t, s.administer(`CREATE DATABASE `+name))
	return s.url(name), name
}

func (s *Server) administer(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
