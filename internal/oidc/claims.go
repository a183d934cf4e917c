package oidc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/config"
)

// ClaimsError is what keeps a person whom the provider vouches for from being a user.
type ClaimsError string

func (e ClaimsError) Error() string { return string(e) }

// claims are what a provider says of someone.
type claims map[string]any

// find takes a claim's name or, failing that, a path such as Keycloak's realm_access.roles.
func (c claims) find(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok {
		return claims(inner).find(rest)
	}
	return nil
}

func (c claims) text(name string) string {
	text, _ := c.find(name).(string)
	return text
}

// has reports whether the claims put someone in a group.
func (c claims) has(g config.Group) bool {
	if g.Claim == "email" {
		// At many providers anyone may type in any address. Some send the flag as text.
		return fmt.Sprint(c["email_verified"]) == "true" && c.text("email") == g.Name
	}
	list, _ := c.find(g.Claim).([]any)
	return c.text(g.Claim) == g.Name || slices.Contains(list, any(g.Name))
}

func (c claims) username(settings *config.OIDC) string {
	if settings.UsernameClaim != "" {
		return c.text(settings.UsernameClaim)
	}
	return cmp.Or(c.text("preferred_username"), c.text("email"))
}

// lack reports whether a claim that the settings go by is missing.
func (c claims) lack(settings *config.OIDC) bool {
	return c.username(settings) == "" || slices.ContainsFunc(settings.Groups, func(g config.Group) bool {
		return c.find(g.Claim) == nil || g.Claim == "email" && c["email_verified"] == nil
	})
}

// checkComplete tells someone in too many groups from someone in none. Past 200, Entra sends only where to ask for them.
func (c claims) checkComplete(settings *config.OIDC) error {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	for _, g := range settings.Groups {
		if elsewhere[g.Claim] != nil {
			return ClaimsError(fmt.Sprintf("the provider left the claim %q out, as it does for someone in too many groups; "+
				"have it send only the groups that are assigned to this application", g.Claim))
		}
	}
	return nil
}

// addUserInfo adds what the ID token left out.
func (c claims) addUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return err
	}
	if info.Subject != c.text("sub") {
		return errors.New("the answer is about someone else")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	if c["email"] != nil && c.text("email") != info.Email {
		delete(more, "email_verified") // it is said of another address
	}
	maps.Copy(more, c)
	maps.Copy(c, more)
	return nil
}

func (c claims) user(settings *config.OIDC) (access.User, error) {
	user := access.User{
		Identity: settings.Issuer + " " + c.text("sub"), Name: c.username(settings),
		Email: c.text("email"), FirstName: c.text("given_name"), LastName: c.text("family_name"),
	}
	if user.Name == "" {
		return user, ClaimsError(fmt.Sprintf("the provider sent no %s; check oidc_scopes and oidc_username_claim",
			cmp.Or(settings.UsernameClaim, "preferred_username or email")))
	}
	user.Role, user.Scope = grant(slices.DeleteFunc(slices.Clone(settings.Groups), func(g config.Group) bool { return !c.has(g) }))
	return user, nil
}

// grant gives the highest of the groups' roles, on the DAGs of the groups that have that role.
// A lower role's DAGs are left out, since a user has one role for all of theirs.
func grant(groups []config.Group) (role access.Role, scope access.Scope) {
	for _, g := range groups {
		switch {
		case !role.Includes(g.Role):
			role, scope = g.Role, g.DAGs
		case g.Role != role:
		case scope.Limited() && g.DAGs.Limited():
			scope = slices.Concat(scope, g.DAGs)
		default:
			scope = nil
		}
	}
	return role, slices.Compact(slices.Sorted(slices.Values(scope)))
}
