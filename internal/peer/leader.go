package peer

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	dialPatience = 2 * time.Second
	idleLimit    = 30 * time.Second
)

// ErrUncertain is the failure of a request that may have changed something. After any other, it can be sent again.
var ErrUncertain = errors.New("the leading server went away, so this may or may not have taken effect")

// Leader is the way to one server, for as long as it leads.
type Leader struct {
	// Address is where its card says that it answers.
	Address string

	tls *tls.Config
	// A change gets a new connection, whose handshake shows that the leader is still there before anything is sent.
	reused, fresh *http.Transport
}

// Reach reads a card. It makes no connection yet.
func Reach(text []byte) (*Leader, error) {
	var c card
	if err := json.Unmarshal(text, &c); err != nil {
		return nil, fmt.Errorf("read the leader's card: %w", err)
	}
	config, err := c.tlsConfig()
	if err != nil {
		return nil, fmt.Errorf("read the leader's card: %w", err)
	}
	l := &Leader{Address: c.Address, tls: config}
	l.reused = &http.Transport{
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			name, _, _ := net.SplitHostPort(address)
			return l.dial(ctx, name)
		},
		DisableCompression: true, IdleConnTimeout: idleLimit, MaxIdleConnsPerHost: 32,
	}
	l.fresh = l.reused.Clone()
	l.fresh.DisableKeepAlives = true
	return l, nil
}

// Close ends the connections that are not in use.
func (l *Leader) Close() { l.reused.CloseIdleConnections() }

func (l *Leader) dial(ctx context.Context, name string) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialPatience}, Config: l.tls.Clone()}
	dialer.Config.ServerName = name
	conn, err := dialer.DialContext(ctx, "tcp", l.Address)
	if err != nil {
		return nil, fmt.Errorf("the leading server does not answer at %s: %w", l.Address, err)
	}
	return conn, nil
}

// DialCommands connects to what answers on the leader's own socket.
func (l *Leader) DialCommands(ctx context.Context) (net.Conn, error) {
	return l.dial(ctx, commandsName)
}

// PassCommand has the leader answer a command. After an error, nothing has been written.
func (l *Leader) PassCommand(w http.ResponseWriter, r *http.Request) error {
	return l.pass(commandsName, w, r)
}

// PassToSite has the leader answer a request for the API or a page. After an error, nothing has been written.
func (l *Leader) PassToSite(w http.ResponseWriter, r *http.Request) error {
	return l.pass(siteName, w, r)
}

func (l *Leader) pass(name string, w http.ResponseWriter, r *http.Request) (err error) {
	proxy := httputil.ReverseProxy{
		Transport: l.fresh, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "https", name, r.URL.RawQuery
			p.Out.Header["X-Forwarded-For"] = r.Header["X-Forwarded-For"]
			p.Out.Header.Set(clientHeader, r.RemoteAddr)
			p.Out.Header.Set(tlsHeader, strconv.FormatBool(r.TLS != nil))
			p.Out.Header.Del("Expect") // this server has answered that
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}
	onlyReads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.ContentLength == 0
	if onlyReads {
		proxy.Transport = l.reused
	}
	var connected atomic.Bool
	out := r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	out.Body = io.NopCloser(r.Body) // another leader may yet get it
	if proxy.ServeHTTP(w, out); err != nil && connected.Load() && !onlyReads {
		return ErrUncertain
	}
	return err
}
