//go:build integration

package store

import (
	"testing"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/pgtest"
)

func TestIntegrationAnIdentityHasOneUserOnPostgres(t *testing.T) {
	s := open(t, pgtest.Database(t))
	commit(t, s, func(tx *Tx) {
		tx.PutUser(access.User{Name: "a", CreatedAt: day(1)})
		tx.PutUser(access.User{Name: "b", CreatedAt: day(1)})
		tx.PutUser(access.User{Name: "c", CreatedAt: day(1), Identity: "issuer 1"})
	})
	if user := must(s.UserOfIdentity(t.Context(), "issuer 1")); user == nil || user.Name != "c" {
		t.Errorf("the identity is that of %+v", user)
	}
	if user := must(s.UserOfIdentity(t.Context(), "")); user != nil {
		t.Errorf("no identity is that of %+v", user)
	}
	tx := s.Begin(t.Context())
	if tx.PutUser(access.User{Name: "d", CreatedAt: day(1), Identity: "issuer 1"}); tx.Commit() == nil {
		t.Error("two users have one identity")
	}
}
