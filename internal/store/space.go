package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// space is a database as something that takes room.
type space interface {
	// Path is where the database is: a file, or a URL with no password.
	Path() string
	// Size is the bytes that the database takes, and its write-ahead log if it has one to itself.
	Size() (database, log int64)
	// Length is the bytes that the database takes once its write-ahead log has been moved into it.
	Length(context.Context) (int64, error)
	// Room is the bytes that are free on the database's disk. Of PostgreSQL it is [errors.ErrUnsupported].
	Room() (int64, error)
	// Unused is the bytes inside the database that are known to hold nothing.
	Unused(context.Context) (int64, error)
	// MakeShrinkable lets [Tx.Shrink] work on a file of the first format.
	MakeShrinkable(context.Context) error
	// Backup copies the database to a file, or says what can.
	Backup(ctx context.Context, path string) error

	sizes(context.Context) ([]TableUsage, error)
	shrink(*Tx) bool
	emptyLog(*Tx)
}

// IsFull reports whether an error came from a lack of space. Of a spent quota, SQLite says only that the write failed.
func IsFull(err error) bool {
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		return cause.Code == "53100"
	}
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_WRITE}, cause.Code())
}

// Shrink cuts a few unused pages off a SQLite file, and reports whether there were any.
func (tx *Tx) Shrink() bool { return tx.on.shrink(tx) }

// EmptyLog moves SQLite's write-ahead log into the database, which is when both files get smaller. It must come before any write.
func (tx *Tx) EmptyLog() { tx.on.emptyLog(tx) }

// TableUsage is what a table takes with its indexes.
type TableUsage struct {
	Table string `json:"table"`
	Rows  int    `json:"rows"`
	Bytes int64  `json:"bytes"`
}

func usageColumns(t *TableUsage) []any { return []any{&t.Table, &t.Bytes} }

// Tables lists every table, the largest first. It reads the whole database.
func (s *Store) Tables(ctx context.Context) ([]TableUsage, error) {
	tables, err := s.sizes(ctx)
	for i := 0; i < len(tables) && err == nil; i++ {
		tables[i].Rows, err = s.number(ctx, fmt.Sprintf(`SELECT count(*) FROM %q`, tables[i].Table))
	}
	return tables, err
}
