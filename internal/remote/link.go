package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/fleet/wire"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/scheduler"
	"github.com/baram-project/baram/internal/store"
)

const (
	// retryPause paces the callers, who repeat a call at once.
	retryPause = 200 * time.Millisecond
	// maxConnections stays below what a server allows one client.
	maxConnections = 64
)

var (
	// errAway is what the worker repeats a call after.
	errAway       = fmt.Errorf("%w: %w", scheduler.ErrUnavailable, store.ErrAway)
	errNotAllowed = errors.New("the server does not let this worker in")
)

// link sends calls to the server that last answered a heartbeat.
//
// A call has no time limit of its own, since a large one may take long. It ends when its server misses a heartbeat.
type link struct {
	id, key string
	trust   *tls.Config

	mu      sync.Mutex
	current *route
	found   chan struct{} // closed when there is a route again
}

// route is the connections to one server.
type route struct {
	server    string
	transport *http.Transport
	ctx       context.Context
	cancel    context.CancelFunc
}

func (l *link) newRoute(server string) *route {
	r := &route{server: server, transport: &http.Transport{
		DialContext: (&net.Dialer{}).DialContext, TLSClientConfig: l.trust, DisableCompression: true,
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: 30 * time.Second,
	}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *route) close() {
	r.cancel()
	r.transport.CloseIdleConnections()
}

// use sends calls to a server that has answered. A standby only passes them on, so it displaces no other.
func (l *link) use(server string, standby bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch last := l.current; {
	case last == nil:
		close(l.found)
	case last.server == server || standby:
		return
	default:
		last.close()
	}
	l.current = l.newRoute(server)
}

// drop ends the calls to a server that has not answered.
func (l *link) drop(server string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil && l.current.server == server {
		l.current.close()
		l.current, l.found = nil, make(chan struct{})
	}
}

func (l *link) route() (*route, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, l.found
}

// send makes a call once. If its error is errAway, it may or may not have taken effect.
func send[In, Out any](ctx context.Context, l *link, call wire.Call[In, Out], in In) (out Out, err error) {
	r, found := l.route()
	if r == nil {
		err = fmt.Errorf("%w: no server answers", errAway)
	} else {
		calling, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(r.ctx, cancel)()
		if out, _, err = post(calling, l, r, call, in); !errors.Is(err, errAway) {
			return out, err
		}
		found = nil
	}
	select {
	case <-found:
	case <-ctx.Done():
	case <-time.After(retryPause):
	}
	return out, err
}

func post[In, Out any](ctx context.Context, l *link, r *route, call wire.Call[In, Out], in In) (out Out, _ http.Header, _ error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // an XCom is stored as it is sent
	if err := encoder.Encode(in); err != nil {
		return out, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server+wire.Path+call.Name, &body)
	if err != nil {
		return out, nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + l.key}, wire.WorkerHeader: {l.id}, "Content-Type": {"application/json"}}
	reply, err := r.transport.RoundTrip(request)
	if err != nil {
		return out, nil, awayError{err}
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return out, nil, awayError{err}
	}
	switch said := bytes.TrimSpace(text); reply.StatusCode {
	case http.StatusOK:
		if err = json.Unmarshal(text, &out); err != nil {
			err = awayError{errors.New("it answers as no baram server would")}
		}
	case wire.StatusStale:
		err = plan.ErrStale
	case wire.StatusRefused:
		err = errors.New(string(said))
	case http.StatusRequestEntityTooLarge:
		err = errors.New("a proxy before the server refuses a call of this size")
	case http.StatusUnauthorized:
		err = awayError{fmt.Errorf("%w: %.200s", errNotAllowed, said)}
	default:
		err = awayError{fmt.Errorf("it answers %s: %.200s", reply.Status, said)}
	}
	return out, reply.Header, err
}

type awayError struct{ cause error }

func (e awayError) Error() string   { return e.cause.Error() }
func (e awayError) Unwrap() []error { return []error{errAway, e.cause} }
