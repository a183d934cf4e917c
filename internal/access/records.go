package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// User is someone, or some program, that can log in.
type User struct {
	Name      string `json:"username"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Email     string `json:"email"`
	Role      Role   `json:"role"`
	Scope     Scope  `json:"dags"`
	// PasswordHash is empty for a user who has only tokens.
	PasswordHash string `json:"-"`
	// Identity is who an OIDC provider says they are: its issuer, a space and the subject. Other users have none.
	Identity string `json:"oidc_identity,omitzero"`
	// Initial marks the admin that the server made, until someone sets its password.
	Initial   bool      `json:"has_initial_password"`
	CreatedAt time.Time `json:"created_at"`
}

// A colon would end the name in basic auth.
var validName = regexp.MustCompile(`^[^\pC\pZ:/]+$`)

// Validate checks what people choose of a user.
func (u User) Validate() error {
	const longest = 512
	switch {
	case !validName.MatchString(u.Name) || utf8.RuneCountInString(u.Name) > 256:
		return errors.New("a username has 1 to 256 characters, and no space, colon or slash")
	case max(len(u.FirstName), len(u.LastName), len(u.Email)) > longest:
		return fmt.Errorf("a name or an email address has at most %d bytes", longest)
	case !u.Role.Includes(Viewer):
		return fmt.Errorf("there is no role named %q; choose viewer, operator or admin", u.Role)
	case u.Role == Admin && u.Scope.Limited():
		return errors.New("an admin cannot be limited to some DAGs, since an admin can lift the limit; choose the role operator, or no limit")
	}
	return u.Scope.Validate()
}

// From returns the user as the caller of a request from an address.
func (u User) From(address string) Caller {
	return Caller{Name: u.Name, Role: u.Role, Scope: u.Scope, Address: address}
}

// TokenKind says how a token came to be.
type TokenKind string

// The kinds.
const (
	// Login is given for a password, or on an OIDC provider's word.
	Login TokenKind = "login"
	// Issued is made on request, for a program.
	Issued TokenKind = "token"
)

// Token stands for a user, with whatever role and scope that user has when it is shown.
type Token struct {
	ID     string    `json:"id"`
	Digest string    `json:"-"`
	User   string    `json:"username"`
	Kind   TokenKind `json:"kind"`
	// Label is what it is for or, of a login, the address that it came from.
	Label     string    `json:"label"`
	CreatedAt time.Time `json:"created_at"`
	// ExpiresAt is zero for never.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Mint gives the token an id and a secret, of which it keeps only the digest.
func (t *Token) Mint() (secret string) {
	const idLength = 10
	secret = "baram_" + rand.Text() // the prefix lets scanners find one that has leaked
	t.ID, t.Digest = strings.ToLower(rand.Text()[:idLength]), Digest(secret)
	return secret
}

// Digest is what a token is looked up by. A secret is too random to need a slow hash.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Entry is one change in the audit log.
type Entry struct {
	ID   int64     `json:"id"`
	At   time.Time `json:"at"`
	User string    `json:"username"`
	// Address is empty for the command line, where User is the system's.
	Address string `json:"address"`
	TokenID string `json:"token_id"`
	// Action is the name of the command.
	Action string `json:"action"`
	DagID  string `json:"dag_id"`
	// Target is the run, Variable, user or the like that was changed.
	Target string `json:"target"`
	Detail string `json:"detail"`
}
