package ssh

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/baram-project/baram/internal/action"
)

// proxy is a connection over the input and output of a local command.
type proxy struct {
	net.Conn
	end func()
}

func startProxy(command string, env []string, log action.Log) (net.Conn, error) {
	ours, theirs := net.Pipe()
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, theirs, log
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the proxy command: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // what it had to say is in the log
		_ = theirs.Close()
	}()
	go func() {
		_, _ = io.Copy(input, theirs)
		_ = theirs.Close()
	}()
	return &proxy{Conn: ours, end: sync.OnceFunc(func() {
		select {
		case <-exited:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-exited
		}
	})}, nil
}

func (p *proxy) Close() error {
	defer p.end()
	return p.Conn.Close()
}
