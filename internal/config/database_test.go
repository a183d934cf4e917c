package config

import (
	"slices"
	"strings"
	"testing"
)

func TestTheDatabasesPasswordIsASecret(t *testing.T) {
	machine(t, nil, nil)
	for _, address := range []string{"postgres://me:hush%2F1@a:1,b:2/db", " postgresql:///db?host=/run/postgresql&password=hush%2F1\n"} {
		c, err := Load(Flags{Database: address})
		if err != nil || c.Database != strings.TrimSpace(address) || !slices.Contains(c.Secrets(), "hush/1") {
			t.Errorf("%q: %+v, %v", address, c, err)
		}
	}
	for _, address := range []string{
		"mysql://me:hush@h/db", "postgresql+psycopg2://me:hush@h/db", "host=h password=hush", "postgres",
		"postgres://me:12/hush@h/db", "postgres://me:1?hush@h/db", "postgres://me:hush#@h/db", "postgres://me:%hush@h/db", "postgres://me:a hush@h/db",
	} {
		if _, err := Load(Flags{Database: address}); err == nil || strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), "--database") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
