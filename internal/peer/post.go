// Package peer connects the servers that share a database: the one that leads, and its standbys.
//
// A leader has a [Post], and leaves a card in the database, encrypted with the Fernet key. The card has
// the address, and a TLS key that is made for this one term and that both ends use. So whoever has
// the database and its key can reach the leader, nobody else can, and there is nothing to set up.
package peer

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// The name that a connection asks for in its handshake says what it is for. So nothing
// in a request that is passed on from the public can make a command of it.
const (
	siteName     = "site.baram"
	commandsName = "commands.baram"
	rollName     = "roll.baram"
)

// What a standby saw of a request that it passes on.
const (
	clientHeader = "Baram-Client"
	tlsHeader    = "Baram-Client-Tls"
)

type card struct {
	Address     string
	Certificate []byte
	Key         ed25519.PrivateKey
}

// tlsConfig trusts only the card's own certificate, at either end.
func (c card) tlsConfig() (*tls.Config, error) {
	certificate, err := x509.ParseCertificate(c.Certificate)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{c.Certificate}, PrivateKey: c.Key}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS13,
	}, nil
}

// Post is where a leader answers its peers. Until it serves, their connections wait.
type Post struct {
	// Roll is the standbys that have reported here.
	Roll Roll

	listener net.Listener
	card     card
}

// Listen binds an address. Peers are told to dial advertised, or if that is empty what was bound.
func Listen(address, advertised string) (*Post, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	// It is good at any date, so that no two clocks have to agree.
	template := &x509.Certificate{
		DNSNames:  []string{siteName, commandsName, rollName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	c := card{Address: advertised, Key: key}
	if c.Certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, key); err != nil {
		return nil, err
	}
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", address, config)
	if err != nil {
		return nil, err
	}
	return &Post{listener: listener, card: c}, nil
}

// Card is what [Reach] needs, and is a secret. A post that is bound to every address gives the one
// by which this machine reaches the database, or the machine's name if the database is on it.
func (p *Post) Card(towardsDatabase net.Addr) []byte {
	c, bound := p.card, p.listener.Addr().(*net.TCPAddr)
	if c.Address == "" {
		host := bound.IP.String()
		if local, ok := towardsDatabase.(*net.TCPAddr); bound.IP.IsUnspecified() && ok && !local.IP.IsLoopback() {
			host = local.IP.String()
		} else if bound.IP.IsUnspecified() {
			host, _ = os.Hostname() // without one, this machine is dialled
		}
		c.Address = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	}
	text, _ := json.Marshal(c) // it has only text and bytes
	return text
}

// Serve answers until stop is called. site gets requests as the standby got them, and checks their logins itself.
func (p *Post) Serve(site, commands http.Handler) (stop func()) {
	handlers := map[string]http.Handler{siteName: asReceived(site), commandsName: commands, rollName: &p.Roll}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if handler, ok := handlers[r.TLS.ServerName]; ok {
				handler.ServeHTTP(w, r)
			} else {
				http.NotFound(w, r)
			}
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * idleLimit,
		ErrorLog: log.New(io.Discard, "", 0), // it would tell of each port scan, and of each standby with the last term's card
	}
	go func() { _ = server.Serve(p.listener) }()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}

// Close frees the address.
func (p *Post) Close() { _ = p.listener.Close() }

func asReceived(site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(r.Context())
		if r.RemoteAddr = r.Header.Get(clientHeader); r.Header.Get(tlsHeader) != "true" {
			r.TLS = nil
		}
		site.ServeHTTP(w, r)
	})
}
