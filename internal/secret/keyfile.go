package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fernet/fernet-go"
)

// KeyFile returns the keys kept at path, for [NewCipher]. If there is no such
// file it makes one when create is set, and otherwise returns an error that
// matches [fs.ErrNotExist]. Processes that race to make it all get the same key.
func KeyFile(path string, create bool) (string, error) {
	text, err := os.ReadFile(path)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err := writeNewKey(path); err != nil {
			return "", fmt.Errorf("make the encryption key %s: %w", path, err)
		}
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return "", fmt.Errorf("read the encryption key: %w", err)
	}
	keys := strings.TrimSpace(string(text))
	if _, err := NewCipher(keys); err != nil {
		return "", fmt.Errorf("%s does not hold a Fernet key; restore it from a backup, or set BARAM_FERNET_KEY", path)
	}
	return keys, nil
}

func writeNewKey(path string) error {
	var key fernet.Key
	if err := key.Generate(); err != nil {
		return err
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, "."+filepath.Base(path)+"-*") // mode 0600
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(key.Encode() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}

	// Unlike a rename, a link never replaces a key that another process is already using.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
