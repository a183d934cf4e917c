// Package airflowdb reads the metadata database of an Airflow 2.3 or later, in PostgreSQL, MySQL or SQLite.
//
// It never writes: every query has a read-only transaction of its own. Those are short,
// and so hold up neither a live Airflow nor its database's vacuum. What it returns is in
// baram's words, and what has no place in them comes back as an [Omission].
package airflowdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// DB is an open database. It is for one goroutine at a time.
type DB struct {
	// Name is its address, with no credentials.
	Name string
	// Version is the major version of the Airflow that it belongs to.
	Version dag.Dialect

	pool   *sql.DB
	engine engine
	// names has each table, and each column as table.column.
	names map[string]bool
	// words puts queries, which are written for Airflow 3, into those of Version.
	words *strings.Replacer
	// schedules has, once they are read, the assets that start each DAG.
	schedules map[string][]dag.Asset
}

// Omission is something that is not brought over.
type Omission struct {
	// What is a kind of thing, in the plural. Which, if there is one, names a single one.
	What, Why, Which string
}

// Open connects to the database at a URL, as Airflow's sql_alchemy_conn has it.
func Open(ctx context.Context, address string) (*DB, error) {
	u, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	db := &DB{Name: u.name(), engine: u.engine, names: map[string]bool{}, words: strings.NewReplacer()}
	if db.pool, err = u.engine.open(u); err != nil {
		return nil, fmt.Errorf("open %s: %w", db.Name, err)
	}
	if err := db.readSchema(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close closes the database.
func (db *DB) Close() error { return db.pool.Close() }

func (db *DB) readSchema(ctx context.Context) error {
	var table, column string
	err := db.each(ctx, db.engine.columns, nil, []any{&table, &column}, func() error {
		db.names[table], db.names[table+"."+column] = true, true
		return nil
	})
	switch {
	case err != nil:
		return err
	case !db.names["dag_run"] || !db.names["task_instance"] || !db.names["dag"]:
		return fmt.Errorf("%s is not Airflow's database: it lacks the tables dag, dag_run and task_instance, or this user may not see them\n"+
			"This prints the right URL: airflow config get-value database sql_alchemy_conn", db.Name)
	case !db.names["task_instance.map_index"]:
		return fmt.Errorf("%s belongs to an Airflow before 2.3\nCopy it, run a later Airflow's airflow db migrate on the copy, and import that", db.Name)
	case db.names["dag_run.logical_date"]:
		db.Version = dag.Airflow3
	default:
		db.Version = dag.Airflow2
		db.words = strings.NewReplacer("logical_date", "execution_date", "run_after", "execution_date", "a.name", "a.uri", "asset", "dataset")
	}
	return nil
}

// has reports whether there is a table, or a table.column.
func (db *DB) has(name string) bool { return db.names[db.words.Replace(name)] }

// optional is a table.column that older releases lack, as a query with that alias for its table selects it.
func (db *DB) optional(alias, name string) string {
	if !db.has(name) {
		return "NULL"
	}
	_, column, _ := strings.Cut(name, ".")
	return alias + "." + column
}

// used reports whether there is a table, with a row in it.
func (db *DB) used(ctx context.Context, table string) (found bool, err error) {
	if db.has(table) {
		err = db.each(ctx, `SELECT 1 FROM `+table+` LIMIT 1`, nil, []any{&found}, nil)
	}
	return found, err
}

// each scans every row into the same places, and after each calls row, if there is one. An error of row's is returned as it is.
func (db *DB) each(ctx context.Context, query string, args, into []any, row func() error) error {
	failed := func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("read %s: %w", db.Name, err)
	}
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return failed(err)
	}
	defer func() { _ = tx.Rollback() }()
	rows, err := tx.QueryContext(ctx, db.spell(query), args...)
	if err != nil {
		return failed(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return failed(err)
		}
		if row != nil {
			if err := row(); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return failed(err)
	}
	return nil
}

func (db *DB) spell(query string) string {
	parts := strings.Split(db.words.Replace(query), "?")
	if !db.engine.numbered {
		return strings.Join(parts, "?")
	}
	for i := range parts[1:] {
		parts[i] += "$" + strconv.Itoa(i+1)
	}
	return strings.Join(parts, "")
}

// marks is the list after an IN, for n arguments.
func marks(n int) string { return "(?" + strings.Repeat(", ?", n-1) + ")" }

// orZero scans NULL as the zero value.
func orZero[T any](target *T) sql.Scanner { return nullable[T]{target} }

type nullable[T any] struct{ target *T }

func (n nullable[T]) Scan(value any) error {
	var column sql.Null[T]
	err := column.Scan(value)
	*n.target = column.V
	return err
}

// utc scans a time, and NULL as the zero time. Only PostgreSQL keeps a zone: Airflow gives the others UTC.
type utc struct{ *time.Time }

func (u utc) Scan(value any) (err error) {
	switch value := value.(type) {
	case nil:
		*u.Time = time.Time{}
	case time.Time:
		*u.Time = value
	case string:
		*u.Time, err = dag.ParseTime(value)
	default:
		err = fmt.Errorf("a %T is not a time", value)
	}
	*u.Time = u.UTC().Truncate(time.Microsecond)
	return err
}
