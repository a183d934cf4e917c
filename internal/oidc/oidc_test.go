package oidc

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/config"
)

// rig is a client and a real provider on loopback.
type rig struct {
	*testing.T
	*Client
	mock *mockoidc.MockOIDC
	down atomic.Bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t}
	var err error
	r.mock, err = mockoidc.NewServer(nil)
	r.must(err)
	r.must(r.mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if r.down.Load() {
				http.Error(w, "down", http.StatusServiceUnavailable)
			} else {
				next.ServeHTTP(w, request)
			}
		})
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.must(r.mock.Start(listener, nil))
	t.Cleanup(func() { _ = r.mock.Server.Close() })
	r.Client = New(&config.OIDC{
		Issuer: r.mock.Issuer(), ClientID: r.mock.ClientID, ClientSecret: r.mock.ClientSecret, Scopes: []string{"openid", "profile", "email", "groups"},
		Groups: []config.Group{{Claim: "groups", Name: "engineering", Role: access.Operator, DAGs: access.Scope{"sales_*"}}},
	}, "http://localhost/callback")
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// authorize goes to the provider as a browser does, after a change to the request, and returns the answer.
func (r *rig) authorize(change func(url.Values)) (Attempt, url.Values) {
	r.Helper()
	address, attempt, err := r.Begin(r.Context())
	r.must(err)
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, address, nil)
	r.must(err)
	query := request.URL.Query()
	change(query)
	request.URL.RawQuery = query.Encode()
	reply, err := http.DefaultTransport.RoundTrip(request)
	r.must(err)
	r.must(reply.Body.Close())
	back, err := reply.Location()
	r.must(err)
	return attempt, back.Query()
}

func (r *rig) logIn() (access.User, error) {
	attempt, answer := r.authorize(func(url.Values) {})
	return r.Finish(r.Context(), attempt, answer)
}

func TestLoginWithASecretInAFile(t *testing.T) {
	r := newRig(t)
	r.settings.ClientSecret, r.settings.ClientSecretFile = "", filepath.Join(t.TempDir(), "secret")
	r.must(os.WriteFile(r.settings.ClientSecretFile, []byte("\ufeff"+r.mock.ClientSecret+"\r\n"), 0o600))
	got, err := r.logIn()
	want := access.User{
		Name: "jane.doe", Email: "jane.doe@example.com", Identity: r.mock.Issuer() + " 1234567890", Role: access.Operator, Scope: access.Scope{"sales_*"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff, err)
	}
}

func TestAnAnswerMustBelongToTheAttempt(t *testing.T) {
	r := newRig(t)
	for parameter, want := range map[string]string{"state": ErrStale.Error(), "nonce": "another login's", "code_challenge": "exchange the code"} {
		attempt, answer := r.authorize(func(query url.Values) { query.Set(parameter, "of another") })
		if _, err := r.Finish(t.Context(), attempt, answer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with another %s: %v", parameter, err)
		}
	}
	if _, err := r.Finish(t.Context(), "", url.Values{"state": {Attempt("").state()}}); !errors.Is(err, ErrStale) {
		t.Errorf("with no attempt: %v", err)
	}
	attempt, answer := r.authorize(func(url.Values) {})
	_, err := r.Finish(t.Context(), attempt, url.Values{"state": answer["state"], "error": {"access_denied"}, "error_description": {"not assigned"}})
	if !errors.Is(err, DeniedError{"not assigned"}) {
		t.Errorf("after a refusal: %v", err)
	}
}

func TestAProviderThatWasDownIsAskedAgain(t *testing.T) {
	r := newRig(t)
	r.down.Store(true)
	if _, _, err := r.Begin(t.Context()); err == nil || !strings.Contains(err.Error(), "503") {
		t.Fatal(err)
	}
	r.down.Store(false)
	_, err := r.logIn()
	r.must(err)
}

// thin has its groups only at the userinfo endpoint.
type thin struct {
	*mockoidc.MockUser
	subject string
}

func (u thin) Userinfo([]string) ([]byte, error) {
	return json.Marshal(map[string]any{"sub": u.subject, "preferred_username": "other", "groups": []string{"engineering"}})
}

func TestClaimsThatTheIDTokenLacksAreAskedFor(t *testing.T) {
	r := newRig(t)
	r.mock.QueueUser(thin{&mockoidc.MockUser{Subject: "1", PreferredUsername: "thin"}, "1"})
	if user, err := r.logIn(); user.Name != "thin" || user.Role != access.Operator {
		t.Errorf("%+v, %v", user, err)
	}
	r.mock.QueueUser(thin{&mockoidc.MockUser{Subject: "1", PreferredUsername: "thin"}, "2"})
	if user, err := r.logIn(); err == nil {
		t.Errorf("another's groups counted: %+v", user)
	}
}

func TestWhatClaimsGrant(t *testing.T) {
	settings := &config.OIDC{Groups: []config.Group{
		{Claim: "groups", Name: "sales", Role: access.Operator, DAGs: access.Scope{"sales_*"}},
		{Claim: "groups", Name: "staff", Role: access.Viewer},
		{Claim: "groups", Name: "/finance/eu", Role: access.Operator, DAGs: access.Scope{"ledger", "sales_*"}},
		{Claim: "groups", Name: "data", Role: access.Operator},
		{Claim: "hd", Name: "example.com", Role: access.Viewer},
		{Claim: "email", Name: "a@example.com", Role: access.Admin},
		{Claim: "realm_access.roles", Name: "root", Role: access.Admin},
		{Claim: "https://example.com/roles", Name: "reader", Role: access.Viewer, DAGs: access.Scope{"x"}},
	}}
	for text, want := range map[string]string{
		`"groups": []`: "",
		`"groups": ["Sales", "sale", 7, {"data": 1}]`:                        "",
		`"groups": "staff"`:                                                  "viewer",
		`"groups": ["staff", "sales"]`:                                       "operator sales_*",
		`"groups": ["sales", "/finance/eu"]`:                                 "operator ledger sales_*",
		`"groups": ["sales", "data", "/finance/eu"]`:                         "operator",
		`"hd": "example.com", "email_verified": false`:                       "viewer",
		`"hd": "example.com"`:                                                "viewer",
		`"hd": "example.com", "email_verified": true`:                        "admin",
		`"groups": ["sales"], "realm_access": {"roles": ["root"]}`:           "admin",
		`"https://example.com/roles": ["reader"], "realm_access": "nothing"`: "viewer x",
	} {
		var said claims
		if err := json.Unmarshal([]byte(`{"sub": "1", "email": "a@example.com", `+text+`}`), &said); err != nil {
			t.Fatal(err)
		}
		user, err := said.user(settings)
		if got := strings.Join(append([]string{string(user.Role)}, user.Scope...), " "); got != want || user.Name != "a@example.com" {
			t.Errorf("%s: %q for %q, %v; want %q", text, got, user.Name, err, want)
		}
	}
	if err := (claims{"_claim_names": map[string]any{"groups": "src1"}}).checkComplete(settings); err == nil {
		t.Error("too many groups passed for none")
	}
}
