package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// formatOne makes the database of a real home of the first release.
func formatOne(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "baram.db")
	db := must(sql.Open("sqlite", path))
	_, err := db.Exec(`PRAGMA journal_mode = WAL;` + string(must(os.ReadFile("../../cmd/baram/testdata/format1/home.sql"))))
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

// contents runs queries that each give one text. With none, it makes one for every table and column.
func contents(t *testing.T, path string, queries ...string) (texts map[string]string, _ []string) {
	db := must(sql.Open("sqlite", path))
	defer func() { _ = db.Close() }()
	s := newStatements(prepareWith(db.PrepareContext))
	defer s.close()
	if queries == nil {
		queries = must(list(t.Context(), s, oneColumn[string], `SELECT
			format('SELECT json_group_array(json_array(%s)) FROM %s NOT INDEXED', group_concat('"' || c.name || '"'), t.name)
			FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
			WHERE t.type = 'table' AND t.name NOT IN ('schema_version', 'sqlite_sequence') GROUP BY t.name`))
		queries = append(queries, `PRAGMA integrity_check`)
	}
	texts = map[string]string{}
	for _, query := range queries {
		texts[query] = strings.Join(must(list(t.Context(), s, oneColumn[string], query)), "\n")
	}
	return texts, queries
}

func wantWhole(t *testing.T, path string, want map[string]string, queries []string) {
	t.Helper()
	s := must(Open(t.Context(), path, Options{Throwaway: true}))
	snapshot, err := s.Snapshot(t.Context())
	if err != nil || len(snapshot.Runs) != 2 || len(snapshot.Attempts) != 1 {
		t.Errorf("%d unfinished runs and %d attempts: %v", len(snapshot.Runs), len(snapshot.Attempts), err)
	}
	if events := must(s.number(t.Context(), `SELECT count(*) FROM asset_event JOIN run USING (dag_id, run_id)`)); events != 2 {
		t.Errorf("%d events know their run", events)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	got, _ := contents(t, path, queries...)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFormatOneKeepsEveryValue(t *testing.T) {
	path := formatOne(t)
	want, queries := contents(t, path)
	for query, rows := range want {
		if rows == "[]" {
			t.Errorf("the sample has no rows for %s", query)
		}
	}
	wantWhole(t, path, want, queries)
	if !must(open(t, path).database.(*sqliteFile).shrinks(t.Context())) {
		t.Error("it cannot give space back")
	}
}

// A crash leaves the file as it was and some first part of the write-ahead log.
func TestMigratingSurvivesACrash(t *testing.T) {
	path := formatOne(t)
	want, queries := contents(t, path)
	before := must(os.ReadFile(path))

	// A reader keeps the whole log from being moved into the file.
	db := must(sql.Open("sqlite", path))
	defer func() { _ = db.Close() }()
	reader := must(db.Begin())
	defer func() { _ = reader.Rollback() }()
	must(reader.Exec(`SELECT count(*) FROM run`))
	s := &sqliteFile{db: db, reader: Reader{statements: newStatements(prepareWith(db.PrepareContext))}}
	if err := s.migrate(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	log := must(os.ReadFile(path + "-wal"))

	const crashes = 16
	formats := map[string]bool{}
	for crash := range crashes + 1 {
		path := filepath.Join(t.TempDir(), "baram.db")
		if err := errors.Join(os.WriteFile(path, before, 0o600), os.WriteFile(path+"-wal", log[:len(log)*crash/crashes], 0o600)); err != nil {
			t.Fatal(err)
		}
		format, _ := contents(t, path, `SELECT max(version_id) FROM schema_version`)
		formats[fmt.Sprint(format)] = true
		wantWhole(t, path, want, queries)
	}
	if len(formats) < 3 {
		t.Errorf("no crash fell between two migrations: %v", formats)
	}
}
