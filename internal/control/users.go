package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/login"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/suggest"
)

// Commands on users. They are an admin's alone.
var (
	ListUsers = define("users/list", forAdmin(func(s *Service, ctx context.Context, _ Nothing) ([]access.User, error) {
		return s.Store.Users(ctx)
	}))
	GetUser = define("users/get", forAdmin(func(s *Service, ctx context.Context, ref UserRef) (access.User, error) {
		return ref.find(ctx, s.Store.Reader)
	}))
	CreateUser = define("users/create", forAdmin((*Service).createUser))
	UpdateUser = define("users/update", forAdmin((*Service).updateUser))
	DeleteUser = define("users/delete", forAdmin((*Service).deleteUser))
)

func forAdmin[In, Out any](run func(*Service, context.Context, In) (Out, error)) func(*Service, context.Context, In) (Out, error) {
	return func(s *Service, ctx context.Context, in In) (out Out, err error) {
		if access.CallerOf(ctx).Role != access.Admin {
			return out, fmt.Errorf("%w: this needs the role admin", access.ErrForbidden)
		}
		return run(s, ctx, in)
	}
}

// NewUser asks for a user. With no password, the user can have tokens but cannot log in.
type NewUser struct {
	access.User
	Password string `json:"password,omitzero"`
}

func (s *Service) createUser(ctx context.Context, request NewUser) (user access.User, err error) {
	user = request.User
	user.Scope, user.CreatedAt, user.Identity = append(access.Scope{}, user.Scope...), time.Now().UTC(), ""
	if err := user.Validate(); err != nil {
		return user, Invalid.errorf("%w", err)
	}
	if user.PasswordHash, err = hashOf(ctx, request.Password); err != nil {
		return user, err
	}
	return user, s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) error {
		existing, err := tx.User(context.WithoutCancel(ctx), user.Name)
		if err != nil {
			return err
		}
		// A script that creates "admin" must get its own password, though the server was there first.
		if existing != nil && !existing.Initial {
			return Conflict.errorf("the user %s exists already", user.Name)
		}
		tx.DeleteUser(user.Name)
		tx.PutUser(user)
		return nil
	})
}

func hashOf(ctx context.Context, password string) (string, error) {
	switch {
	case password == "":
		return "", nil
	case len(password) > login.MaxPassword:
		return "", Invalid.errorf("a password has at most %d bytes", login.MaxPassword)
	}
	return login.Hash(ctx, password)
}

// UserRef names a user by name or, with none, by email address.
type UserRef struct {
	Name  string `json:"username,omitzero"`
	Email string `json:"email,omitzero"`
}

func (ref UserRef) find(ctx context.Context, r store.Reader) (access.User, error) {
	users, err := r.Users(context.WithoutCancel(ctx))
	if err != nil {
		return access.User{}, err
	}
	names := make([]string, len(users))
	for i, u := range users {
		names[i] = u.Name
	}
	users = slices.DeleteFunc(users, func(u access.User) bool {
		return u.Name != ref.Name && (ref.Name != "" || u.Email == "" || !strings.EqualFold(u.Email, ref.Email))
	})
	switch {
	case len(users) == 1:
		return users[0], nil
	case len(users) > 1:
		return access.User{}, Conflict.errorf("%d users have the email address %s; give the username", len(users), ref.Email)
	case ref.Name == "":
		return access.User{}, NotFound.errorf("no user has the email address %q", ref.Email)
	}
	return access.User{}, NotFound.errorf("no user named %q%s", ref.Name, suggest.Hint(ref.Name, names))
}

// UserChange changes what it has of a user.
type UserChange struct {
	UserRef
	Role access.Role `json:"role,omitzero"`
	// KeepHigher leaves a role that includes Role as it is.
	KeepHigher bool `json:"keep_higher,omitzero"`
	// Scope, if it is empty but not nil, lifts the limit.
	Scope access.Scope `json:"dags,omitzero"`
	// Password ends the user's tokens and logins.
	Password string `json:"password,omitzero"`
}

func (s *Service) updateUser(ctx context.Context, change UserChange) (user access.User, err error) {
	hash, err := hashOf(ctx, change.Password)
	if err != nil {
		return user, err
	}
	err = s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) (err error) {
		if user, err = change.find(ctx, tx.Reader); err != nil {
			return err
		}
		if user.Identity != "" {
			return Conflict.errorf("%s logs in by OIDC, so has no password, and a role and DAGs that follow their groups; "+
				"change the groups, or [[access.oidc_groups]] in baram.toml", user.Name)
		}
		if !change.KeepHigher || !user.Role.Includes(change.Role) {
			user.Role = cmp.Or(change.Role, user.Role)
		}
		if change.Scope != nil {
			user.Scope = change.Scope
		}
		if err := user.Validate(); err != nil {
			return Invalid.errorf("%w", err)
		}
		if hash != "" {
			user.PasswordHash, user.Initial = hash, false
			tx.DeleteTokensOf(user.Name)
		}
		tx.PutUser(user)
		return nil
	})
	return user, err
}

func (s *Service) deleteUser(ctx context.Context, ref UserRef) (user access.User, err error) {
	err = s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) (err error) {
		if user, err = ref.find(ctx, tx.Reader); err == nil {
			tx.DeleteUser(user.Name)
		}
		return err
	})
	return user, err
}
