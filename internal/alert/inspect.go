package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/alert/message"
	"github.com/baram-project/baram/internal/alert/route"
	"github.com/baram-project/baram/internal/alert/send"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/suggest"
)

// Routes lists the configured routes, one of each name.
func (o *Outbox) Routes() (routes []route.Route) {
	for _, r := range o.router.Routes {
		if !slices.ContainsFunc(routes, func(other route.Route) bool { return other.Name == r.Name }) {
			routes = append(routes, r)
		}
	}
	return routes
}

const readAtStart = "A server reads baram.toml when it starts"

// CheckRoute refuses a name that no route has.
func (o *Outbox) CheckRoute(name string) error {
	if _, ok := o.route(name); ok {
		return nil
	}
	var names []string
	for _, r := range o.Routes() {
		names = append(names, r.Name)
	}
	return fmt.Errorf("no route named %q%s\nThe routes are: %s. %s",
		name, suggest.Hint(name, names), cmp.Or(strings.Join(names, ", "), "none"), readAtStart)
}

// Trial is how a route took a sample.
type Trial struct {
	Route string `json:"route"`
	Kind  string `json:"kind"`
	Sent  bool   `json:"sent"`
	Error string `json:"error"`
}

// Test makes one attempt to send a sample to a route, or with no name to each. It ignores silences and the pace.
func (o *Outbox) Test(ctx context.Context, name string) ([]Trial, error) {
	routes := o.Routes()
	if name != "" {
		if err := o.CheckRoute(name); err != nil {
			return nil, err
		}
		r, _ := o.route(name)
		routes = []route.Route{r}
	}
	if len(routes) == 0 {
		return nil, errors.New("there are no routes; add an [[alerts]] table with a kind and a url to baram.toml\n" + readAtStart)
	}
	trials := make([]Trial, len(routes))
	var all sync.WaitGroup
	for i, r := range routes {
		all.Go(func() {
			trials[i] = Trial{Route: r.Name, Kind: r.Kind, Sent: true}
			if failure := o.deliver(ctx, r, message.Message{ID: rand.Text(), Events: []message.Event{o.sample(r)}}); failure != nil {
				trials[i].Sent, trials[i].Error = false, failure.Reason
			}
		})
	}
	all.Wait()
	return trials, nil
}

// sample is a failed run, but a program behind a webhook is never given a type that its route does not list.
func (o *Outbox) sample(r route.Route) message.Event {
	event := message.Sample(time.Now(), o.router.BaseURL)
	if send.Kind(r.Kind) == send.Webhook && !slices.Contains(r.On, event.Type) {
		event.Type = r.On[0]
	}
	return event
}

// List returns the newest alerts first, and says of each that is not sent why.
func (o *Outbox) List(ctx context.Context, filter store.AlertFilter) ([]store.Alert, error) {
	alerts, err := o.Store.Alerts(ctx, filter)
	var resendable []int64
	if err == nil {
		resendable, err = o.Store.ResendableAlerts(ctx)
	}
	o.mu.Lock()
	started := o.delivery != nil
	o.mu.Unlock()
	for i, a := range alerts {
		_, alerts[i].Resendable = slices.BinarySearch(resendable, a.ID)
		switch _, known := o.route(a.Route); {
		case a.State != store.AlertPending:
		case !known:
			alerts[i].Reason = goneReason(a.Route)
		case a.Reason != "":
		case !started:
			alerts[i].Reason = "no server is running"
		case a.MessageID == "":
			alerts[i].Reason = "it waits for the pace, or behind an earlier message"
		default:
			alerts[i].Reason = "it is being sent"
		}
	}
	return alerts, err
}
