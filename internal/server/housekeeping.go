package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/leftover"
	"github.com/baram-project/baram/internal/retention"
	"github.com/baram-project/baram/internal/sleep"
)

// keepHouse states the limits, and has them applied to the logs and to all else that baram leaves on disk.
// Stop it after the last log is closed, and before the store is.
func keepHouse(cfg *config.Config, keeper *retention.Keeper, compress func(name string) error, log *slog.Logger) (stop func()) {
	limits := []any{
		"max_age", inDays(cfg.Logs.MaxAge), "max_size", limit(cfg.Logs.MaxSize),
		"max_attempt_size", limit(cfg.Logs.MaxAttemptSize), "reserve", limit(keeper.ReserveInForce()),
	}
	if keeper.Archive != nil {
		limits = append(limits, "archive", keeper.Archive, "keep_local", keeper.KeepLocal)
	}
	log.Info("log retention", limits...)

	stopKeeper := background(func(ctx context.Context) { keeper.Run(ctx, compress) })
	stopSweeps := sweepLeftovers(home(cfg.Home).path("cache"))
	return func() {
		stopKeeper()
		stopSweeps()
	}
}

func inDays(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age == 0:
		return "none"
	case age%day == 0:
		return fmt.Sprintf("%dd", age/day)
	}
	return age.String()
}

func limit(bytes int64) string {
	if bytes == 0 {
		return "none"
	}
	return strings.ReplaceAll(humanize.Bytes(uint64(bytes)), " ", "")
}

// keepDatabase states how long history is kept, cleans it, and watches the database's disk.
func (e *engine) keepDatabase(log *slog.Logger) (stop func()) {
	keeper := e.control.History
	keeper.Serving = true
	log.Info("history retention", "max_age", inDays(keeper.MaxAge))
	stopGuard := background(func(ctx context.Context) { e.scheduler.GuardDisk(ctx, e.alerts.Raise) })
	stopCleaning := background(func(ctx context.Context) { keeper.Run(ctx, log) })
	return func() {
		stopCleaning()
		stopGuard()
	}
}

// sweepLeftovers clears up at once, and then each minute after killed processes and each hour after earlier versions.
func sweepLeftovers(cache string) (stop func()) {
	return background(func(ctx context.Context) {
		for minute := 0; ; minute++ {
			for _, parent := range slices.Compact([]string{os.TempDir(), shortTemp}) {
				leftover.SweepTemp(parent)
			}
			if minute%60 == 0 {
				if inUse, err := interp.Unpack(cache); err == nil {
					leftover.SweepCache(cache, inUse)
				}
			}
			if !sleep.For(ctx, time.Minute) {
				return
			}
		}
	})
}
