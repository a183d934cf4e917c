package kube

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// disorder is more than the times of a log's lines can be out of order,
	// as they are because stdout and stderr are stamped apart.
	disorder = 5 * time.Second
	// longestLine bounds the memory for a line. A longer one comes as several.
	longestLine = 1 << 20
)

// Cursor is an exact place in a container's log. The zero value is its start.
//
// The API can only repeat a log from a whole second, and lines may share a time
// or be out of order. So a reader asks for too much, and passes over what it has had.
type Cursor struct {
	// Newest is the latest time of any line so far.
	Newest time.Time `json:"newest,omitzero"`
	// Lines counts from the first line that has that time.
	Lines int `json:"lines,omitzero"`
}

// LogReader takes a container's log.
type LogReader interface {
	// Line is given each line once, without its newline, and the place after it. It must not keep the text.
	Line(text []byte, after Cursor)
	// Gap says that the node no longer has the line that was read last, and so perhaps not the next.
	Gap()
	// Broke says that the stream failed and will be resumed. It is called once for failures in a row.
	Broke(err error)
}

// replay reads one answer of the API, which begins before the cursor.
type replay struct {
	cursor *Cursor
	to     LogReader
	passed int // lines, counted as the cursor's are
	live   bool
	ending
}

// ending is where an answer stopped. Two that were cut are unlikely to have the same.
type ending struct {
	// stamp is that of the last line, and midLine says that only a piece of it has been taken.
	stamp   time.Time
	midLine bool
	// rest has no newline after it, so it may be half a line.
	rest string
}

// read hands on the new lines, up to the last newline.
func (r *replay) read(from io.Reader) error {
	var line []byte
	for lines := bufio.NewReader(from); ; {
		part, err := lines.ReadSlice('\n')
		line = append(line, part...)
		goesOn := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case errors.Is(err, io.EOF):
			r.rest = string(line)
			return nil
		case err != nil && !goesOn:
			return err
		case !goesOn || len(line) >= longestLine:
			text, _ := r.unstamp(bytes.TrimSuffix(line, []byte("\n")))
			r.take(r.stamp, text)
			line, r.midLine = line[:0], goesOn
		}
	}
}

// finish hands on the rest, once that is known to be the end of the log.
func (r *replay) finish() error {
	if r.rest == "" {
		return nil
	}
	text, stamped := r.unstamp([]byte(r.rest))
	if !stamped { // how the kubelet tells of a failure, once it has answered 200
		return fmt.Errorf("the node says: %.200s", text)
	}
	r.take(r.stamp, text)
	return nil
}

func (r *replay) unstamp(line []byte) (text []byte, stamped bool) {
	if r.midLine {
		return line, true
	}
	word, text, _ := bytes.Cut(line, []byte(" "))
	stamp, err := time.Parse(time.RFC3339Nano, string(word))
	if err != nil {
		return line, false
	}
	r.stamp = stamp.UTC()
	return text, true
}

func (r *replay) take(stamp time.Time, text []byte) {
	newer := stamp.After(r.cursor.Newest)
	if !r.live && r.cursor.Lines > 0 {
		switch {
		case newer:
			if r.passed == 0 {
				r.to.Gap()
			}
		case r.passed == 0 && stamp.Before(r.cursor.Newest):
			return
		case r.passed < r.cursor.Lines:
			r.passed++
			return
		}
	}
	r.live = true
	if newer {
		*r.cursor = Cursor{Newest: stamp}
	}
	r.cursor.Lines++
	r.to.Line(text, *r.cursor)
}
