package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Wire carries connections to a server on loopback, which need not be PostgreSQL, and fails as a network does.
type Wire struct {
	// URL is the one that it was made for, by way of the wire.
	URL string

	cut    sync.RWMutex
	isCut  atomic.Bool
	losing atomic.Int64
}

// NewWire leads to the host and port of a URL, until the test ends.
func NewWire(t testing.TB, to string) *Wire {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return NewWireFrom(t, listener, to)
}

// NewWireFrom begins at a listener, which it closes in the end.
func NewWireFrom(t testing.TB, listener net.Listener, to string) *Wire {
	t.Helper()
	address, err := url.Parse(to)
	must(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	w := &Wire{URL: address.String()}
	t.Cleanup(func() {
		w.Mend()
		_ = listener.Close()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.join(client, target)
		}
	}()
	return w
}

// Cut holds back all that is sent, either way. Neither end is told.
func (w *Wire) Cut() {
	if !w.isCut.Swap(true) {
		w.cut.Lock()
	}
}

// Mend delivers what was held back, however late that is.
func (w *Wire) Mend() {
	if w.isCut.Swap(false) {
		w.cut.Unlock()
	}
}

// LoseCommits breaks the connection of each of the next n commits, after PostgreSQL has made it and before the client hears so.
func (w *Wire) LoseCommits(n int) { w.losing.Store(int64(n)) }

// Losing reports whether some of those commits are still to come.
func (w *Wire) Losing() bool { return w.losing.Load() > 0 }

func (w *Wire) join(client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	go w.carry(client, server)
	w.carry(server, client)
}

var committed = []byte("C\x00\x00\x00\x0bCOMMIT\x00")

func (w *Wire) carry(from, to net.Conn) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		w.cut.RLock()
		lost := bytes.Contains(buffer[:n], committed) && w.losing.Add(-1) >= 0
		w.cut.RUnlock()
		if err != nil || lost {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
