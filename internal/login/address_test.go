package login

import (
	"net/http"
	"net/netip"
	"testing"
)

func TestOnlyProxiesAreBelieved(t *testing.T) {
	proxies := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for _, test := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:9", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:9", "198.51.100.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"},
		{"[::ffff:10.0.0.1]:9", "2001:db8::1", "2001:db8::1"},
		{"10.0.0.1:9", "192.0.2.1, nonsense", "10.0.0.1"},
	} {
		if got := AddressOf(&http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": {test.forwarded}}}, proxies); got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
	}
}
