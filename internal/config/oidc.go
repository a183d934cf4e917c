package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/baram-project/baram/internal/access"
)

// OIDC is the provider that people may log in through, and what its groups may do.
type OIDC struct {
	// Name is what the login page calls it.
	Name             string
	Issuer, ClientID string
	// ClientSecretFile is read at each login, since most commands run where it is not mounted. A public client has neither.
	ClientSecret, ClientSecretFile string
	Scopes                         []string
	// UsernameClaim is empty where the usual ones are tried in turn.
	UsernameClaim string
	Groups        []Group
}

// Group is one [[access.oidc_groups]] table: what those get whose Claim is, or lists, Name.
type Group struct {
	Claim, Name string
	Role        access.Role
	DAGs        access.Scope
}

// Secret returns the client's secret as it is now.
func (o *OIDC) Secret() (string, error) {
	if o.ClientSecretFile == "" {
		return o.ClientSecret, nil
	}
	text, err := readText(o.ClientSecretFile)
	return strings.TrimSpace(text), err
}

var groupKeys = map[string]kind{"name": textKind, "claim": textKind, "role": textKind, "dags": listKind}

func groupKey(number int) string { return fmt.Sprint("access.oidc_groups.", number) }

// readGroups files each [[access.oidc_groups]] table under its number.
func (f *decoded) readGroups(document map[string]toml.Primitive) {
	var within struct {
		Groups []map[string]toml.Primitive `toml:"oidc_groups"`
	}
	if !f.toml["access.oidc_groups"].given() || f.meta.PrimitiveDecode(document["access"], &within) != nil {
		return
	}
	for i, group := range within.Groups {
		origin := fmt.Sprintf("%s: [[access.oidc_groups]] number %d", f.path, i+1)
		f.toml[groupKey(i+1)] = setting{origin: origin}
		if _, has := group["dags"]; has {
			// An empty text would pass for no key, and so for all DAGs.
			f.toml[groupKey(i+1)+".dags"] = setting{origin: origin + ": dags"}
		}
		for key, s := range f.settings(group, groupKeys, func(string) string { return origin + ": " }) {
			f.toml[groupKey(i+1)+"."+key] = s
		}
	}
}

func (l *loader) readOIDC() *OIDC {
	own := func(key string) setting { return l.own("access.oidc_" + key) }
	issuer, client := own("issuer"), own("client_id")
	if !issuer.given() || !client.given() {
		if s := issuer.or(client).or(l.toml[groupKey(1)]); s.given() {
			l.fail(fmt.Errorf("%s is set, but logging in by OIDC needs both oidc_issuer and oidc_client_id under [access]", s.origin))
		}
		return nil
	}
	o := &OIDC{
		Name:     cmp.Or(own("name").text, "single sign-on"),
		Issuer:   convert(l, issuer, "", `an https:// URL with no query, such as "https://accounts.google.com"`, parseIssuer),
		ClientID: strings.TrimSpace(client.text), UsernameClaim: own("username_claim").text,
		ClientSecret: strings.TrimSpace(own("client_secret").text), ClientSecretFile: l.path(own("client_secret_file")),
		Scopes: []string{"openid", "profile", "email"},
	}
	if o.ClientSecret != "" && o.ClientSecretFile != "" {
		l.fail(fmt.Errorf("%s and %s are both set; remove one", own("client_secret").origin, own("client_secret_file").origin))
	}
	if s := own("scopes"); s.given() {
		if s.items != nil {
			s.text = strings.Join(s.items, " ")
		}
		asked := strings.Fields(strings.ReplaceAll(s.text, ",", " "))
		o.Scopes = append([]string{"openid"}, slices.DeleteFunc(asked, func(scope string) bool { return scope == "openid" })...)
	}
	for n := 1; l.toml[groupKey(n)].given(); n++ {
		o.Groups = append(o.Groups, l.readGroup(groupKey(n), cmp.Or(own("groups_claim").text, "groups")))
	}
	if o.Groups == nil {
		l.fail(fmt.Errorf("%s is set, but no one could log in; add an [[access.oidc_groups]] table with a name and a role", issuer.origin))
	}
	return o
}

// parseIssuer keeps a slash at the end, since the provider's own spelling must match.
func parseIssuer(text string) (string, bool) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.RawQuery != "" || u.User != nil {
		return "", false
	}
	onThisMachine := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return text, u.Scheme == "https" || u.Scheme == "http" && onThisMachine
}

func (l *loader) readGroup(key, usualClaim string) Group {
	origin, name, role := l.toml[key].origin, l.toml[key+".name"], l.toml[key+".role"]
	g := Group{Claim: cmp.Or(l.toml[key+".claim"].text, usualClaim), Name: name.text, DAGs: l.items(l.toml[key+".dags"], nil)}
	if !name.given() || !role.given() {
		l.fail(fmt.Errorf("%s needs a name and a role", origin))
		return g
	}
	var err error
	if g.Role, err = access.ParseRole(role.text); err == nil {
		err = access.User{Name: "member", Role: g.Role, Scope: g.DAGs}.Validate()
	}
	if err != nil {
		l.fail(fmt.Errorf("%s: %w", origin, err))
	}
	return g
}
