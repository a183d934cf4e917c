package pgtest

import (
	"os"
	"path/filepath"
	"testing"
)

// Chosen reports whether the tests that hold for both databases are to use PostgreSQL, which TEST_DATABASE=postgres asks for.
func Chosen() bool { return os.Getenv("TEST_DATABASE") == "postgres" }

// Setting is what such a test gives the database setting: an empty database, or nothing for SQLite.
func Setting(t testing.TB) string {
	t.Helper()
	if !Chosen() {
		return ""
	}
	return Database(t)
}

// Location is where such a test opens a store.
func Location(t testing.TB) string {
	t.Helper()
	if !Chosen() {
		return filepath.Join(t.TempDir(), "baram.db")
	}
	return Database(t)
}
