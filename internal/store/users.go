package store

import (
	"context"
	"time"

	"github.com/baram-project/baram/internal/access"
)

const (
	userNames  = `username, first_name, last_name, email, role, dags, password_hash, oidc_identity, initial, created_at`
	tokenNames = `id, digest, username, kind, label, created_at, expires_at`
	unexpired  = `(expires_at IS NULL OR expires_at > ?)`
)

func userColumns(u *access.User) []any {
	return []any{&u.Name, &u.FirstName, &u.LastName, &u.Email, &u.Role, asJSON{&u.Scope}, &u.PasswordHash, &u.Identity, &u.Initial, micros{&u.CreatedAt}}
}

func tokenColumns(t *access.Token) []any {
	return []any{&t.ID, &t.Digest, &t.User, &t.Kind, &t.Label, micros{&t.CreatedAt}, micros{&t.ExpiresAt}}
}

// Users lists the users by name.
func (r Reader) Users(ctx context.Context) ([]access.User, error) {
	return list(ctx, r.statements, userColumns, `SELECT `+userNames+` FROM account ORDER BY username`)
}

// User returns nil if there is none of that name.
func (r Reader) User(ctx context.Context, name string) (*access.User, error) {
	return first(list(ctx, r.statements, userColumns, `SELECT `+userNames+` FROM account WHERE username = ?`, name))
}

// UserOfIdentity returns nil if no one has logged in by OIDC with that identity.
func (r Reader) UserOfIdentity(ctx context.Context, identity string) (*access.User, error) {
	return first(list(ctx, r.statements, userColumns, `SELECT `+userNames+` FROM account WHERE oidc_identity = ? AND oidc_identity <> ''`, identity))
}

// PutUser adds or replaces a user.
func (tx *Tx) PutUser(u access.User) {
	tx.exec(`DELETE FROM account WHERE username = ?`, u.Name)
	tx.exec(`INSERT INTO account (`+userNames+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, userColumns(&u)...)
}

// DeleteUser deletes a user with their tokens.
func (tx *Tx) DeleteUser(name string) {
	tx.exec(`DELETE FROM account WHERE username = ?`, name)
	tx.DeleteTokensOf(name)
}

// Tokens lists those in force at a time, the oldest first: a user's, or with no name everyone's.
func (r Reader) Tokens(ctx context.Context, user string, at time.Time) ([]access.Token, error) {
	var w where
	if w.and(unexpired, micros{&at}); user != "" {
		w.and(`username = ?`, user)
	}
	return list(ctx, r.statements, tokenColumns, `SELECT `+tokenNames+` FROM token `+w.sql()+` ORDER BY created_at, id`, w.args...)
}

// Token returns the one with a digest, if it is in force at a time.
func (r Reader) Token(ctx context.Context, digest string, at time.Time) (*access.Token, error) {
	return first(list(ctx, r.statements, tokenColumns, `SELECT `+tokenNames+` FROM token WHERE digest = ? AND `+unexpired, digest, micros{&at}))
}

// AddToken also deletes the user's tokens that have expired and, of the new one's kind, all but the newest keep.
func (tx *Tx) AddToken(t access.Token, keep int) {
	tx.exec(`DELETE FROM token WHERE username = ? AND NOT `+unexpired, t.User, micros{&t.CreatedAt})
	tx.exec(`INSERT INTO token (`+tokenNames+`) VALUES (?, ?, ?, ?, ?, ?, ?)`, tokenColumns(&t)...)
	tx.exec(`DELETE FROM token WHERE username = ?1 AND kind = ?2 AND created_at <=
		(SELECT created_at FROM token WHERE username = ?1 AND kind = ?2 ORDER BY created_at DESC LIMIT 1 OFFSET ?3)`, t.User, t.Kind, keep)
}

// DeleteToken ends a token, if it exists.
func (tx *Tx) DeleteToken(id string) { tx.exec(`DELETE FROM token WHERE id = ?`, id) }

// DeleteTokensOf ends all of a user's tokens and logins.
func (tx *Tx) DeleteTokensOf(user string) { tx.exec(`DELETE FROM token WHERE username = ?`, user) }
