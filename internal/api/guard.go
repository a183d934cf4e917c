package api

import (
	"net/http"
	"strings"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/login"
)

// ServeHTTP checks the login, the route, the caller's right to it and the body's size, in that order.
func (a *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := a.serve(w, r); err != nil {
		a.problemOf(r.Context(), r.Method+" "+r.URL.Path, err).write(w, r)
	}
}

func (a *server) serve(w http.ResponseWriter, r *http.Request) error {
	e, methods := a.router.find(r)
	caller, maxBody := access.Caller{Address: login.AddressOf(r, a.Access.TrustedProxies)}, int64(maxStrangersBody)
	if e == nil || !e.need.noLogin {
		var err error
		if caller, err = a.authenticate(r, caller.Address); err != nil {
			return err
		}
		maxBody = MaxBody
	}
	switch {
	case len(methods) > 0:
		w.Header().Set("Allow", strings.Join(methods, ", "))
		return refuse(http.StatusMethodNotAllowed, "baram does not offer %s on this path, only %s", r.Method, strings.Join(methods, ", "))
	case e == nil:
		return refuse(http.StatusNotFound, "baram does not offer %s %s; its routes are listed in %s", r.Method, r.URL.Path, documentFor(r.URL.Path))
	case !e.need.noLogin:
		if err := e.need.check(caller, r.PathValue("dag_id")); err != nil {
			return err
		}
		if err := readQuery(r); err != nil {
			return err
		}
	}
	if err := readBody(w, r, maxBody); err != nil {
		return err
	}
	e.serve(w, r.WithContext(access.As(r.Context(), caller)))
	return nil
}
