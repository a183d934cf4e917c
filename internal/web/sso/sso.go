// Package sso logs people in through the OIDC provider, if there is one.
package sso

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/oidc"
	"github.com/baram-project/baram/internal/web/kit"
)

const (
	beginPath    = "/login/oidc"
	callbackPath = "/login/oidc/callback"

	// attemptCookie has the attempt's secret, a space, and the page to go on to.
	attemptCookie   = "baram_oidc"
	attemptLifetime = 15 * time.Minute
	// longestNext leaves the cookie within the 4 kB that browsers keep.
	longestNext = 3000
)

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	settings := site.Config.Access.OIDC
	if settings == nil {
		return
	}
	p := provider{oidc.New(settings, site.Config.BaseURL+callbackPath), settings.Name}
	site.OtherLogins = append(site.OtherLogins, kit.Link{Label: "Log in with " + p.name, URL: "." + beginPath})
	site.Handle("GET "+beginPath, kit.Anyone, p.begin)
	site.Handle("GET "+callbackPath, kit.Anyone, p.finish)
}

type provider struct {
	client *oidc.Client
	name   string
}

func (p provider) begin(r *kit.Request) error {
	address, attempt, err := p.client.Begin(r.Context())
	if err != nil {
		return p.refuse(r, err)
	}
	next := string(r.Next(kit.HomeURL))
	if len(url.QueryEscape(next)) > longestNext {
		next = ""
	}
	r.SetCookie(attemptCookie, string(attempt)+" "+next, attemptLifetime)
	http.Redirect(r.W, r.Request, address, http.StatusSeeOther)
	return nil
}

func (p provider) finish(r *kit.Request) error {
	attempt, next, _ := strings.Cut(r.CookieValue(attemptCookie), " ")
	r.Form.Set("next", next) // for the login page, if it comes to that
	user, err := p.client.Finish(r.Context(), oidc.Attempt(attempt), r.URL.Query())
	switch {
	case !errors.Is(err, oidc.ErrStale): // a stray answer must not end the login that is under way
		r.SetCookie(attemptCookie, "", 0)
	case r.Caller.Name != "": // they have gone back in their history
		return r.Redirect(kit.HomeURL)
	}
	if err != nil {
		return p.refuse(r, err)
	}
	minted, err := kit.Ask(r, control.StartOIDCLogin, control.OIDCLogin{User: user, Lifetime: r.Site.Config.Access.LoginLifetime})
	if err != nil {
		return r.RefuseLogin(err)
	}
	return r.Admit(minted, r.Next(kit.HomeURL))
}

// refuse tells a stranger what is about themselves. What is wrong between the server and the provider goes to the log.
func (p provider) refuse(r *kit.Request, err error) error {
	r.Site.Log.Warn("a login by OIDC failed", "address", r.Caller.Address, "error", err)
	_, isDenied := errors.AsType[oidc.DeniedError](err)
	_, lacksClaims := errors.AsType[oidc.ClaimsError](err)
	switch {
	case errors.Is(err, oidc.ErrStale):
		err = kit.Refuse(http.StatusBadRequest, "%v; try again from this page", err)
	case isDenied, lacksClaims:
		err = kit.Refuse(http.StatusForbidden, "%v", err)
	default:
		err = kit.Refuse(http.StatusBadGateway, "logging in with %s did not work; try again, or ask an admin, who will find the cause in the server's log", p.name)
	}
	return r.RefuseLogin(err)
}
