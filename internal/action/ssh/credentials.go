package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/tasklog"
)

const certificateSuffix = "-cert.pub"

var errLocked = errors.New("it is encrypted, and neither private_key_passphrase nor the password opens it")

// credentials are what a login offers, in the provider's order: the key's text, the
// key file, the agent's keys, the usual files in ~/.ssh, and last the password.
type credentials struct {
	target  *target
	signers []ssh.Signer
	sources []string
	close   func()
}

func gatherCredentials(ctx context.Context, t *target, log action.Log) (*credentials, error) {
	c := &credentials{target: t, close: func() {}}
	if t.PrivateKey != "" {
		signer, err := t.parseKey([]byte(t.PrivateKey))
		if err != nil {
			return nil, fmt.Errorf("cannot use the connection's private_key: %w", err)
		}
		c.add("the connection's private_key", signer)
	}
	if t.KeyFile != "" {
		if err := c.addFile(t.KeyFile); errors.As(err, new(*os.PathError)) {
			return nil, fmt.Errorf("cannot read key_file: %w", err)
		} else if err != nil { // the agent may hold it
			log.Note(tasklog.Warning, fmt.Sprintf("going on without the key in %s: %v", t.KeyFile, err))
		}
	}
	if t.Agent != "" {
		if err := c.addAgent(ctx); err != nil {
			log.Note(tasklog.Warning, fmt.Sprintf("going on without the SSH agent: %v", err))
		}
	}
	for _, name := range []string{"id_rsa", "id_ecdsa", "id_ed25519"} {
		if path := filepath.Join(t.Home, ".ssh", name); t.LookForKeys && path != t.KeyFile {
			_ = c.addFile(path) // nobody asked for this one
		}
	}
	return c, nil
}

func (c *credentials) add(source string, signers ...ssh.Signer) {
	for _, signer := range signers {
		if signer = c.target.restrict(signer); signer != nil {
			c.signers = append(c.signers, signer)
		}
	}
	c.sources = append(c.sources, source)
}

// addFile adds a key, and before it its certificate if one lies beside it. The path may name either.
func (c *credentials) addFile(path string) error {
	path = strings.TrimSuffix(path, certificateSuffix)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	signer, err := c.target.parseKey(text)
	if err != nil {
		return err
	}
	signers := []ssh.Signer{signer}
	text, _ = os.ReadFile(path + certificateSuffix)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	if certificate, ok := public.(*ssh.Certificate); ok {
		certified, err := ssh.NewCertSigner(certificate, signer)
		if err != nil {
			return err
		}
		signers = slices.Insert(signers, 0, certified)
	}
	c.add("the key in "+path, signers...)
	return nil
}

func (c *credentials) addAgent(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.target.Agent)
	if err != nil {
		return err
	}
	// An agent that waits for someone to confirm must not hold the task for ever.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c.close = cancel
	signers, err := agent.NewClient(conn).Signers()
	if len(signers) > 0 {
		c.add("the agent's keys", signers...)
	}
	return err
}

func (t *target) parseKey(text []byte) (ssh.Signer, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return signer, nil
	}
	if !errors.As(err, new(*ssh.PassphraseMissingError)) {
		return nil, fmt.Errorf("it must be a private key in OpenSSH or PEM form, with BEGIN and END on lines of their own (%w)", err)
	}
	for _, passphrase := range []string{t.Passphrase, t.Password} {
		if signer, err := ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); err == nil {
			return signer, nil
		}
	}
	return nil, errLocked
}

// restrict applies disabled_algorithms to a key, and returns nil if that leaves it no way to sign.
func (t *target) restrict(signer ssh.Signer) ssh.Signer {
	all := algorithmsOf(signer.PublicKey())
	left := t.enabled("pubkeys", slices.Clone(all))
	if len(left) == len(all) {
		return signer
	}
	if flexible, ok := signer.(ssh.AlgorithmSigner); ok {
		if restricted, err := ssh.NewSignerWithAlgorithms(flexible, left); err == nil {
			return restricted
		}
	}
	return nil
}

func (c *credentials) methods() []ssh.AuthMethod {
	methods := []ssh.AuthMethod{ssh.PublicKeys(c.signers...)}
	password := c.target.Password
	if password == "" {
		return methods
	}
	// A host may ask for the password in either way. A wrong one is sent only once.
	sent := false
	once := func() (string, error) {
		if sent {
			return "", errors.New("the password was not accepted")
		}
		sent = true
		return password, nil
	}
	return append(methods, ssh.PasswordCallback(once), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
		switch len(questions) {
		case 0:
			return nil, nil
		case 1:
			answer, err := once()
			return []string{answer}, err
		}
		return nil, errors.New("the host asks for more than a password")
	}))
}

// String says what was offered.
func (c *credentials) String() string {
	sources := c.sources
	if c.target.Password != "" {
		sources = append(slices.Clip(sources), "the password")
	}
	if len(sources) == 0 {
		return "no key and no password"
	}
	return strings.Join(sources, ", ")
}
