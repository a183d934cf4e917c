package server

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/api"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/peer"
)

const (
	// leaderPatience is how long a request waits for there to be a leader, which is longer than a failover takes.
	leaderPatience = 15 * time.Second
	// probePatience is that of a health check, whose caller has less.
	probePatience = 2 * time.Second
	// roleHeader tells which of several servers one has reached.
	roleHeader = "Baram-Role"
)

// doors are the public address and the home's socket. They stay open while the server leads and while
// it stands by, and what comes through them goes to whichever [desk] there is, or waits for the next.
type doors struct {
	// open is called once there is something to say. Before that, connections wait.
	open func() error

	mu      sync.Mutex
	stops   []func()
	desk    *desk
	why     string        // there is no desk, or it is another server's
	changed chan struct{} // closed when the desk is replaced
}

// answer writes nothing if it fails.
type answer func(http.ResponseWriter, *http.Request) error

// desk is one leader, be it this server or another.
type desk struct {
	site, commands answer
	role           string

	busy sync.WaitGroup
	ctx  context.Context
	end  context.CancelFunc
}

func ownDesk(site, commands http.Handler, role string) *desk {
	always := func(handler http.Handler) answer {
		return func(w http.ResponseWriter, r *http.Request) error {
			handler.ServeHTTP(w, r)
			return nil
		}
	}
	return &desk{site: always(site), commands: always(commands), role: role}
}

func (h home) newDoors(public net.Listener, settings config.Access, log *slog.Logger) *doors {
	d := &doors{changed: make(chan struct{}), why: "is changing its role"}
	d.open = sync.OnceValue(func() error {
		private, err := h.listen()
		if err != nil {
			return err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.stops = []func(){
			runServer(api.NewServer(http.HandlerFunc(d.serveSite), settings.TrustedProxies, log), public),
			serveHTTP(private, http.HandlerFunc(d.serveCommand)),
		}
		return nil
	})
	return d
}

func (d *doors) close() {
	d.mu.Lock()
	stops := d.stops
	d.stops = nil
	d.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// explain completes "this server".
func (d *doors) explain(why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.why = why
}

// seat replaces the desk, which may be nil. The requests at the last one get some grace to end.
func (d *doors) seat(next *desk, grace time.Duration) {
	if next != nil {
		next.ctx, next.end = context.WithCancel(context.Background())
	}
	d.mu.Lock()
	last := d.desk
	close(d.changed)
	d.desk, d.changed = next, make(chan struct{})
	d.mu.Unlock()
	if last == nil {
		return
	}
	defer last.end()
	go func() {
		last.busy.Wait()
		last.end()
	}()
	select {
	case <-last.ctx.Done():
	case <-time.After(grace):
	}
}

// route tries one desk after another, for as long as that is safe.
func (d *doors) route(w http.ResponseWriter, r *http.Request, patience time.Duration, of func(*desk) answer) error {
	giveUpAt := time.Now().Add(patience)
	for {
		d.mu.Lock()
		desk, changed, err := d.desk, d.changed, errors.New("this server "+d.why)
		if desk != nil {
			desk.busy.Add(1)
		}
		d.mu.Unlock()
		if desk != nil {
			err = desk.serve(w, r, of(desk))
		}
		if err == nil || errors.Is(err, peer.ErrUncertain) || time.Now().After(giveUpAt) {
			return err
		}
		select {
		case <-r.Context().Done():
			return err
		case <-changed:
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (d *desk) serve(w http.ResponseWriter, r *http.Request, answer answer) error {
	defer d.busy.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	if d.role != "" {
		w.Header().Set(roleHeader, d.role)
	}
	if d.role == standbyRole && isProbe(r) {
		defer time.AfterFunc(probePatience, cancel).Stop() // the leader may be frozen
	}
	return answer(w, r.WithContext(ctx))
}

func (d *doors) serveCommand(w http.ResponseWriter, r *http.Request) {
	if err := d.route(w, r, leaderPatience, func(d *desk) answer { return d.commands }); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

// serveSite does not say why it fails, since that names machines and nobody has logged in.
func (d *doors) serveSite(w http.ResponseWriter, r *http.Request) {
	patience := leaderPatience
	if isProbe(r) {
		patience = 0
	}
	err := d.route(w, r, patience, func(d *desk) answer { return d.site })
	if err == nil {
		return
	}
	w.Header().Set(roleHeader, standbyRole)
	w.Header().Set("Content-Type", "application/json")
	if isProbe(r) {
		_ = json.NewEncoder(w).Encode(api.Leaderless())
		return
	}
	detail := "this server reaches no leader, or no database; its log says which"
	if errors.Is(err, peer.ErrUncertain) {
		detail = err.Error()
	}
	w.Header().Set("Retry-After", "5")
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = json.NewEncoder(w).Encode(map[string]string{"detail": detail})
}

func isProbe(r *http.Request) bool {
	path := r.URL.Path
	return r.Method == http.MethodGet && (path == "/health" || strings.HasSuffix(path, "/api/v1/health") || strings.HasSuffix(path, "/api/v2/monitor/health"))
}

func serveHTTP(listener net.Listener, handler http.Handler) (stop func()) {
	return runServer(&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}, listener)
}

func runServer(server *http.Server, listener net.Listener) (stop func()) {
	go func() { _ = server.Serve(listener) }()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}
