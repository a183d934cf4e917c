package kit

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/login"
)

// The limits on a request.
const (
	MaxBody  = 8 << 20
	MaxQuery = 32 << 10
	// maxStrangersBody is for the routes that need no login.
	maxStrangersBody = 16 << 10
)

var safeHeaders = http.Header{
	"Content-Security-Policy": {"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"},
	"Cache-Control":                {"no-store"},
	"Cross-Origin-Opener-Policy":   {"same-origin"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"Referrer-Policy":              {"same-origin"},
	"X-Content-Type-Options":       {"nosniff"},
	"X-Frame-Options":              {"DENY"},
}

func compressed(next http.Handler) http.Handler {
	wrap, _ := gzhttp.NewWrapper( // the options are fixed
		gzhttp.EnableZstd(false), gzhttp.CompressionLevel(3), gzhttp.ExceptContentTypes([]string{"text/event-stream"}))
	return wrap(next)
}

// IsNavigation reports whether a browser will show the answer as a page.
func IsNavigation(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html")
}

// ServeHTTP checks the login, the caller's right to the route, the origin and the form, in that order.
func (route *Route) ServeHTTP(w http.ResponseWriter, plain *http.Request) {
	maps.Copy(w.Header(), safeHeaders)
	r := &Request{Request: plain, Site: route.site, W: w, since: route.site.Live.Now()}
	err := r.authenticate()
	if route.Need == Anyone {
		err = nil
	}
	r.Request = plain.WithContext(context.WithValue(access.As(plain.Context(), r.Caller), requestKey{}, r))
	if err == nil {
		err = route.serve(r)
	}
	if err != nil {
		r.fail(err)
	}
}

func (route *Route) serve(r *Request) error {
	if err := route.Need.check(r.Caller, r.PathValue("dag")); err != nil {
		return err
	}
	if r.Site.origins.Check(r.Request) != nil {
		return Refuse(http.StatusForbidden, "a page of another site cannot make changes here\nIf this is baram's own page behind a proxy, set base_url to its address")
	}
	limit := int64(MaxBody)
	if route.Need == Anyone {
		limit = maxStrangersBody
	}
	if err := r.readForm(limit); err != nil {
		return err
	}
	return route.handle(r)
}

var errNoLogin = Refuse(http.StatusUnauthorized, "Not authenticated: log in, or send a token as Authorization: Bearer")

// authenticate sets the caller, who has only an address if it fails.
func (r *Request) authenticate() error {
	r.Caller = access.Caller{Address: login.AddressOf(r.Request, r.Site.Config.Access.TrustedProxies)}
	caller, err := r.currentCaller()
	if err == nil {
		r.Caller = caller
	}
	return err
}

func (r *Request) currentCaller() (access.Caller, error) {
	// The cookie comes first, since a proxy in front may send a token of its own.
	secret := r.CookieValue(loginCookie)
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); secret == "" && strings.EqualFold(scheme, "Bearer") {
		secret = strings.TrimSpace(token)
	}
	if secret == "" {
		return access.Caller{}, errNoLogin
	}
	return r.Site.Gate.Token(r.Context(), secret, r.Caller.Address)
}

func (r *Request) readForm(limit int64) error {
	if len(r.URL.RawQuery) > MaxQuery {
		return Refuse(http.StatusRequestURITooLong, "the query is longer than %d bytes", MaxQuery)
	}
	r.Body = http.MaxBytesReader(r.W, r.Body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(limit)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return Refuse(http.StatusRequestEntityTooLarge, "the form is larger than %d bytes", limit)
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return Refuse(http.StatusBadRequest, "the address or the form cannot be read: %v", err)
	}
	if strings.Contains(r.URL.Path, "\x00") || strings.Contains(r.URL.RawQuery, "%00") { // where SQLite ends a pattern
		return Refuse(http.StatusBadRequest, "the address has a NUL")
	}
	return nil
}
