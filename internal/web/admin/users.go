package admin

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

var roles = []kit.Option{
	{Value: string(access.Viewer), Label: "viewer: reads DAGs, runs and logs"},
	{Value: string(access.Operator), Label: "operator: also triggers, clears, and changes variables and connections"},
	{Value: string(access.Admin), Label: "admin: also manages users, tokens and storage"},
}

func showUsers(r *kit.Request) error {
	all, err := kit.Ask(r, control.ListUsers, control.Nothing{})
	if err != nil {
		return err
	}
	all = kit.Found(r, all, func(u access.User) []string { return []string{u.Name, fullName(u), u.Email, string(u.Role)} })
	paging := r.Paging(pageSize)
	shown := kit.Cut(all, &paging)
	return render(r, "Users", usersPage(shown, paging))
}

func fullName(u access.User) string { return strings.TrimSpace(u.FirstName + " " + u.LastName) }

func showNewUser(r *kit.Request) error { return render(r, "New user", newUserForm()) }

func createUser(r *kit.Request) error {
	password, err := readPassword(r)
	if err != nil {
		return err
	}
	// Control would replace the first admin, for the sake of scripts. Here that is whoever is logged in.
	if _, err := kit.Ask(r, control.GetUser, control.UserRef{Name: r.Text("name")}); err == nil {
		return kit.Refuse(http.StatusConflict, "the user %s exists already", r.Text("name"))
	}
	user, err := kit.Ask(r, control.CreateUser, control.NewUser{Password: password, User: access.User{
		Name: r.Text("name"), FirstName: r.Text("first_name"), LastName: r.Text("last_name"), Email: r.Text("email"),
		Role: access.Role(r.Text("role")), Scope: readList(r, "dags"),
	}})
	if err != nil {
		return err
	}
	return r.Done(kit.UsersURL, "Added the user "+user.Name)
}

func showUserForm(form func(access.User) templ.Component) func(*kit.Request) error {
	return func(r *kit.Request) error {
		user, err := kit.Ask(r, control.GetUser, control.UserRef{Name: nameOf(r)})
		if err != nil {
			return err
		}
		return render(r, user.Name, form(user))
	}
}

func setRights(r *kit.Request) error {
	user, err := kit.Ask(r, control.UpdateUser, control.UserChange{
		UserRef: control.UserRef{Name: nameOf(r)}, Role: access.Role(r.Text("role")), Scope: readList(r, "dags"),
	})
	if err != nil {
		return err
	}
	return r.Done(r.Next(kit.UsersURL), "Saved the user "+user.Name)
}

func setPassword(r *kit.Request) error {
	password, err := readPassword(r)
	if err != nil {
		return err
	} else if password == "" {
		return kit.Refuse(http.StatusBadRequest, "give a password")
	}
	user, err := kit.Ask(r, control.UpdateUser, control.UserChange{UserRef: control.UserRef{Name: nameOf(r)}, Password: password})
	if err != nil {
		return err
	} else if user.Name == r.Caller.Name {
		return r.Redirect(kit.LoginURL)
	}
	return r.Done(r.Next(kit.UsersURL), "Set the password of "+user.Name+", and ended their logins and tokens")
}

func deleteUser(r *kit.Request) error {
	user, err := kit.Ask(r, control.DeleteUser, control.UserRef{Name: nameOf(r)})
	if err != nil {
		return err
	}
	return r.Done(r.Next(kit.UsersURL), "Deleted the user "+user.Name)
}

func readPassword(r *kit.Request) (string, error) {
	if r.PostFormValue("password") != r.PostFormValue("again") {
		return "", kit.Refuse(http.StatusBadRequest, "the two passwords differ; type them again")
	}
	return r.PostFormValue("password"), nil
}

// readList reads words that commas or spaces set apart. It never returns nil.
func readList(r *kit.Request, name string) []string {
	return append([]string{}, strings.FieldsFunc(r.FormValue(name), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })...)
}
