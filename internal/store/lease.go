package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// One process writes to a database in PostgreSQL, whatever machines there are: the one that holds its lease.
//
// The holder renews the lease, and another process may take it once it has seen no renewal for a whole term.
// No two clocks are compared, and a time in which the database was away does not count.
//
// Safety does not rest on that timing. Every transaction begins by checking an epoch, and keeps it
// locked. The holder raises the epoch for each connection that it writes through, so
// when that has been done, all that was sent on an earlier one has either been committed or never will be.

const (
	// writerTable is made before any migration, and has one row.
	writerTable = `CREATE TABLE writer (
		epoch       BIGINT PRIMARY KEY,
		backend     INTEGER, -- the session that writes in this epoch
		holder      TEXT NOT NULL DEFAULT '', -- empty while there is none
		renewals    BIGINT NOT NULL DEFAULT 0,
		description TEXT NOT NULL DEFAULT '',
		seat        TEXT NOT NULL DEFAULT '',
		serving     BOOLEAN NOT NULL DEFAULT false,
		key_check   TEXT NOT NULL DEFAULT '' -- a Fernet token of the latest server's
	);
	INSERT INTO writer (epoch) VALUES (0);
	CREATE FUNCTION check_epoch(expected BIGINT) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM FROM writer WHERE epoch = expected FOR KEY SHARE;
		IF NOT FOUND THEN
			RAISE 'epoch % is over', expected USING ERRCODE = '` + staleEpoch + `';
		END IF;
	END $$;`
	checkEpoch = `SELECT check_epoch($1)`
	staleEpoch = "BA001"

	// A renewal that waited for the disk would be late when that is busy, and one that is lost does no harm.
	leaseSession = `SET synchronous_commit = off`
)

var (
	renewEvery = time.Second
	leaseTerm  = 8 * time.Second
	// silenceLimit is how long PostgreSQL may take over a renewal before it counts as away.
	silenceLimit = 5 * time.Second
)

// ErrHeld says that another process writes to the database.
var ErrHeld = errors.New("only one process may write to it")

// ErrDeposed is the [ErrUnavailable] of a process that has lost its lease.
var ErrDeposed = fmt.Errorf("%w: another process has taken the database over, after hearing nothing of this one", ErrUnavailable)

// Holder says who opens a database, which matters where other machines can reach it.
type Holder struct {
	// Description is shown to whoever is refused.
	Description string
	// Seat is the same for processes that something else keeps from running at once. They need not wait for each other's lease.
	Seat string
	// Serving is true for a server, which nobody waits for, and whose Fernet key is the database's.
	Serving bool
	// Waiting, if set, has [Open] wait for as long as another process has the database, and is told which.
	Waiting func(other string)
}

type writerRow struct {
	holder, description, seat, keyCheck string
	renewals                            int64
	serving                             bool
}

func readWriterRow(ctx context.Context, conn *pgx.Conn) (row writerRow, err error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	err = conn.QueryRow(ctx, `SELECT holder, renewals, description, seat, serving, key_check FROM writer`).
		Scan(&row.holder, &row.renewals, &row.description, &row.seat, &row.serving, &row.keyCheck)
	return row, err
}

type lease struct {
	db     *postgres
	holder string
	lost   chan struct{}
	// release gives the lease up, if it is held.
	release func()
}

func newLease(db *postgres) *lease {
	return &lease{db: db, holder: rand.Text(), lost: make(chan struct{}), release: func() {}}
}

// take waits for a holder that may be dead, and a while for a command. Only a standby waits for a server that lives.
func (l *lease) take(ctx context.Context, conn *pgx.Conn, options Options) (row writerRow, err error) {
	me, began := options.Holder, time.Now()
	seenAt, tell := began, sync.OnceFunc(func() { slog.Info("waiting for the process that has the database", "process", row.description) })
	for looks := 0; ; looks++ {
		seen, askedAt := row, time.Now()
		if row, err = readWriterRow(ctx, conn); err == nil && me.Serving && row.keyCheck != "" {
			_, err = checkedBy(row.keyCheck, options.Cipher)(false)
		}
		if err != nil {
			return row, err
		}
		renewed := looks > 0 && row != seen
		if looks == 0 || renewed {
			seenAt = time.Now()
		}
		switch {
		case row.holder == "" || me.Seat != "" && row.seat == escape(me.Seat) || askedAt.Sub(seenAt) > leaseTerm:
			tag, err := conn.Exec(ctx, `UPDATE writer SET holder = $1, description = $2, seat = $3, serving = $4, renewals = renewals + 1
				WHERE renewals = $5 AND holder = $6`, l.holder, escape(me.Description), escape(me.Seat), me.Serving, row.renewals, row.holder)
			if err != nil || tag.RowsAffected() == 1 {
				return row, err
			}
		case me.Waiting != nil:
			me.Waiting(row.description)
		case renewed && (row.serving || time.Since(began) > leaseTerm):
			return row, fmt.Errorf("it is in use by %s, and %w", row.description, ErrHeld)
		case time.Since(began) > 2*renewEvery:
			tell()
		}
		if !pause(ctx, renewEvery/10) {
			return row, ctx.Err()
		}
	}
}

// newEpoch ends the session of the last one first, whose transaction would stay open for as long as its process is frozen or cut off.
func (l *lease) newEpoch(ctx context.Context, conn *pgx.Conn) (epoch int64, err error) {
	_, err = conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE pid = (SELECT backend FROM writer WHERE holder = $1) AND pid <> pg_backend_pid()
		AND datname = current_database() AND usename = current_user AND application_name = $2`, l.holder, writerName)
	if err == nil {
		err = conn.QueryRow(ctx, `UPDATE writer SET epoch = epoch + 1, backend = pg_backend_pid() WHERE holder = $1 RETURNING epoch`, l.holder).Scan(&epoch)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrDeposed
	}
	return epoch, err
}

// keep takes conn over, until release is called. The renewals also show whether PostgreSQL answers.
func (l *lease) keep(conn *pgx.Conn, renewing bool) {
	change := func(set string, patience time.Duration) (held bool, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if conn.IsClosed() {
			fresh, err := l.db.dial(ctx, leaseSession)
			if err != nil {
				return false, err
			}
			conn = fresh
		}
		tag, err := conn.Exec(ctx, `UPDATE writer SET `+set+` WHERE holder = $1`, l.holder)
		return tag.RowsAffected() == 1, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for renewing && pause(ctx, renewEvery) {
			switch held, err := change(`renewals = renewals + 1`, silenceLimit); {
			case held:
				l.db.link.mend()
			case err == nil:
				l.db.link.end(ErrDeposed)
				close(l.lost)
				return
			case isAway(err):
				l.db.link.cut(awayError{l.db.name, err})
			}
		}
	})
	l.release = sync.OnceFunc(func() {
		stop()
		renewer.Wait()
		_, _ = change(`holder = '', backend = NULL`, time.Second) // or else it runs out
		hangUp(conn)
	})
}

// link has a context for each stretch of time in which PostgreSQL answers. No query has a time limit
// of its own, since some are rightly slow; but all end with the link, and so none waits for a frozen server.
type link struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
	ended  bool
}

func (l *link) current() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ctx
}

func (l *link) cut(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel(cause)
}

func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended && (l.ctx == nil || l.ctx.Err() != nil) {
		l.ctx, l.cancel = context.WithCancelCause(context.Background())
	}
}

// end cuts it for good. The first cause stays.
func (l *link) end(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	l.cancel(cause)
	l.ctx, l.cancel = context.WithCancelCause(context.Background()) // or a cut that came before would give its cause
	l.cancel(cause)
	l.ended = true
}
