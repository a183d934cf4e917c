package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Migrations are numbered from 1 with no gaps, and never change once released.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "schema_version"

func latestVersion() int64 {
	files, _ := migrations.ReadDir("migrations") // embedded, so it is there
	return int64(len(files))
}

// schemaVersion is zero for a new database. Asking goose would write to it.
func schemaVersion(ctx context.Context, db *sql.DB) (version int64, err error) {
	var versioned bool
	err = db.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = ?`, versionTable).Scan(&versioned)
	if err == nil && versioned {
		err = db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&version)
	}
	if err != nil {
		return 0, fmt.Errorf("%w\nThe home must be writable, and its database whole. Mend or restore it, or choose another --home", err)
	}
	if version > latestVersion() {
		err = fmt.Errorf("a newer baram wrote this database (format %d; this one reads up to %d), and it was left untouched\n"+
			"Upgrade baram, or choose another --home", version, latestVersion())
	}
	return version, err
}

func migrate(ctx context.Context, db *sql.DB, version int64) error {
	if version == latestVersion() {
		return nil
	}
	if _, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
