package ssh

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
)

// What needs a host is tested against OpenSSH, in cmd/baram.

func TestOutputIsLoggedInWholeLinesAndKeptAsItCame(t *testing.T) {
	const text = "one\r\ntwo\nno end"
	var logged []string
	o := output{log: func(text []byte) { logged = append(logged, string(text)) }, keep: true, heard: func(int) {}}
	o.drain(iotest.OneByteReader(strings.NewReader(text)))
	if want := []string{"one\n", "two\n", "no end\n"}; !slices.Equal(logged, want) || string(o.kept) != text {
		t.Errorf("logged %q and kept %q", logged, o.kept)
	}
}

func TestWaitingForTheLogIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, log := io.Pipe()
		e := &execution{
			session: &session{exited: make(chan struct{}), closed: make(chan struct{})},
			conn:    &connection{log: action.Print(log)},
			cmd:     &command{Timeout: dag.Duration(time.Second)},
			heard:   make(chan struct{}, 1),
		}
		go e.log([]byte("a line\n"))
		time.AfterFunc(time.Minute, func() {
			_ = slow.Close()
			close(e.exited)
			close(e.closed)
		})
		if err := e.await(t.Context(), 0); err != nil {
			t.Error(err)
		}
	})
}

func TestSweepSurvivesAnyLoginShell(t *testing.T) {
	command := sweepCommand(5 * time.Second)
	if strings.Count(command, "'") != 2 || strings.ContainsAny(command, "\n!\\") {
		t.Errorf("csh or fish would read this in another way: %s", command)
	}
}

func TestUserConfig(t *testing.T) {
	home := t.TempDir()
	const config = `
Host direct.internal
  ProxyCommand none
Host *.internal
  ProxyCommand ssh -W %h:%p gate
  IdentityFile ~/keys/%r
`
	if err := os.CopyFS(home, fstest.MapFS{".ssh/config": {Data: []byte(config)}}); err != nil {
		t.Fatal(err)
	}
	key := filepath.Join(home, "keys/deploy")
	for _, c := range []struct{ host, password, proxy, keyFile, err string }{
		{host: "db.internal", proxy: "ssh -W db.internal:22 gate", keyFile: key},
		{host: "db.internal", password: "word", proxy: "ssh -W db.internal:22 gate"},
		{host: "direct.internal", keyFile: key},
		{host: "other"},
		{host: "$(date).internal", err: "cannot go into the ProxyCommand"},
		{host: "-v.internal", err: "cannot go into the ProxyCommand"},
	} {
		to := target{Host: c.host, Port: 22, User: "deploy", Password: c.password, Home: home}
		err := to.readUserConfig(action.Print(io.Discard))
		if (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: error %v, want %q", c.host, err, c.err)
		}
		if to.ProxyCommand != c.proxy || to.KeyFile != c.keyFile {
			t.Errorf("%s: proxy %q and key %q, want %q and %q", c.host, to.ProxyCommand, to.KeyFile, c.proxy, c.keyFile)
		}
	}
}
