package cli

import (
	"bytes"
	"io"
	"os"
)

// stdio is the file name that means stdin or stdout.
const stdio = "-"

func readFile[T any](name string, read func(name string, r io.Reader) (T, error)) (records T, err error) {
	if name == stdio {
		return read("stdin.json", os.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return records, err
	}
	defer func() { _ = file.Close() }()
	return read(name, file)
}

// export writes a file that only its owner can read, since it may hold
// passwords. An existing one is left alone until the new content is whole.
func (a *app) export(name string, records int, noun string, write func(io.Writer) error) error {
	if name == stdio {
		return write(os.Stdout)
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := os.WriteFile(name, content.Bytes(), 0o600); err != nil {
		return err
	}
	return a.say(map[string]any{"file": name, "exported": records}, "Exported %s to %s", count(records, noun), name)
}
