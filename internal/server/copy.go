package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/store"
)

// Copied is the outcome of [Copy].
type Copied struct {
	From   string              `json:"from"`
	To     string              `json:"to"`
	Rows   int                 `json:"rows"`
	Tables []store.CopiedTable `json:"tables"`
}

// Copy copies the home's SQLite database into the configured one, and leaves it in place. tell hears of each table.
func Copy(ctx context.Context, cfg *config.Config, tell func(store.CopiedTable)) (copied Copied, err error) {
	h := home(cfg.Home)
	if _, err := os.Stat(h.database()); err != nil {
		return copied, fmt.Errorf("there is nothing to copy: %w\nName the home with --home. A new one needs no copy", err)
	}
	lock := h.writerLock()
	defer func() { _ = lock.Close() }()
	moment, cancel := context.WithTimeout(ctx, time.Second) // for a command to end
	defer cancel()
	if _, err := lock.TryLockContext(moment, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return copied, fmt.Errorf("a server or a backfill is running on the home %s, and the copy would miss what it does next\nStop it first", h)
	} else if err != nil {
		return copied, err
	}

	options := h.storeOptions(cfg, "a copy")
	from, err := store.Open(ctx, h.database(), options)
	if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	to, err := store.Open(ctx, cfg.Database, options)
	if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	copied.From, copied.To = from.Path(), to.Path()
	err = to.CopyFrom(ctx, from, func(t store.CopiedTable) {
		copied.Rows, copied.Tables = copied.Rows+t.Rows, append(copied.Tables, t)
		tell(t)
	})
	return copied, err
}
