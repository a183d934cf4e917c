// Package oidc asks an OpenID Connect provider who someone is, and works out from their groups what they may do.
//
// It uses the authorization code flow with PKCE, and keeps nothing of a login under way: the browser holds
// one secret, from which the state, the nonce and the verifier all follow. The provider is first contacted
// when someone logs in, so one that is down stops nothing else.
package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/config"
)

// ErrStale is an answer that belongs to no login which this browser began.
var ErrStale = errors.New("this login was begun too long ago, in another browser or at another address")

// DeniedError is the provider's own refusal, in its words.
type DeniedError struct{ Reason string }

func (e DeniedError) Error() string { return "the provider refused the login: " + e.Reason }

// Client logs people in through one provider.
type Client struct {
	settings *config.OIDC
	callback string
	http     *http.Client
	provider atomic.Pointer[oidc.Provider]
}

// New does no I/O. The provider sends browsers back to callback.
func New(settings *config.OIDC, callback string) *Client {
	return &Client{settings: settings, callback: callback, http: &http.Client{Timeout: 10 * time.Second}}
}

// Attempt is the secret of one login, which only its browser has.
type Attempt string

func (a Attempt) state() string    { return access.Digest("state " + string(a)) }
func (a Attempt) nonce() string    { return access.Digest("nonce " + string(a)) }
func (a Attempt) verifier() string { return access.Digest("verifier " + string(a)) }

// Begin returns where to send the browser, and what it must bring back to [Client.Finish].
func (c *Client) Begin(ctx context.Context) (address string, _ Attempt, _ error) {
	_, flow, err := c.connect(ctx)
	if err != nil {
		return "", "", err
	}
	attempt := Attempt(rand.Text())
	return flow.AuthCodeURL(attempt.state(), oidc.Nonce(attempt.nonce()), oauth2.S256ChallengeOption(attempt.verifier())), attempt, nil
}

// Finish checks the provider's answer, which is the callback's query. The user has no role if none of their groups is mapped.
func (c *Client) Finish(ctx context.Context, attempt Attempt, answer url.Values) (none access.User, _ error) {
	if attempt == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(attempt.state())) == 0 {
		return none, ErrStale
	}
	if answer.Has("error") {
		return none, DeniedError{cmp.Or(answer.Get("error_description"), answer.Get("error"))}
	}
	provider, flow, err := c.connect(ctx)
	if err != nil {
		return none, err
	}
	ctx = oidc.ClientContext(ctx, c.http)
	token, err := flow.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(attempt.verifier()))
	if err != nil {
		return none, fmt.Errorf("exchange the code: %w", err)
	}
	signed, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: flow.ClientID}).Verify(ctx, signed)
	if err != nil {
		return none, fmt.Errorf("check the ID token: %w", err)
	}
	if id.Nonce != attempt.nonce() || id.Subject == "" {
		return none, errors.New("the ID token is another login's, or names no one")
	}
	var said claims
	if err := id.Claims(&said); err != nil {
		return none, err
	}
	if err := said.checkComplete(c.settings); err != nil {
		return none, err
	}
	// Okta, for one, keeps claims out of the ID token when it also gives an access token.
	if said.lack(c.settings) && provider.UserInfoEndpoint() != "" {
		if err := said.addUserInfo(ctx, provider, token); err != nil {
			return none, fmt.Errorf("ask for the user's claims: %w", err)
		}
	}
	return said.user(c.settings)
}

// connect remembers a discovery that worked, and so repeats one that did not.
func (c *Client) connect(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	secret, err := c.settings.Secret()
	if err != nil {
		return nil, nil, fmt.Errorf("read oidc_client_secret_file: %w", err)
	}
	provider := c.provider.Load()
	if provider == nil {
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, c.http), c.settings.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discover %s: %w", c.settings.Issuer, err)
		}
		c.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: c.settings.ClientID, ClientSecret: secret, Endpoint: provider.Endpoint(), RedirectURL: c.callback, Scopes: c.settings.Scopes,
	}, nil
}
