package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func leading(t *testing.T, site http.HandlerFunc) (*Post, *Leader) {
	t.Helper()
	post, err := Listen("127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(post.Serve(site, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a command") })))
	leader, err := Reach(post.Card(nil))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(leader.Close)
	return post, leader
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprint(w, r.Host, r.RequestURI, " ", r.RemoteAddr, " ", r.Header["X-Forwarded-For"], " ", r.TLS != nil, " ", string(body))
}

func TestTheLeaderSeesARequestAsTheStandbyDid(t *testing.T) {
	_, leader := leading(t, echo)
	r, w := httptest.NewRequest(http.MethodPost, "http://"+commandsName+"/a%2Fb?x=1;y", strings.NewReader("body")), httptest.NewRecorder()
	r.Header = http.Header{clientHeader: {"192.0.2.9:1"}, tlsHeader: {"true"}, "X-Forwarded-For": {"192.0.2.7"}}
	want := commandsName + "/a%2Fb?x=1;y " + r.RemoteAddr + " [192.0.2.7] false body"
	if err := leader.PassToSite(w, r); err != nil || w.Body.String() != want {
		t.Errorf("got %q, %v; want %q", w.Body, err, want)
	}
}

func TestOnlyTheCardOpensThePost(t *testing.T) {
	_, leader := leading(t, echo)
	_, other := leading(t, echo)
	for name, certificates := range map[string][]tls.Certificate{"none": nil, "another's": other.tls.Certificates, "its own": leader.tls.Certificates} {
		leader.tls.Certificates = certificates
		w := httptest.NewRecorder()
		if err := leader.PassCommand(w, httptest.NewRequest(http.MethodPost, "/", nil)); (w.Body.String() == "a command") != (name == "its own") {
			t.Errorf("with %s: %q, %v", name, w.Body, err)
		}
	}
	other.Address = leader.Address
	if _, err := other.DialCommands(t.Context()); err == nil {
		t.Error("another post was taken for the card's")
	}
}

func TestAChangeIsSentAgainOnlyIfItWasNotSent(t *testing.T) {
	_, dying := leading(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for method, uncertain := range map[string]bool{http.MethodGet: false, http.MethodDelete: true} {
		if err := dying.PassToSite(httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)); err == nil || errors.Is(err, ErrUncertain) != uncertain {
			t.Errorf("%s: %v", method, err)
		}
	}

	// A frozen leader's system still accepts connections.
	post, err := Listen("127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	defer post.Close()
	frozen, _ := Reach(post.Card(nil))
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("kept")), httptest.NewRecorder()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := frozen.PassToSite(w, r.WithContext(ctx)); err == nil || errors.Is(err, ErrUncertain) {
		t.Fatalf("got %v", err)
	}
	if _, next := leading(t, echo); next.PassToSite(w, r) != nil || !strings.HasSuffix(w.Body.String(), " kept") {
		t.Errorf("the next leader got %q", w.Body)
	}
}

// boundTo only says where it is bound.
type boundTo struct {
	net.Listener
	ip net.IP
}

func (b boundTo) Addr() net.Addr { return &net.TCPAddr{IP: b.ip, Port: 8081} }

func TestTheAddressOnACard(t *testing.T) {
	post, _ := leading(t, echo)
	for want, given := range map[string]struct{ bound, advertised string }{
		"192.0.2.1:8081": {"192.0.2.1", ""}, "192.0.2.2:8081": {"::", ""}, "leader.example:9": {"::", "leader.example:9"},
	} {
		p := &Post{listener: boundTo{ip: net.ParseIP(given.bound)}, card: post.card}
		p.card.Address = given.advertised
		if leader, err := Reach(p.Card(&net.TCPAddr{IP: net.ParseIP("192.0.2.2")})); err != nil || leader.Address != want {
			t.Errorf("got %+v, %v; want %s", leader, err, want)
		}
	}
}

func TestHowLongAStandbyMayHaveWatched(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	var roll Roll
	want := func(seconds int, why string) {
		t.Helper()
		if got := roll.Watched(at(0), at(20)); got != time.Duration(seconds)*time.Second {
			t.Errorf("%s: %s", why, got)
		}
	}
	roll.note(Report{Standby: "gone"}, at(-10))
	want(0, "nobody can take over")
	roll.note(Report{Standby: "a", Blind: true}, at(19))
	want(1, "the database is down for both")
	roll.note(Report{Standby: "b"}, at(-1))
	want(20, "one is out of reach")
	roll.note(Report{Standby: "b", Blind: true}, at(12))
	roll.note(Report{Standby: "b"}, at(20))
	want(8, "one hears the database again")
}
