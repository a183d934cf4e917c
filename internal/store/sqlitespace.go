package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The database as files on a disk.

func (f *sqliteFile) Path() string { return f.path }

func (f *sqliteFile) Size() (database, log int64) {
	size := func(path string) int64 {
		info, err := os.Stat(path)
		if err != nil {
			return 0 // there is a log only while the database is in use
		}
		return info.Size()
	}
	return size(f.path), size(f.path + "-wal")
}

func (f *sqliteFile) Length(ctx context.Context) (int64, error) {
	bytes, err := f.reader.number(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
	return int64(bytes), err
}

func (f *sqliteFile) Room() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(filepath.Dir(f.path), &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // the types differ between systems
}

func (*sqliteFile) shrink(tx *Tx) bool {
	const unused = `SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum = 2 AND freelist_count > 0`
	pages, err := tx.number(tx.ctx, unused)
	if tx.Fail(err); pages == 0 || !tx.begin() {
		return false
	}
	// Read as a query, because it frees one page for each row that is asked of it.
	_, err = list(tx.ctx, tx.statements, func(*struct{}) []any { return nil }, `PRAGMA incremental_vacuum(64)`)
	tx.Fail(err)
	return err == nil
}

// emptyLog does not wait for a reader that is in the way, and leaves the rest to a later commit.
func (f *sqliteFile) emptyLog(tx *Tx) {
	for _, pragma := range []string{`busy_timeout = 0`, `wal_checkpoint(TRUNCATE)`, `busy_timeout = ` + busyTimeout} {
		// Not prepared once, since a pragma may act while it is being prepared.
		_, err := f.conn.ExecContext(tx.ctx, `PRAGMA `+pragma)
		tx.Fail(err)
	}
}

// shrinks reports whether the file can give space back, which those of format 1 could not.
func (f *sqliteFile) shrinks(ctx context.Context) (bool, error) {
	return f.reader.exists(ctx, `pragma_auto_vacuum WHERE auto_vacuum = 2`)
}

// MakeShrinkable rewrites a file that cannot give space back. Nothing else is written
// meanwhile, and it needs room for two more copies. A failure or a crash changes nothing.
func (f *sqliteFile) MakeShrinkable(ctx context.Context) error {
	if shrinks, err := f.shrinks(ctx); shrinks || err != nil {
		return err
	}
	// The log is emptied first: if the rewrite fills the disk, there is no room to do so, and the disk would stay full.
	_, err := f.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE); PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
	_, logErr := f.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return errors.Join(err, logErr)
}

func (f *sqliteFile) sizes(ctx context.Context) ([]TableUsage, error) {
	return list(ctx, f.reader.statements, usageColumns, `SELECT tbl_name, sum(pgsize) AS bytes FROM dbstat('main', true) JOIN sqlite_schema USING (name)
		WHERE tbl_name NOT LIKE 'sqlite%' GROUP BY tbl_name ORDER BY bytes DESC, tbl_name`)
}

func (f *sqliteFile) Unused(ctx context.Context) (int64, error) {
	bytes, err := f.reader.number(ctx, `SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size`)
	return int64(bytes), err
}

// Backup copies the database as it is at one moment, while writes go on. The copy gets
// its name only once it is whole and durable, and only its owner can read it.
func (f *sqliteFile) Backup(ctx context.Context, path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }()
	if _, err := f.db.ExecContext(ctx, `VACUUM INTO ?`, draft.Name()); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
