//go:build integration

package main

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
)

func TestIntegrationUILogsInByOIDC(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	provider, err := mockoidc.NewServer(nil)
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.must(provider.Start(listener, nil))
	t.Cleanup(func() { _ = provider.Server.Close() })

	// The provider must be given the address to come back to, so that is a proxy's, which is known before the server's.
	// By the name localhost it is another site than the provider, as it would be in production.
	proxy := httptest.NewUnstartedServer(nil)
	base := fmt.Sprintf("http://localhost:%d/baram", proxy.Listener.Addr().(*net.TCPAddr).Port)
	s.put("home/baram.toml", fmt.Sprintf(`
base_url = %q
[access]
oidc_name = "the company"
oidc_issuer = %q
oidc_client_id = %q
oidc_client_secret = %q
oidc_scopes = ["profile", "email", "groups"]
[[access.oidc_groups]]
name = "platform"
role = "admin"
[[access.oidc_groups]]
name = "sales"
role = "operator"
dags = ["sales_*"]
`, base, provider.Issuer(), provider.ClientID, provider.ClientSecret))
	s.putDAG("dags/sales.py", emptyDAG(`"sales_daily"`))
	s.putDAG("dags/payroll.py", emptyDAG(`"payroll"`))
	s.serve("sales_daily", "payroll")
	s.ok("dags", "trigger", "sales_daily")
	s.ok("dags", "trigger", "payroll")
	server, err := url.Parse(s.url)
	s.must(err)
	proxy.Config.Handler = httputil.NewSingleHostReverseProxy(server)
	proxy.Start()
	t.Cleanup(proxy.Close)

	b := s.newBrowser()
	b.base = base
	b.allow("status of 400", "status of 401", "status of 409")
	logIn := func(subject, name string, groups ...string) {
		t.Helper()
		provider.QueueUser(&mockoidc.MockUser{Subject: subject, PreferredUsername: name, Groups: groups})
		b.click("a", "Log in with the company")
	}
	logOut := func() {
		t.Helper()
		b.click(".account summary", "")
		b.click("button", "Log out")
	}

	b.open("/browse/runs?order=id")
	logIn("1", planted, "sales", "canteen")
	b.see("#runs tr", "sales_daily")
	b.seeNo("#runs tr", "payroll")
	b.seeAsText(".who")
	if got := b.eval("location.href"); got != base+"/browse/runs?order=id" {
		t.Errorf("the login led to %s", got)
	}

	logOut()
	logIn("1", "renamed", "sales", "platform")
	b.awaitLive()
	b.open("/admin/users")
	b.see("#users tr:has(.tag[title])", "admin")
	b.seeAsText("#users tr:has(.tag[title])")
	b.open("/admin/settings")
	b.see("#settings tr", "oidc_client_secret")
	b.wantHidden(provider.ClientSecret)

	logOut()
	logIn("2", "admin", "platform")
	b.see("[data-problem]", "belongs to another user")
	logIn("1", "renamed", "canteen")
	b.see("[data-problem]", "is in no group that has a role here")
	b.seeAsText("[data-problem]")
	if users := s.ok("users", "list", "-o", "json").stdout; strings.Count(users, `"username"`) != 1 {
		t.Errorf("someone with no group is still a user: %s", users)
	}

	b.open("/login/oidc/callback?code=old&state=old")
	b.see("[data-problem]", "try again from this page")
	s.wantPrinted("refused: ", "audit", "--action", "tokens/oidc-login")
}
