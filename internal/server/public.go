package server

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"

	"github.com/baram-project/baram/internal/api"
	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/loader"
	"github.com/baram-project/baram/internal/login"
	"github.com/baram-project/baram/internal/tasklog"
	"github.com/baram-project/baram/internal/web"
	"github.com/baram-project/baram/internal/web/kit"
)

// secure puts TLS on the listener, if that is set up.
func secure(listener net.Listener, settings config.Access, log *slog.Logger) (net.Listener, error) {
	if settings.TLSCert == "" {
		if settings.AirflowsTLS != "" {
			log.Warn(settings.AirflowsTLS + " has no effect, so this server speaks plain HTTP; for TLS, set tls_cert and tls_key under [access]")
		} else if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && settings.TrustedProxies == nil {
			log.Warn("passwords and tokens will cross the network unencrypted; set tls_cert and tls_key under [access], or trusted_proxies if a proxy does TLS")
		}
		return listener, nil
	}
	certificate := &certificate{certFile: settings.TLSCert, keyFile: settings.TLSKey, log: log}
	if err := certificate.refresh(); err != nil {
		return nil, err
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: certificate.get, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// site answers those who have a login.
func (e *engine) site(files *loader.Loader, logs *tasklog.Logs, watchers watchers, log *slog.Logger) http.Handler {
	settings, gate := e.config.Access, login.New(e.store, log)
	rest := api.New(api.Options{
		Service: e.control, Gate: gate, Access: settings, Log: log,
		Logs: logs, LastScan: files.LastScan, Live: watchers.live, Metrics: watchers.metrics.Handler(e.control, log),
	})
	site := &kit.Site{Service: e.control, Gate: gate, Config: e.config, Logs: logs, Live: watchers.live, Log: log}
	return web.New(site, rest)
}
