package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/control"
)

func (a *server) loginRoutes() {
	route(a, "POST /auth/token", "create_token", anyone, a.logIn, created, alsoAsForm)
	route(a, "POST /auth/token/cli", "create_token_cli", anyone, a.logIn, created)
}

type (
	loginBody struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	loginReply struct {
		AccessToken string `json:"access_token"`
	}
)

func (a *server) logIn(ctx context.Context, in *struct{ Body loginBody }) (loginReply, error) {
	if in.Body.Username == "" || in.Body.Password == "" {
		return loginReply{}, refuse(http.StatusBadRequest, "give a username and a password")
	}
	address := access.CallerOf(ctx).Address
	user, err := a.Gate.Password(ctx, in.Body.Username, in.Body.Password, address)
	if err != nil {
		return loginReply{}, err
	}
	minted, err := control.StartLogin.Call(access.As(ctx, user.From(address)), a.client,
		control.Login{User: user.Name, PasswordHash: user.PasswordHash, Lifetime: a.Access.LoginLifetime})
	if err == nil {
		a.Log.Info("logged in", "user", user.Name, "address", address, "token_id", minted.ID)
	}
	return loginReply{minted.Secret}, err
}

// alsoAsForm takes the login as OAuth 2 clients send it.
func alsoAsForm(op *huma.Operation) {
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		if r, _ := humago.Unwrap(ctx); strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
			text, _ := io.ReadAll(r.Body)           // it is in memory
			form, _ := url.ParseQuery(string(text)) // what cannot be read counts as missing
			text, _ = json.Marshal(loginBody{form.Get("username"), form.Get("password")})
			r.Body = io.NopCloser(bytes.NewReader(text))
			r.Header.Set("Content-Type", "application/json")
		}
		next(ctx)
	})
}

func (a *server) authenticate(r *http.Request, address string) (access.Caller, error) {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return a.Gate.Token(r.Context(), strings.TrimSpace(secret), address)
	}
	if !isV1(r.URL.Path) {
		return access.Caller{}, refuse(http.StatusUnauthorized, "Not authenticated: get a token from POST /auth/token, and send it as Authorization: Bearer")
	}
	name, password, ok := r.BasicAuth()
	if !ok {
		return access.Caller{}, refuse(http.StatusUnauthorized, "Not authenticated: use basic auth, or a bearer token")
	}
	// A browser repeats a password that it was once given, for other sites' requests too.
	if new(http.CrossOriginProtection).Check(r) != nil {
		return access.Caller{}, refuse(http.StatusForbidden, "a page of another site cannot make changes with basic auth")
	}
	user, err := a.Gate.Password(r.Context(), name, password, address)
	return user.From(address), err
}
