package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/server"
)

// leadersLog reads a log in the home of the server that leads. After [io.EOF], another Read gives what has been added since.
type leadersLog struct {
	ctx    context.Context
	cfg    *config.Config
	next   control.LogPiece
	unread []byte
}

func (l *leadersLog) fetch() error {
	client, done, err := server.Connect(l.ctx, l.cfg, server.Need{})
	if err != nil {
		return err
	}
	if l.unread, err = control.ReadLog.Call(l.ctx, client, l.next); control.FaultOf(err) == control.NotFound {
		err = fs.ErrNotExist
	}
	l.next.Offset += int64(len(l.unread))
	return errors.Join(err, done())
}

func (l *leadersLog) Read(into []byte) (int, error) {
	if len(l.unread) == 0 {
		if err := l.fetch(); err != nil && !errors.Is(err, fs.ErrNotExist) { // another server may lead by now
			return 0, err
		}
	}
	if len(l.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(into, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func (*leadersLog) Close() {}
