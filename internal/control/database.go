package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/history"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/retention"
	"github.com/baram-project/baram/internal/store"
)

// Commands on the database as a whole.
var (
	Clean = define("db/clean", func(s *Service, ctx context.Context, request history.Request) (history.Report, error) {
		return s.History.Clean(ctx, request)
	})
	Backup        = define("db/backup", (*Service).backup)
	CheckDatabase = define("db/check", (*Service).checkDatabase)
	Status        = define("db/status", (*Service).status)
)

// Database names a database that is open, and so has been migrated.
type Database struct {
	Path   string `json:"path"`
	Format int64  `json:"format"`
}

func (s *Service) database() Database { return Database{s.Store.Path(), store.Format()} }

func (s *Service) checkDatabase(ctx context.Context, _ Nothing) (Database, error) {
	err := s.Scheduler.Do(ctx, func(_ *plan.Planner, tx *store.Tx) error {
		tx.Probe(time.Now())
		return nil
	})
	if err == nil {
		err = s.Scheduler.Failure()
	}
	return s.database(), err
}

// BackupRequest asks for a copy at an absolute path.
type BackupRequest struct {
	Path      string
	Overwrite bool
}

// BackupFile is a copy that has been made.
type BackupFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	DAGs  int    `json:"dags"`
}

func (s *Service) backup(ctx context.Context, request BackupRequest) (BackupFile, error) {
	folder, err := os.Stat(filepath.Dir(request.Path))
	if err != nil {
		return BackupFile{}, fmt.Errorf("%w\nThe folder must exist, where the server can write to it", err)
	}
	home, _ := os.Stat(filepath.Dir(s.Store.Path()))
	inHome := os.SameFile(folder, home)
	switch existing, err := os.Stat(request.Path); {
	case inHome && (err == nil || strings.HasPrefix(filepath.Base(request.Path), filepath.Base(s.Store.Path())+"-")):
		return BackupFile{}, fmt.Errorf("%s may be one of the home's own files; choose another name, best on another disk", request.Path)
	case err != nil:
	case !existing.Mode().IsRegular():
		return BackupFile{}, fmt.Errorf("%s is not a plain file; name the file to write", request.Path)
	case !request.Overwrite:
		return BackupFile{}, fmt.Errorf("%s exists; choose another name, or pass --overwrite", request.Path)
	}
	if err := s.History.Backup(ctx, request.Path); err != nil {
		return BackupFile{}, err
	}
	written, err := os.Stat(request.Path)
	if err != nil {
		return BackupFile{}, err
	}
	ids, err := s.Store.DagIDs(ctx)
	return BackupFile{request.Path, written.Size(), len(ids)}, err
}

// Usage says what takes the home's space.
type Usage struct {
	Database
	Bytes int64 `json:"bytes"`
	// UnusedBytes are among Bytes.
	UnusedBytes int64              `json:"unused_bytes"`
	WALBytes    int64              `json:"wal_bytes"`
	FreeBytes   int64              `json:"free_bytes"`
	Tables      []store.TableUsage `json:"tables"`
	Logs        retention.Usage    `json:"logs"`
	Servers     *Servers           `json:"servers,omitzero"`

	Cleaned       []store.CleanedRange `json:"cleaned"`
	MaxAgeSeconds int64                `json:"max_age_seconds"`
	// NextClean is null where [history] max_age is not set.
	NextClean *history.Report `json:"next_clean"`
}

func (s *Service) status(ctx context.Context, _ Nothing) (Usage, error) {
	u := Usage{Database: s.database(), MaxAgeSeconds: int64(s.History.MaxAge.Seconds())}
	u.Bytes, u.WALBytes = s.Store.Size()
	if s.Servers != nil {
		u.Servers = new(s.Servers())
	}
	var errs [6]error
	u.UnusedBytes, errs[0] = s.Store.Unused(ctx)
	if u.FreeBytes, errs[1] = s.Store.Room(); errors.Is(errs[1], errors.ErrUnsupported) {
		errs[1] = nil
	}
	u.Tables, errs[2] = s.Store.Tables(ctx)
	u.Cleaned, errs[3] = s.Store.CleanedRanges(ctx)
	u.Logs, errs[4] = s.LogUsage(ctx)
	if age := s.History.MaxAge; age > 0 {
		u.NextClean = new(history.Report)
		*u.NextClean, errs[5] = s.History.Clean(ctx, history.Request{Before: time.Now().Add(-age).UTC().Truncate(time.Second), DryRun: true})
	}
	return u, errors.Join(errs[:]...)
}
