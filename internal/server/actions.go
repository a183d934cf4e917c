package server

import (
	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/action/pod"
	"github.com/baram-project/baram/internal/action/ssh"
	"github.com/baram-project/baram/internal/config"
)

// actions are what the built-in operators can ask for, by the names that Python uses.
func actions(cfg *config.Config) map[string]action.Kind {
	return map[string]action.Kind{
		"pod": pod.New(),
		"ssh": &ssh.Kind{KillGrace: cfg.KillGrace, Env: usersEnvironment()},
	}
}
