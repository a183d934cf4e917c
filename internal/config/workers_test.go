package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWorkersSettings(t *testing.T) {
	machine(t, nil, nil)
	same(t, Workers{Stream: "baram", Lease: time.Minute}, load(t, Flags{}).Workers)

	root := machine(t, texts{tomlFile: `[workers]
nats = "tls://baram:hunter%402@a.example.com:4222, nats://token@b.example.com"
stream = "staging"
ca = "~/ca.pem"
local_queues = ["here", "light"]
lease = "10m"
servers = ["https://unused.example.com"]
`}, texts{WorkerKeyVariable: "a key that is long enough\n", "BARAM_WORKERS_LEASE": "45s"})
	c := load(t, Flags{Servers: "https://a.example.com/, https://b.example.com/baram"})
	same(t, Workers{
		NATS: "tls://baram:hunter%402@a.example.com:4222,nats://token@b.example.com", Stream: "staging", Key: "a key that is long enough",
		CA: filepath.Join(root, "ca.pem"), LocalQueues: []string{"here", "light"}, Lease: 45 * time.Second,
		Servers: []string{"https://a.example.com", "https://b.example.com/baram"},
	}, c.Workers)
	must(t, c.Workers.CheckKey())
	for _, secret := range []string{"hunter@2", "token", c.Workers.Key} {
		if !slices.Contains(c.Secrets(), secret) {
			t.Errorf("%q is not masked", secret)
		}
	}
}

func TestBadWorkersSettings(t *testing.T) {
	for line, want := range map[string]string{
		`nats = "baram:hunter2@host:4222"`:        "must be a URL such as nats://",
		`nats = "redis://:hunter2@host"`:          "must be a URL such as nats://",
		`nats = "nats://baram:hunter2/x@host"`:    "/ as %2F",
		`nats = "nats://baram:hunter2,more@host"`: ", as %2C",
		`stream = "a.b"`:                          "letters, digits",
		`lease = "1s"`:                            "at least 3s",
		`servers = ["baram.example.com"]`:         "must be a URL",
		`leese = "1m"`:                            "lease",
	} {
		machine(t, texts{tomlFile: "[workers]\n" + line}, nil)
		if _, err := Load(Flags{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
