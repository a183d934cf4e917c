package kit

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	loginCookie  = "baram_login"
	noticeCookie = "baram_notice"
	themeCookie  = "baram_theme"
	zoneCookie   = "baram_zone"
)

// SetCookie sets one that scripts cannot read and other sites' forms do not send. An empty value deletes it.
func (r *Request) SetCookie(name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: r.Site.prefix + "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: r.isEncrypted(), SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(r.W, cookie)
}

// CookieValue returns what [Request.SetCookie] set, or "".
func (r *Request) CookieValue(name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // what cannot be read counts as missing
	return value
}

// isEncrypted reports whether the browser speaks HTTPS, to this server or to a proxy.
func (r *Request) isEncrypted() bool {
	origin := r.Header.Get("Origin")
	if !strings.Contains(origin, "://") {
		origin = r.Site.Config.BaseURL
	}
	return r.TLS != nil || strings.HasPrefix(origin, "https://")
}
