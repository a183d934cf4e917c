package interp

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/baram-project/baram/internal/mask"
)

// saying returns our end of a channel on which a process says that much and hangs up, and then what it has heard.
func saying(t *testing.T, said []byte) (ours *net.UnixConn, heard <-chan []byte) {
	ours, file, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	theirs, err := net.FileConn(file)
	if _ = file.Close(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = theirs.Write(said)
		_ = theirs.(*net.UnixConn).CloseWrite()
	}()
	all := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(theirs)
		_ = theirs.Close()
		all <- text
	}()
	return ours, all
}

// Each call up to "next" gets one answer under its id, in order, whatever lies between them. One with no id gets none.
func FuzzConversation(f *testing.F) {
	f.Add([]byte("{\"id\": 1, \"op\": \"a\", \"args\": {}}\n{\"id\": 2, \"o\n\n{\"id\": 3, \"op\": \"mask\", \"args\": {\"secrets\": [\"x\"]}}\n{\"id\": 4, \"op\": \"next\"}\n"))
	f.Add([]byte("{\"op\": \"result\"}\n{\"id\": null, \"op\": \"a\"}\n"))
	f.Fuzz(func(t *testing.T, said []byte) {
		idsIn := func(text []byte) (ids []string) {
			for line := range bytes.Lines(text) {
				var call message
				if json.Unmarshal(line, &call) != nil {
					continue
				}
				if call.Op == "next" {
					break
				}
				if call.ID != nil {
					id, _ := json.Marshal(call.ID)
					ids = append(ids, string(id))
				}
			}
			return ids
		}
		ours, heard := saying(t, said)
		c := converse(ours, mask.NewSet(mask.Rules{}))
		_ = c.listen(func(_ string, args json.RawMessage) (any, error) { return args, nil })
		_ = ours.CloseWrite()
		answers := <-heard
		_ = ours.Close()
		if got, want := idsIn(answers), idsIn(said); !slices.Equal(got, want) || bytes.Count(answers, []byte("\n")) != len(want) {
			t.Fatalf("answered %q; want %q", got, want)
		}
	})
}

// Whatever a fork server says, its watcher ends, and each child that started has an ending.
func FuzzForkEvents(f *testing.F) {
	f.Add([]byte("{\"started\": 99999991}\n{\"failed\": \"no memory\"}\n{\"started\": 99999992, \"shell\": {}}\n{\"exited\": 99999991, \"status\": 9, \"cpu\": 0.1}\n"), uint8(3))
	f.Add([]byte("{\"exited\": 99999991}\n"), uint8(0))
	f.Add([]byte("{\"started\": 99999991}\n{\"started\": 99999991}\n"), uint8(2))
	f.Add([]byte("{\"started\": 99999991}\n"), uint8(0))
	f.Fuzz(func(t *testing.T, said []byte, asked uint8) {
		for line := range bytes.Lines(said) {
			var event forkEvent
			// The watcher kills the children that are left, so their ids must be past any that a kernel gives.
			if _ = json.Unmarshal(line, &event); event.Started != 0 && (event.Started < 1<<23 || event.Started > 1<<30) {
				t.Skip("that could be a real process")
			}
		}
		ours, heard := saying(t, said)
		children := make([]*Process, asked%4)
		s := &ForkServer{
			process: &Process{conversation: converse(ours, nil)},
			gone:    make(chan struct{}), starting: make(chan *Process, len(children)), started: make(chan error, len(children)),
		}
		for i := range children {
			children[i] = &Process{conversation: conversation{channel: new(net.UnixConn)}, output: new(output), exited: make(chan struct{})}
			s.starting <- children[i]
		}
		s.watch()
		_ = ours.Close()
		<-heard
		for i := range len(s.started) {
			if <-s.started == nil && !children[i].hasExited() {
				t.Fatalf("child %d would be awaited for ever", i)
			}
		}
	})
}
