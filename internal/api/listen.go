package api

import (
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/login"
)

// The limits on a client.
const (
	maxHeaders = 64 << 10
	// A request's headers, and all of it, must arrive within these.
	headerPatience, requestPatience = 10 * time.Second, time.Minute
	// Each piece of a reply must be taken within this, so a long download or stream lasts while it moves.
	piece, piecePatience = 64 << 10, 30 * time.Second

	maxConnections, maxConnectionsOfOne = 4096, 256
)

// NewServer returns a server for the handler, which slow clients and many connections cannot hold.
func NewServer(handler http.Handler, proxies []netip.Prefix, log *slog.Logger) *http.Server {
	open := &connections{proxies: proxies, clients: map[net.Conn]string{}, held: map[string]int{}}
	return &http.Server{
		Handler: impatient(handler), ConnState: open.count, MaxHeaderBytes: maxHeaders,
		ReadHeaderTimeout: headerPatience, ReadTimeout: requestPatience, WriteTimeout: piecePatience, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// connections closes those that are too many, in all or of one client.
type connections struct {
	proxies []netip.Prefix
	mu      sync.Mutex
	clients map[net.Conn]string
	held    map[string]int
}

func (c *connections) count(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	client, counted := c.clients[conn]
	switch {
	case state == http.StateNew:
		peer, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
		address := peer.Addr().Unmap()
		client = login.Network(address.String())
		if len(c.clients) >= maxConnections || c.held[client] >= maxConnectionsOfOne && !login.IsAmong(address, c.proxies) {
			_ = conn.Close()
			return
		}
		c.clients[conn] = client
		c.held[client]++
	case counted && (state == http.StateClosed || state == http.StateHijacked):
		delete(c.clients, conn)
		if c.held[client]--; c.held[client] == 0 {
			delete(c.held, client)
		}
	}
}

func impatient(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &impatientWriter{ResponseWriter: w, controller: http.NewResponseController(w)}
		out.relax()
		defer out.hurry() // what is still buffered
		handler.ServeHTTP(out, r)
	})
}

// impatientWriter has a deadline only while it writes, since a stream may be quiet for long.
type impatientWriter struct {
	http.ResponseWriter
	controller *http.ResponseController
	hasStatus  bool
}

// WriteHeader drops the second status that huma sets when a client leaves, of which net/http would warn.
func (w *impatientWriter) WriteHeader(status int) {
	if !w.hasStatus {
		w.hasStatus = true
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *impatientWriter) hurry() { _ = w.controller.SetWriteDeadline(time.Now().Add(piecePatience)) }
func (w *impatientWriter) relax() { _ = w.controller.SetWriteDeadline(time.Time{}) }

func (w *impatientWriter) Write(p []byte) (written int, err error) {
	defer w.relax()
	for n := 0; err == nil && written < len(p); written += n {
		w.hurry()
		n, err = w.ResponseWriter.Write(p[written:min(written+piece, len(p))])
	}
	return written, err
}

func (w *impatientWriter) FlushError() error {
	w.hurry()
	defer w.relax()
	return w.controller.Flush()
}

func (w *impatientWriter) Flush() { _ = w.FlushError() }

func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
