package admin

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

const (
	newTokenURL = kit.TokensURL + "/new"
	revokeURL   = kit.TokensURL + "/revoke"
)

type tokensView struct {
	paging kit.Paging
	tokens []access.Token
	// users are for an admin, who alone reaches the tokens of others.
	users []string
}

func showTokens(r *kit.Request) error {
	all, err := kit.Ask(r, control.ListTokens, r.Text("user"))
	if err != nil {
		return err
	}
	all = kit.Found(r, all, func(t access.Token) []string { return []string{t.ID, t.Label, t.User} })
	if kind := access.TokenKind(r.Text("kind")); kind != "" {
		all = slices.DeleteFunc(all, func(t access.Token) bool { return t.Kind != kind })
	}
	slices.SortStableFunc(all, func(a, b access.Token) int { return b.CreatedAt.Compare(a.CreatedAt) })
	v := tokensView{paging: r.Paging(pageSize)}
	v.tokens = kit.Cut(all, &v.paging)
	if r.May(kit.Admin) {
		if v.users, err = usernames(r); err != nil {
			return err
		}
	}
	return render(r, "Tokens", v.page())
}

func usernames(r *kit.Request) (names []string, _ error) {
	users, err := kit.Ask(r, control.ListUsers, control.Nothing{})
	for _, u := range users {
		names = append(names, u.Name)
	}
	return names, err
}

func showNewToken(r *kit.Request) error {
	users, err := usernames(r)
	if err != nil {
		return err
	}
	return render(r, "New token", newTokenForm(users))
}

// createToken answers with the secret itself, which a redirect could carry only in a cookie or a URL.
func createToken(r *kit.Request) error {
	request := control.NewToken{User: r.Text("user"), Label: r.Text("label")}
	if r.Text("expires_in") != "" {
		lifetime, err := r.Duration("expires_in")
		if err != nil {
			return err
		}
		request.ExpiresAt = time.Now().Add(lifetime)
	}
	minted, err := kit.Ask(r, control.CreateToken, request)
	if err != nil {
		return err
	}
	return render(r, "New token", mintedSheet(minted))
}

// revokeTokens takes an ?id=, or else all of a ?user=.
func revokeTokens(r *kit.Request) error {
	revoked, err := kit.Ask(r, control.RevokeTokens, control.Revocation{ID: r.Text("id"), User: r.Text("user")})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(revoked, func(t access.Token) bool { return t.ID == r.Caller.TokenID }) {
		return r.Redirect(kit.LoginURL)
	}
	return r.Done(r.Next(kit.TokensURL), "Revoked "+kit.Count(len(revoked), "token"))
}
