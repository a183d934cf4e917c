package store

import (
	"context"
	"errors"
	"fmt"
)

// PostgreSQL looks after its own files. It uses the space of deleted rows again, and does not say how much its disk has left.

func (db *postgres) Path() string { return db.name }

func (db *postgres) Size() (database, log int64) {
	ctx, cancel := context.WithTimeout(context.Background(), silenceLimit)
	defer cancel()
	database, _ = db.Length(ctx)
	return database, 0
}

func (db *postgres) Length(ctx context.Context) (int64, error) {
	bytes, err := Reader{statements: db.readers}.number(ctx, `SELECT sum(pg_total_relation_size(oid)) FROM (`+selectTables+`) AS t`)
	return int64(bytes), err
}

func (*postgres) Room() (int64, error)                  { return 0, errors.ErrUnsupported }
func (*postgres) Unused(context.Context) (int64, error) { return 0, nil }
func (*postgres) MakeShrinkable(context.Context) error  { return nil }
func (*postgres) shrink(*Tx) bool                       { return false }
func (*postgres) emptyLog(*Tx)                          {}

func (db *postgres) sizes(ctx context.Context) ([]TableUsage, error) {
	return list(ctx, db.readers, usageColumns,
		`SELECT name, pg_total_relation_size(oid) AS bytes FROM (`+selectTables+`) AS t WHERE name <> 'writer' ORDER BY bytes DESC, name`)
}

func (db *postgres) Backup(_ context.Context, path string) error {
	return fmt.Errorf("the database is in PostgreSQL, which has its own tools for that\nWhile the server goes on, run: pg_dump --format custom --file %s '%s'", path, db.name)
}
