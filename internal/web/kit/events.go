package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/baram-project/baram/internal/live"
)

const (
	// Heartbeat is how often a quiet stream says something, so that proxies keep it and the page knows that it lives.
	Heartbeat = 5 * time.Second
	// breath is the least time between two events of a stream. The changes within it become one.
	breath = 400 * time.Millisecond
)

// streamChanges tells a page which kinds of record have changed after ?since=, in one ?dag= or in all.
func streamChanges(r *Request) error {
	dagID := r.FormValue("dag")
	if dagID != "" {
		if err := r.Caller.Scope.Check(dagID); err != nil {
			return err
		}
	}
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64) // with none, all has changed
	stream, err := r.stream(live.Moment(since), dagID)
	if err != nil {
		return err
	}
	defer stream.Close()

	for err = stream.Send("change", "", []live.Kind{}); err == nil && r.Method == http.MethodGet; {
		quiet, cancel := context.WithTimeout(r.Context(), Heartbeat)
		kinds, ended := nextKinds(quiet, stream.watcher)
		if cancel(); ended != nil {
			break
		}
		err = stream.Send("change", strconv.FormatInt(int64(stream.watcher.Seen), 10), kinds)
		time.Sleep(breath)
	}
	return nil
}

// nextKinds returns none if the context's time runs out first.
func nextKinds(ctx context.Context, watcher *live.Watcher) ([]live.Kind, error) {
	for ctx.Err() == nil {
		kinds, err := watcher.Next(ctx)
		if len(kinds) > 0 || errors.Is(err, live.ErrClosed) {
			return kinds, err
		} else if err == nil {
			time.Sleep(breath) // other DAGs are busy
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return []live.Kind{}, nil
	}
	return nil, ctx.Err()
}

// Stream sends server-sent events for as long as the request's login holds.
type Stream struct {
	r         *Request
	watcher   *live.Watcher
	checkedAt time.Time
}

// Stream begins the answer, unless the server has too many open. From then on the handler returns nil.
func (r *Request) Stream() (*Stream, error) { return r.stream(r.since, r.PathValue("dag")) }

func (r *Request) stream(since live.Moment, dagID string) (*Stream, error) {
	watcher, err := r.Site.Live.Watch(since, func(id string) bool {
		return r.Caller.Scope.Allows(id) && (dagID == "" || id == dagID || id == "")
	})
	if err != nil {
		return nil, Refuse(http.StatusServiceUnavailable, "%v", err)
	}
	r.W.Header().Set("Content-Type", "text/event-stream")
	r.W.Header().Set("X-Accel-Buffering", "no")
	return &Stream{r, watcher, time.Now()}, nil
}

// Close makes room for another stream.
func (s *Stream) Close() { s.watcher.Close() }

// Rest waits between two events. It reports false once the browser has left or the server is stopping.
func (s *Stream) Rest() bool {
	resting, cancel := context.WithTimeout(s.r.Context(), breath)
	defer cancel()
	<-resting.Done()
	_, err := s.watcher.Next(resting)
	return s.r.Context().Err() == nil && !errors.Is(err, live.ErrClosed)
}

// Send sends data as JSON. The id may be "". Once the login has ended or has other rights, it sends the event "end" and fails.
func (s *Stream) Send(event, id string, data any) error {
	if err := s.checkLogin(); err != nil {
		if StatusOf(err) == http.StatusUnauthorized {
			_ = s.send("end", "", err.Error()) // the browser may have left
		}
		return err
	}
	return s.send(event, id, data)
}

func (s *Stream) checkLogin() error {
	if time.Since(s.checkedAt) < breath {
		return nil
	}
	s.checkedAt = time.Now()
	now, err := s.r.currentCaller()
	if was := s.r.Caller; err == nil && (now.Role != was.Role || !slices.Equal(now.Scope, was.Scope)) {
		return Refuse(http.StatusUnauthorized, "the login's role or DAG limits have changed")
	}
	return err
}

func (s *Stream) send(event, id string, data any) error {
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	if id != "" {
		id = "id: " + id + "\n"
	}
	if _, err := fmt.Fprintf(s.r.W, "event: %s\n%sdata: %s\n\n", event, id, text); err != nil {
		return err
	}
	return http.NewResponseController(s.r.W).Flush()
}
