package login

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/store"
)

func write(t *testing.T, g *Gate, change func(*store.Tx)) {
	t.Helper()
	tx := g.store.Begin(t.Context())
	change(tx)
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
}

// withGate runs a test on a virtual clock. The user ana has the password "right", with a hash that costs little.
func withGate(t *testing.T, test func(*testing.T, *Gate)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), pgtest.Location(t), store.Options{Throwaway: true})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = s.Close() }()
		g, h := New(s, slog.New(slog.DiscardHandler)), hashed{kibibytes: 8, passes: 1, salt: []byte("salt")}
		hash := fmt.Sprintf(hashFormat, h.kibibytes, h.passes, h.salt, h.keyOf("right"))
		write(t, g, func(tx *store.Tx) {
			for _, name := range []string{"ana", "u0", "u1", "u2", "u3", "u4", "u5", "u6"} {
				tx.PutUser(access.User{Name: name, Role: access.Admin, PasswordHash: hash, CreatedAt: time.Now()})
			}
		})
		test(t, g)
	})
}

func try(t *testing.T, g *Gate, name, password, address string) string {
	_, err := g.Password(t.Context(), name, password, address)
	if _, throttled := errors.AsType[ThrottledError](err); throttled {
		return "throttled"
	} else if errors.Is(err, ErrPassword) {
		return "wrong"
	} else if err != nil {
		t.Fatal(err)
	}
	return "in"
}

func want(t *testing.T, g *Gate, outcome, name, password, address string) {
	t.Helper()
	if got := try(t, g, name, password, address); got != outcome {
		t.Fatalf("%s with %q from %s: %s, want %s", name, password, address, got, outcome)
	}
}

func TestHashesAreSalted(t *testing.T) {
	one, _ := Hash(t.Context(), "a password")
	other, _ := Hash(t.Context(), "a password")
	if one == other || !strings.HasPrefix(one, "argon2id m=32768 t=3 ") || !matches(one, "a password") || matches(one, "a passwore") || matches("", "") {
		t.Error(one, other)
	}
}

func TestAGuesserIsHeldBackEvenWithTheRightPassword(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		want(t, g, "in", "ana", "right", "192.0.2.1")
		for n := range 5 {
			want(t, g, "wrong", "ana", "guess", fmt.Sprint("2001:db8::", n))
		}
		_, err := g.Password(t.Context(), "ana", "right", "2001:db8::ff")
		throttled, ok := errors.AsType[ThrottledError](err)
		if !ok || throttled.Wait > 16*time.Second {
			t.Fatal(err)
		}
		time.Sleep(throttled.Wait)
		want(t, g, "in", "ana", "right", "2001:db8::ff")
	})
}

func TestOneStrangerLocksNoOneOut(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		guesses := 0
		for range 600 {
			if time.Sleep(time.Second); try(t, g, "ana", "guess", "192.0.2.1") == "wrong" {
				guesses++
			}
		}
		if guesses > 45 {
			t.Errorf("%d guesses in ten minutes", guesses)
		}
		want(t, g, "in", "ana", "right", "192.0.2.2")
	})
}

func TestManyStrangersLeaveAUserTheirUsualAddress(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		want(t, g, "in", "ana", "right", "198.51.100.1")
		for n := range 50 {
			want(t, g, "wrong", "ana", "guess", fmt.Sprint("192.0.2.", n))
		}
		want(t, g, "throttled", "ana", "guess", "192.0.2.200")
		want(t, g, "in", "ana", "right", "198.51.100.1")

		time.Sleep(101 * time.Second)
		if want(t, g, "wrong", "ana", "guess", "192.0.2.200"); len(g.failures) != 3 {
			t.Errorf("%d counts are kept of one failure", len(g.failures))
		}
	})
}

func TestOneAddressCannotTryManyNames(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		for n := range 30 {
			want(t, g, "wrong", fmt.Sprint("u", n%7), "guess", "192.0.2.1")
		}
		want(t, g, "throttled", "ana", "guess", "192.0.2.1")
	})
}

func TestAKnownPasswordNeedsNoTurnAtTheHash(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		want(t, g, "in", "ana", "right", "192.0.2.1")
		for range cap(line) {
			line <- struct{}{}
			defer func() { <-line }()
		}
		want(t, g, "in", "ana", "right", "192.0.2.1")
		want(t, g, "throttled", "u0", "right", "192.0.2.1")
	})
}

func TestTokensExpireAndAreBounded(t *testing.T) {
	withGate(t, func(t *testing.T, g *Gate) {
		var secrets []string
		valid := func() (which string) {
			for i, secret := range secrets {
				if caller, err := g.Token(t.Context(), secret, ""); err == nil && caller.Name == "ana" {
					which += fmt.Sprint(i)
				}
			}
			return which
		}
		for _, kind := range []access.TokenKind{access.Issued, access.Login, access.Login, access.Login} {
			time.Sleep(time.Minute)
			token := access.Token{User: "ana", Kind: kind, CreatedAt: time.Now()}
			if secrets = append(secrets, token.Mint()); kind == access.Login {
				token.ExpiresAt = time.Now().Add(time.Hour)
			}
			write(t, g, func(tx *store.Tx) { tx.AddToken(token, 2) })
		}
		before := valid()
		if time.Sleep(59 * time.Minute); before != "023" || valid() != "03" {
			t.Errorf("valid at first: %s; later: %s", before, valid())
		}
	})
}
