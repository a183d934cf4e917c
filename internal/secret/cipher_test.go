package secret

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const (
	oldKey = "4TDrubX8MrZ7S52C3tpMW51xr6tyiLe_ljRKrH4S-SM="
	newKey = "BG7FPkwa6CUl60JbhZw9kCPjdVMc0IniT6qe5zuRHdc="
)

func cipherOf(t *testing.T, keys string) *Cipher {
	t.Helper()
	c, err := NewCipher(keys)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDecryptsTokensOfPythonsCryptography(t *testing.T) {
	c := cipherOf(t, newKey+", "+oldKey)
	for want, token := range map[string]string{
		"hunter2": "gAAAAABrL2hYijGyssVgeVxqT69mRIE6AceaUYDUjjxiSHITdRk7ueUze5wgqSaXmWhpnm8FIvRDdU8LVoC8HZ7Vn8XwrwBONw==",
		"":        "gAAAAABrL2hYrP66_WBW-EH97ibqGS8GQjiAgh3pouKikS0e2Xa_YXBkqxBwDbG1qxC-VZgRJISvy4HLDuLT78H8eAeFN3wc-A==",
	} {
		if got, err := c.Decrypt(token); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOnlyTheFirstKeyEncrypts(t *testing.T) {
	both, first, second := cipherOf(t, newKey+","+oldKey), cipherOf(t, newKey), cipherOf(t, oldKey)
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.SliceOf(rapid.Byte()).Draw(t, "plain")
		token, err := both.Encrypt(plain)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := first.Decrypt(token); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("got %q, %v", got, err)
		}
		if _, err := second.Decrypt(token); err == nil || !strings.Contains(err.Error(), "BARAM_FERNET_KEY") {
			t.Fatalf("with the wrong key, got %v", err)
		}
		if _, err := first.Decrypt(token[:rapid.IntRange(0, len(token)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("decrypted a token that was cut short")
		}
	})
}

func TestNewCipherNamesTheBadKey(t *testing.T) {
	for keys, want := range map[string]string{"": "key 1", "hunter2": "key 1", newKey + ",hunter2": "key 2"} {
		_, err := NewCipher(keys)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error about %s", keys, err, want)
		}
	}
}

func TestKeyFileGivesRacersOneKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", "fernet.key")
	if _, err := KeyFile(path, false); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before it is made, got %v", err)
	}

	keys := make([]string, 16)
	var racers sync.WaitGroup
	for i := range keys {
		racers.Go(func() {
			var err error
			if keys[i], err = KeyFile(path, true); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()

	kept, err := KeyFile(path, false)
	if err != nil || !slices.Equal(slices.Compact(keys), []string{kept}) {
		t.Errorf("the file has %q (%v), but the racers got %q", kept, err, keys)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v; want mode 0600", info, err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("drafts were left behind: %v", entries)
	}
}

func TestKeyFileNeverReplacesADamagedKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fernet.key")
	if err := os.WriteFile(path, []byte(oldKey[:20]), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := KeyFile(path, true); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	if left, _ := os.ReadFile(path); string(left) != oldKey[:20] {
		t.Errorf("the file now holds %q", left)
	}
}
