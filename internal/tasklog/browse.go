package tasklog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The limits on a line that is browsed.
const (
	// MaxSearched is how many of its bytes are searched, and MaxShown how many an [Excerpt] has.
	MaxSearched = 1 << 20
	MaxShown    = 10_000
)

// Filter chooses lines. Its zero value takes all.
type Filter struct {
	// Text is looked for in either case.
	Text string
	// Level is the least.
	Level Level
}

// Excerpt is a line as a reader is shown it, without a terminal's colours.
type Excerpt struct {
	// Number counts all of the log's lines, from 1.
	Number int
	Time   time.Time
	Level  Level
	Source string
	Text   string
	// Omitted is how many bytes were cut from its end.
	Omitted int
}

// Browser goes through a log once, and holds only the lines that it will return.
type Browser struct {
	// Read counts the lines that it has passed, and Matched those of them that it looked at and its filter took.
	Read, Matched int
	// Growing has a last line with no newline wait for its end.
	Growing bool

	text   *bufio.Reader
	needle []byte
	level  Level
	line   heldLine
	whole  bool
}

type heldLine struct {
	text           []byte
	number, length int
}

// Browse starts at the beginning of a log's text.
func Browse(text io.Reader, filter Filter) *Browser {
	return &Browser{text: bufio.NewReaderSize(text, longestPiece), needle: bytes.ToLower([]byte(filter.Text)), level: filter.Level}
}

// next reads a line, and returns [io.EOF] if there is none for now.
func (b *Browser) next(ctx context.Context) error {
	const linesPerLook = 4096
	if b.Read%linesPerLook == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if b.whole {
		b.line, b.whole = heldLine{text: b.line.text[:0]}, false
	}
	for !b.whole {
		piece, err := b.text.ReadSlice('\n')
		piece, b.whole = bytes.CutSuffix(piece, []byte("\n"))
		b.line.text = append(b.line.text, piece[:min(len(piece), MaxSearched-len(b.line.text))]...)
		b.line.length += len(piece)
		if errors.Is(err, io.EOF) && !b.Growing && b.line.length > 0 {
			b.whole = true
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	b.Read++
	b.line.number = b.Read
	return nil
}

func (b *Browser) matches() bool {
	if len(b.needle) > 0 && !bytes.Contains(bytes.ToLower(b.line.text), b.needle) {
		return false
	}
	return b.level <= Debug || parseLine(b.line.text).Level >= b.level
}

// Skip passes the lines up to that number.
func (b *Browser) Skip(ctx context.Context, number int) (err error) {
	for b.Read < number && err == nil {
		err = b.next(ctx)
	}
	return unlessEOF(err)
}

// First returns the next lines that match. If they are fewer than the limit, the log has no more for now.
func (b *Browser) First(ctx context.Context, limit int) (lines []Excerpt, err error) {
	for len(lines) < limit && err == nil {
		if err = b.next(ctx); err == nil && b.matches() {
			b.Matched++
			lines = append(lines, b.line.excerpt())
		}
	}
	return lines, unlessEOF(err)
}

// Last reads on to the line of that number, or to the end, and returns the last that match. It reports whether it passed others.
func (b *Browser) Last(ctx context.Context, limit, number int) (lines []Excerpt, passed bool, err error) {
	var ring []heldLine
	count := 0
	for b.Read < number && err == nil {
		if err = b.next(ctx); err != nil || !b.matches() {
			continue
		}
		if count < limit {
			ring = append(ring, heldLine{})
		}
		slot := &ring[count%limit]
		*slot = heldLine{append(slot.text[:0], b.line.shown()...), b.line.number, b.line.length}
		count++
	}
	b.Matched += count
	for _, line := range slices.Concat(ring[count%limit:], ring[:count%limit]) {
		lines = append(lines, line.excerpt())
	}
	return lines, count > limit, unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (l heldLine) shown() []byte {
	if len(l.text) > MaxShown {
		return l.text[:runeStart(l.text, MaxShown)]
	}
	return l.text
}

var terminalCodes = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// WithoutColours drops the codes that only a terminal would understand.
func WithoutColours(text string) string { return terminalCodes.ReplaceAllString(text, "") }

func (l heldLine) excerpt() Excerpt {
	shown := l.shown()
	line := parseLine(shown)
	text := WithoutColours(strings.TrimSuffix(string(line.Text), "\r"))
	return Excerpt{l.number, line.Time, line.Level, line.Source, text, l.length - len(shown)}
}
