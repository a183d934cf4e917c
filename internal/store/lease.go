package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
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
		key_check   TEXT NOT NULL DEFAULT '' -- the latest server's card, as a Fernet token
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
	// A process that freezes while it sets the database up must not keep the others out.
	leaseSession = `SET synchronous_commit = off; SET idle_in_transaction_session_timeout = '5s'`
)

const (
	// LeaseTerm is how long another process must see a lease go without renewal before it takes it.
	LeaseTerm = 7 * time.Second
	// LongestBlink is how long that process may hear nothing of the database. After more, it counts afresh.
	LongestBlink = 2 * time.Second

	renewEvery = 500 * time.Millisecond
	lookEvery  = 100 * time.Millisecond
	// silenceLimit is how long PostgreSQL may take over a renewal before it counts as away.
	silenceLimit = 5 * time.Second
)

// Other is the process that holds the lease.
type Other struct {
	Description string
	// Card is its [Holder.Card], or nil if it has none or this process lacks the key.
	// In the moment after a server takes over, it is still that of the last one.
	Card []byte
}

// HeldError says that another process writes to the database.
type HeldError struct{ Other }

func (e HeldError) Error() string {
	return "it is in use by " + e.Description + ", and only one process may write to it"
}

// ErrDeposed is the [ErrUnavailable] of a process that has lost its lease.
var ErrDeposed = fmt.Errorf("%w: another process has taken the database over, after hearing nothing of this one", ErrUnavailable)

// Holder says who opens a database, which matters where other machines can reach it.
type Holder struct {
	// Description is shown to whoever is refused.
	Description string
	// Seat is the same for processes that something else keeps from running at once. They need not wait for each other's lease.
	Seat string
	// Card is set by a server, which no command waits for, and whose Fernet key is the database's. It is given this end of
	// a connection to the database. What it returns is kept there, encrypted, for the others to find the server by.
	Card func(local net.Addr) []byte
	// Waiting, if set, has [Open] wait for as long as another process has the database. It is called after each look.
	Waiting func(Other)
}

func (h Holder) serves() bool { return h.Card != nil }

type writerRow struct {
	holder, description, seat, keyCheck string
	renewals                            int64
	serving                             bool
}

func (row writerRow) other(keys ciphers) Other {
	other := Other{Description: row.description}
	if !row.serving || keys == nil {
		return other
	}
	if cipher, err := keys(false); err == nil {
		other.Card, _ = cipher.Decrypt(row.keyCheck) // nil with another key
	}
	return other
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
	// renewed is when the latest renewal was sent. It is nil where there are none.
	renewed atomic.Pointer[time.Time]
	// release gives the lease up, if it is held.
	release func()
}

func newLease(db *postgres) *lease {
	return &lease{db: db, holder: rand.Text(), lost: make(chan struct{}), release: func() {}}
}

// take waits for a holder that may be dead, and a while for a command. Only a standby waits for a server that lives.
func (l *lease) take(ctx context.Context, conn *pgx.Conn, options Options) (row writerRow, err error) {
	me, began := options.Holder, time.Now()
	tell := sync.OnceFunc(func() { slog.Info("waiting for the process that has the database", "process", row.description) })
	var unchangedSince, lookedAt time.Time
	for {
		seen, askedAt := row, time.Now()
		if row, err = readWriterRow(ctx, conn); err == nil && me.serves() && row.keyCheck != "" {
			_, err = checkedBy(row.keyCheck, options.Cipher)(false)
		}
		if err != nil {
			return row, err
		}
		renewed := !lookedAt.IsZero() && row != seen
		if renewed || time.Since(lookedAt) > LongestBlink {
			unchangedSince = time.Now()
		}
		lookedAt = time.Now()
		switch {
		case row.holder == "" || me.Seat != "" && row.seat == escape(me.Seat) || askedAt.Sub(unchangedSince) > LeaseTerm:
			tag, err := conn.Exec(ctx, `UPDATE writer SET holder = $1, description = $2, seat = $3, serving = $4, renewals = renewals + 1
				WHERE renewals = $5 AND holder = $6`, l.holder, escape(me.Description), escape(me.Seat), me.serves(), row.renewals, row.holder)
			if err != nil || tag.RowsAffected() == 1 {
				return row, err
			}
		case me.Waiting != nil:
			me.Waiting(row.other(options.Cipher))
		case renewed && (row.serving || time.Since(began) > LeaseTerm):
			return row, HeldError{row.other(options.Cipher)}
		case time.Since(began) > LongestBlink:
			tell()
		}
		if !pause(ctx, lookEvery) {
			return row, ctx.Err()
		}
	}
}

func (l *lease) renewedAt() time.Time {
	if at := l.renewed.Load(); at != nil {
		return *at
	}
	return time.Now()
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
	if renewing {
		l.renewed.Store(new(time.Now()))
	}
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for renewing && pause(ctx, renewEvery) {
			sentAt := time.Now()
			switch held, err := change(`renewals = renewals + 1`, silenceLimit); {
			case held:
				l.renewed.Store(&sentAt)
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
