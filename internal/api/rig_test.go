package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/server"
)

// rig is a whole server in this process, on a home of its own. Its own requests are an admin's.
type rig struct {
	client
	home string
	// control is the command line's way in.
	control control.Client
	log     syncedBuffer
}

// newRig serves the files, which are given by their paths in the home, such as "dags/sales.py" or
// "baram.toml". It returns once the DAGs that are named have been loaded. They start paused.
func newRig(t testing.TB, files map[string]string, dagIDs ...string) *rig {
	t.Helper()
	r := &rig{client: client{TB: t}, home: t.TempDir()}
	for name, text := range files {
		path := filepath.Join(r.home, name)
		r.must(os.MkdirAll(filepath.Dir(path), 0o700))
		r.must(os.WriteFile(path, []byte(text), 0o600))
	}
	cfg, err := config.Load(config.Flags{Home: r.home, Dags: filepath.Join(r.home, "dags"), Listen: "127.0.0.1:0", Database: pgtest.Setting(t)})
	r.must(err)

	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, ctx, cfg, slog.New(slog.NewTextHandler(&r.log, nil))) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil || t.Failed() {
			t.Errorf("the server ended with %v, and said:\n%s", err, &r.log)
		}
	})
	r.await("the server", func() bool {
		if len(ended) > 0 {
			t.FailNow()
		}
		_, r.url, _ = strings.Cut(regexp.MustCompile(`serving url=\S+`).FindString(r.log.String()), "=")
		return r.url != ""
	})
	var done func() error
	r.control, done, err = server.Connect(ctx, cfg, server.Need{})
	r.must(err)
	r.must(done())
	r.client = r.as(access.Admin)
	for _, id := range dagIDs {
		r.await("the DAG "+id, func() bool {
			_, err := control.GetDAG.Call(ctx, r.control, id)
			return err == nil
		})
	}
	return r
}

// as returns the client of a new user, who is limited to the globs if there are any.
func (r *rig) as(role access.Role, globs ...string) client {
	r.Helper()
	name := fmt.Sprint(role, len(command(r, control.ListUsers, control.Nothing{})))
	command(r, control.CreateUser, control.NewUser{User: access.User{Name: name, Role: role, Scope: globs}})
	c := r.with("Authorization", "Bearer "+command(r, control.CreateToken, control.NewToken{User: name}).Secret)
	c.user = name
	return c
}

// command does what the command line would, and must succeed.
func command[In, Out any](r *rig, c control.Command[In, Out], in In) Out {
	r.Helper()
	out, err := c.Call(r.Context(), r.control, in)
	r.must(err)
	return out
}

// client makes requests with one login.
type client struct {
	testing.TB
	url, user string
	header    http.Header
}

// with returns a client that also sends a header, or with no value leaves it out.
func (c client) with(name, value string) client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	if c.header.Del(name); value != "" {
		c.header.Set(name, value)
	}
	return c
}

type answer struct {
	status int
	header http.Header
	text   string
}

// send makes a request such as "GET /api/v2/dags?limit=1", with a JSON body if one is given.
func (c client) send(request string, body ...string) answer {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	out, err := http.NewRequestWithContext(c.Context(), method, c.url+path, strings.NewReader(strings.Join(body, "")))
	c.must(err)
	if out.Header = c.header.Clone(); out.Header.Get("Content-Type") == "" {
		out.Header = c.with("Content-Type", "application/json").header
	}
	reply, err := http.DefaultClient.Do(out)
	c.must(err)
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	c.must(err)
	return answer{reply.StatusCode, reply.Header, string(text)}
}

// want is [client.send] for a reply that must have the status. It returns the reply's JSON object, if it is one.
func (c client) want(status int, request string, body ...string) (object map[string]any) {
	c.Helper()
	got := c.send(request, body...)
	if got.status != status {
		c.Fatalf("%s: status %d, want %d: %s", request, got.status, status, got.text)
	}
	_ = json.Unmarshal([]byte(got.text), &object)
	return object
}

func (c client) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// await returns once something has happened. Its limit only ends a test that would otherwise hang.
func (c client) await(what string, happened func() bool) {
	c.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting for %s", what)
		}
	}
}

type syncedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// pick follows a path such as "dags.0.dag_id" into JSON, where * takes every item of a list.
func pick(value any, path string) any {
	step, rest, _ := strings.Cut(path, ".")
	items, _ := value.([]any)
	object, _ := value.(map[string]any)
	index, err := strconv.Atoi(step)
	switch {
	case path == "":
		return value
	case step == "*":
		picked := []any{}
		for _, item := range items {
			picked = append(picked, pick(item, rest))
		}
		return picked
	case err == nil && index < len(items):
		return pick(items[index], rest)
	}
	if field, ok := object[step]; ok {
		return pick(field, rest)
	}
	return "absent"
}
