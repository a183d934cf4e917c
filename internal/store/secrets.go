package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/baram-project/baram/internal/secret"
)

// Vault is one kind of record that is stored encrypted.
type Vault[T any] struct {
	// Kind is the word for such a record, in the database and in messages.
	Kind string
	Name func(T) string
}

// The vaults.
var (
	Variables   = Vault[secret.Variable]{"variable", func(v secret.Variable) string { return v.Key }}
	Connections = Vault[secret.Connection]{"connection", func(c secret.Connection) string { return c.ID }}
)

type sealed struct{ kind, name, token string }

func sealedColumns(s *sealed) []any { return []any{&s.kind, &s.name, &s.token} }

const putSecret = `INSERT OR REPLACE INTO secret (kind, name, sealed) VALUES (?, ?, ?)`

// Names lists the records' names in order. It needs no key.
func (v Vault[T]) Names(ctx context.Context, r Reader) ([]string, error) {
	return list(ctx, r.statements, oneColumn[string], `SELECT name FROM secret WHERE kind = ? ORDER BY name`, v.Kind)
}

// All lists the records by name.
func (v Vault[T]) All(ctx context.Context, r Reader) ([]T, error) {
	return v.open(ctx, r, `SELECT kind, name, sealed FROM secret WHERE kind = ? ORDER BY name`, v.Kind)
}

// Get returns a record, or nil.
func (v Vault[T]) Get(ctx context.Context, r Reader, name string) (*T, error) {
	return first(v.open(ctx, r, `SELECT kind, name, sealed FROM secret WHERE kind = ? AND name = ?`, v.Kind, name))
}

func (v Vault[T]) open(ctx context.Context, r Reader, query string, args ...any) ([]T, error) {
	rows, err := list(ctx, r.statements, sealedColumns, query, args...)
	records := make([]T, len(rows))
	if err != nil || len(rows) == 0 {
		return records, err
	}
	cipher, err := r.options.Cipher(false)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		plain, err := cipher.Decrypt(row.token)
		if err == nil {
			err = json.Unmarshal(plain, &records[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", v.Kind, row.name, err)
		}
	}
	return records, nil
}

// Set creates or replaces all of the records, or on an error none.
func (v Vault[T]) Set(tx *Tx, records ...T) error {
	cipher, err := tx.sealer(tx.ctx)
	if err != nil {
		return err
	}
	rows := make([]sealed, len(records))
	for i, record := range records {
		plain, err := json.Marshal(record)
		if err != nil {
			return err
		}
		rows[i] = sealed{kind: v.Kind, name: v.Name(record)}
		if rows[i].token, err = cipher.Encrypt(plain); err != nil {
			return err
		}
	}
	for _, row := range rows {
		tx.exec(putSecret, sealedColumns(&row)...)
	}
	return nil
}

// Delete reports whether the record existed.
func (v Vault[T]) Delete(tx *Tx, name string) bool {
	return tx.change(`DELETE FROM secret WHERE kind = ? AND name = ?`, v.Kind, name) > 0
}

func (r Reader) sealer(ctx context.Context) (*secret.Cipher, error) {
	if cipher, err := r.options.Cipher(false); !errors.Is(err, ErrNoKey) {
		return cipher, err
	}
	// A new key beside records of a lost one would leave no key that reads them all.
	others, err := list(ctx, r.statements, oneColumn[string], `SELECT name FROM secret LIMIT 1`)
	if err != nil {
		return nil, err
	}
	return r.options.Cipher(len(others) == 0)
}

// Seal encrypts JSON that may hold a secret, into a JSON string.
func (r Reader) Seal(ctx context.Context, plain json.RawMessage) (json.RawMessage, error) {
	cipher, err := r.sealer(ctx)
	if err != nil {
		return nil, err
	}
	token, err := cipher.Encrypt(plain)
	if err != nil {
		return nil, err
	}
	return json.Marshal(token)
}

// Unseal undoes [Reader.Seal].
func (r Reader) Unseal(sealed json.RawMessage) (json.RawMessage, error) {
	var token string
	if err := json.Unmarshal(sealed, &token); err != nil {
		return nil, err
	}
	cipher, err := r.options.Cipher(false)
	if err != nil {
		return nil, err
	}
	return cipher.Decrypt(token)
}
