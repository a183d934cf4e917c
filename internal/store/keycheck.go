package store

import (
	"context"
	"errors"
	"net"

	"github.com/baram-project/baram/internal/secret"
)

// A home keeps its key beside its SQLite file, but a machine may come to PostgreSQL with any. So a
// server leaves a token there, and no process may use a key that cannot read it.

type ciphers = func(first bool) (*secret.Cipher, error)

// ErrNoKey is what [Options.Cipher] returns if there is no key, and it may not make one.
var ErrNoKey = errors.New("the stored Variables and connections are encrypted, and there is no key\n" +
	"Set BARAM_FERNET_KEY to the one that they were stored with, or restore fernet.key in the home")

var errOtherKey = errors.New("the database was set up with another Fernet key\n" +
	"Set BARAM_FERNET_KEY to the one that its last server had, which is in that home's fernet.key unless the variable was set. To change keys, give NEW,OLD")

// checkedBy gives only a cipher that can read a token, and makes no new key.
func checkedBy(token string, unchecked ciphers) ciphers {
	return func(bool) (*secret.Cipher, error) {
		cipher, err := unchecked(false)
		if errors.Is(err, ErrNoKey) {
			return nil, errOtherKey
		} else if err != nil {
			return nil, err
		}
		if _, err := cipher.Decrypt(token); err != nil {
			return nil, errOtherKey
		}
		return cipher, nil
	}
}

// adoptKey holds the store to the key of the token, or if there is none to that of its secrets. A server leaves its own token.
func (s *Store) adoptKey(ctx context.Context, token string, local net.Addr) error {
	if token == "" {
		sealed, err := first(list(ctx, s.statements, oneColumn[string], `SELECT sealed FROM secret LIMIT 1`))
		if err != nil {
			return err
		} else if sealed != nil {
			token = *sealed
		}
	}
	if token != "" {
		s.options.Cipher = checkedBy(token, s.options.Cipher)
	}
	if !s.options.Holder.serves() {
		return nil
	}
	cipher, err := s.options.Cipher(true)
	if err == nil {
		token, err = cipher.Encrypt(s.options.Holder.Card(local))
	}
	if err != nil {
		return err
	}
	tx := s.Begin(ctx)
	tx.exec(`UPDATE writer SET key_check = ?`, token)
	return tx.Commit()
}
