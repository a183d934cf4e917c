package server

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/store"
)

// awaitDatabase opens the database once it answers and no other server has it. Meanwhile, all who ask are told why it waits.
func (h home) awaitDatabase(ctx context.Context, cfg *config.Config, public *port, log *slog.Logger) (*store.Store, error) {
	var reason atomic.Pointer[string]
	stopAnswering := func() {}
	defer func() { stopAnswering() }()
	wait := func(why string) {
		before := reason.Swap(&why)
		if before == nil {
			stopAnswering = h.refuseAll(public, func() string { return "this server " + *reason.Load() })
		}
		if before == nil || *before != why {
			log.Warn("this server "+why, "url", public.url)
		}
	}

	options := h.storeOptions(cfg, "the server")
	options.Holder.Serving = true
	options.Holder.Waiting = func(other string) { wait("is a standby, since the database is in use by " + other) }
	for {
		s, err := h.openWith(ctx, cfg, options)
		if !errors.Is(err, store.ErrAway) {
			return s, err
		}
		if wait("waits for its database: " + err.Error()); !pause(ctx) {
			return nil, context.Cause(ctx)
		}
	}
}

// refuseAll answers 503 on the port and on the home's socket. Only the home's owner is told the reason, which names machines.
func (h home) refuseAll(public *port, reason func() string) (stop func()) {
	stopPublic := serveHTTP(public.lend(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = json.NewEncoder(w).Encode(map[string]string{"detail": "this server is a standby, or waits for its database; its log says which"})
	}))
	private, err := h.listen()
	if err != nil {
		return stopPublic // it fails again, and is reported, when the wait is over
	}
	stopPrivate := serveHTTP(private, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, reason(), http.StatusServiceUnavailable)
	}))
	return func() {
		stopPrivate()
		stopPublic()
	}
}

// port is the public address. It stays bound while one HTTP server after another answers on it.
type port struct {
	bound   *net.TCPListener
	secured net.Listener
	url     string
}

// lend returns a listener whose Close leaves the port bound. The last one must have been closed.
func (p *port) lend() net.Listener {
	_ = p.bound.SetDeadline(time.Time{}) // Accept reports a port that is closed
	return &loan{Listener: p.secured, bound: p.bound}
}

type loan struct {
	net.Listener
	bound     *net.TCPListener
	closed    atomic.Bool
	accepting sync.Mutex
}

func (l *loan) Accept() (net.Conn, error) {
	l.accepting.Lock()
	defer l.accepting.Unlock()
	if l.closed.Load() {
		return nil, net.ErrClosed
	}
	return l.Listener.Accept()
}

// Close returns when Accept has, so that this loan takes no connection of the next.
func (l *loan) Close() error {
	if l.closed.Swap(true) {
		return nil
	}
	err := l.bound.SetDeadline(time.Now())
	l.accepting.Lock()
	defer l.accepting.Unlock()
	return err
}
