package ssh

import (
	"bytes"
	"io"
)

const (
	// keptLimit is how much of a stream is held for Python. docs/ssh.md and Python's messages state it.
	keptLimit = 16 << 20
	// longestLine is how much is held back from the log while a line has not ended.
	longestLine = 32 << 10
)

// output takes one of a command's streams. The log gets whole lines, so that two streams do not mix within one.
type output struct {
	log   func(text []byte)
	keep  bool
	heard func(size int)

	kept     []byte
	overflow bool
	line     []byte
	midLine  bool
}

func (o *output) Write(text []byte) (int, error) {
	o.heard(len(text))
	if o.keep && len(o.kept)+len(text) > keptLimit {
		o.keep, o.kept, o.overflow = false, nil, true
	}
	if o.keep {
		o.kept = append(o.kept, text...)
	}
	o.line = append(o.line, text...)
	if end := bytes.LastIndexByte(o.line, '\n') + 1; end > 0 {
		o.pass(end)
	} else if len(o.line) > longestLine {
		o.pass(len(o.line))
	}
	return len(text), nil
}

func (o *output) pass(size int) {
	o.log(bytes.ReplaceAll(o.line[:size], []byte("\r\n"), []byte("\n"))) // as a terminal ends its lines
	o.midLine = o.line[size-1] != '\n'
	o.line = append(o.line[:0], o.line[size:]...)
}

// drain reads the stream to its end.
func (o *output) drain(from io.Reader) {
	_, _ = io.Copy(o, from) // a lost connection shows in the missing exit status
	if len(o.line) > 0 || o.midLine {
		o.line = append(o.line, '\n')
		o.pass(len(o.line))
	}
}
