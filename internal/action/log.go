package action

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/tasklog"
)

// MaskedLog is the [Log] that a job is given.
type MaskedLog struct {
	secrets *mask.Set
	note    func(tasklog.Level, string)
	earlier func() (io.ReadCloser, error)

	mu     sync.Mutex
	output *mask.Writer
}

// Mask puts a job's output in a try's log. Flush it before closing that.
func Mask(logs *tasklog.Logs, log *tasklog.Log, key dag.InstanceKey, try int, secrets *mask.Set) *MaskedLog {
	earlier := func() (io.ReadCloser, error) {
		stored, err := logs.Read(context.Background(), key, try)
		if err != nil {
			return nil, err
		}
		return storedLog{stored}, nil
	}
	return &MaskedLog{secrets: secrets, note: log.Note, earlier: earlier, output: secrets.Writer(log)}
}

type storedLog struct{ *tasklog.Reader }

func (s storedLog) Close() error {
	s.Reader.Close()
	return nil
}

// Print is the log of a job that has no task's log to write to. It knows of no secrets.
func Print(to io.Writer) *MaskedLog {
	none := mask.NewSet(mask.Rules{})
	return &MaskedLog{
		secrets: none, output: none.Writer(to),
		note:    func(level tasklog.Level, text string) { _, _ = fmt.Fprintf(to, "%s - %s\n", level, text) },
		earlier: func() (io.ReadCloser, error) { return nil, fs.ErrNotExist },
	}
}

func (l *MaskedLog) Write(output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.output.Write(output) // a task must not fail for its log
	return len(output), nil
}

// Note adds baram's own words.
func (l *MaskedLog) Note(level tasklog.Level, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.note(level, l.secrets.Text(text))
}

// Earlier reads the try's log as it is stored.
func (l *MaskedLog) Earlier() (io.ReadCloser, error) { return l.earlier() }

// Flush writes what was held back as the possible start of a secret.
func (l *MaskedLog) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.output.Flush()
}
