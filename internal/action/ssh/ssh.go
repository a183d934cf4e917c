// Package ssh runs commands on other machines for the built-in SSHOperator and SSHHook.
//
// Each job has a connection of its own, and sends its command as it was written. A
// command does not outlast its job, so far as the host lets that be seen to.
package ssh

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
)

// spec is a job as Python describes it.
type spec struct {
	Target target `json:"target"`
	// Command is nil for a job that only logs in.
	Command *command `json:"command"`
}

// target says where to log in, and how. Its names are those of SSHHook.
type target struct {
	Host string `json:"remote_host"`
	Port int    `json:"port"`
	User string `json:"username"`

	Password    string `json:"password"`
	PrivateKey  string `json:"private_key"`
	Passphrase  string `json:"private_key_passphrase"`
	KeyFile     string `json:"key_file"`
	LookForKeys bool   `json:"look_for_keys"`

	HostKey            string `json:"host_key"`
	NoHostKeyCheck     bool   `json:"no_host_key_check"`
	AllowHostKeyChange bool   `json:"allow_host_key_change"`

	ConnTimeout   dag.Duration `json:"conn_timeout"`
	BannerTimeout dag.Duration `json:"banner_timeout"`
	AuthTimeout   dag.Duration `json:"auth_timeout"`
	Keepalive     dag.Duration `json:"keepalive_interval"`

	Ciphers      []string            `json:"ciphers"`
	Disabled     map[string][]string `json:"disabled_algorithms"`
	ProxyCommand string              `json:"host_proxy_cmd"`

	// Home and Agent are the task's home folder and SSH_AUTH_SOCK.
	Home  string `json:"home"`
	Agent string `json:"agent"`
}

func (t *target) address() string { return net.JoinHostPort(t.Host, strconv.Itoa(t.Port)) }

// Kind is the [action.Kind] of SSH commands.
type Kind struct {
	// KillGrace is how long a command that is being stopped has from SIGTERM to SIGKILL.
	KillGrace time.Duration
	// Env is the environment of proxy commands.
	Env []string

	logins     sync.Map   // for each address, a channel with a place for each login under way
	knownHosts sync.Mutex // held from reading that file to adding to it
}

// Run logs in and runs the job's command. An exit status other than 0 is a value, not an error.
func (k *Kind) Run(ctx context.Context, job *action.Job) (any, error) {
	var s spec
	if err := json.Unmarshal(job.Spec, &s); err != nil {
		return nil, fmt.Errorf("an SSH argument has the wrong type: %w", err)
	}
	conn, err := k.connect(ctx, &s.Target, job.Log)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	if s.Command == nil {
		return nil, nil
	}
	return conn.run(ctx, s.Command, k.KillGrace)
}
