package control

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/baram-project/baram/internal/dag"
)

// ReadLog is for a caller on another machine than the server's home. It gives nothing at the log's present end.
var ReadLog = define("logs/read", forAdmin((*Service).readLog))

// LogPiece is the part of a log from an offset.
type LogPiece struct {
	Key    dag.InstanceKey
	Try    int
	Offset int64
}

func (s *Service) readLog(ctx context.Context, piece LogPiece) ([]byte, error) {
	const longest = 16 << 20 // large, since what comes before the offset has to be unpacked each time
	if s.Logs == nil {
		return nil, NotFound.errorf("no server shares its logs")
	}
	log, err := s.Logs.Read(ctx, piece.Key, piece.Try)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, NotFound.errorf("the server has no such log")
	} else if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := io.CopyN(io.Discard, log, piece.Offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(log, longest))
}
