package mask

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzStream(f *testing.F) {
	f.Add("hunter2", "ter2 and", "say \x00 and \x01 but hunter", []byte{3, 1, 7})
	f.Add("aaaaa", "a", "aaaa\x00aa", []byte{1})
	f.Add("line one\nline two", "p@ss wörd/'\"", "\x00\x01 p%40ss+w%C3%B6rd%2F%27%22", []byte{0, 2})
	f.Fuzz(func(t *testing.T, first, second, around string, cuts []byte) {
		secrets := NewSet(Rules{shortest: 1})
		secrets.Add(first, second)
		text := strings.NewReplacer("\x00", first, "\x01", second).Replace(around)
		if len(text) > 1<<12 || len(first)+len(second) > 1<<9 {
			t.Skip("too long for the slow way")
		}
		want := slowly(secrets.Spellings(), text)
		if got := secrets.Text(text); got != want {
			t.Fatalf("in one piece, %q gives %q; want %q", text, got, want)
		}

		var out strings.Builder
		writer, rest := secrets.Writer(&out), []byte(text)
		for i := 0; len(rest) > 0; i++ {
			n := 1
			if len(cuts) > 0 {
				n = min(1+int(cuts[i%len(cuts)]), len(rest))
			}
			_, _ = writer.Write(rest[:n])
			rest = rest[n:]
		}
		if _ = writer.Flush(); out.String() != want {
			t.Fatalf("cut at %v, %q gives %q; want %q", cuts, text, out.String(), want)
		}
		for _, secret := range []string{strings.TrimSpace(first), strings.TrimSpace(second)} {
			if !secrets.rules.garbles(secret) && !strings.Contains(secret, "*") && strings.Contains(out.String(), secret) {
				t.Fatalf("%q survives in %q", secret, out.String())
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add("hunter2", `{"password": ["x", 1e400], "note": "a hunte\u00722", "hunter2": {}} `)
	f.Fuzz(func(t *testing.T, secret, value string) {
		secrets := NewSet(RulesOf(nil))
		secrets.Add(secret)
		masked := secrets.JSON("", json.RawMessage(value))
		if json.Valid(masked) != json.Valid([]byte(value)) {
			t.Fatalf("%q gives %q", value, masked)
		}
		tokens := json.NewDecoder(strings.NewReader(string(masked)))
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if text, _ := token.(string); !strings.Contains(secret, "*") && secrets.Text(text) != text {
				t.Fatalf("%q survives in %s", secret, masked)
			}
		}
	})
}
