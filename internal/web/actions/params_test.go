package actions

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

func TestAParamsFieldGivesItsValue(t *testing.T) {
	seoul := time.FixedZone("KST", 9*60*60)
	for _, c := range []struct {
		schema, initial string
		sent            []string
		// want is JSON, or else a part of the error.
		want string
	}{
		{`{"type": "integer"}`, `1`, []string{" 007 "}, `7`},
		{`{"type": "integer"}`, `1`, []string{"12345678901234567890"}, `12345678901234567890`},
		{`{"type": "integer"}`, `1`, []string{"NaN"}, `is no number`},
		{`{"type": "integer"}`, `1`, []string{""}, `needs a value`},
		{`{"type": "number"}`, `1.0`, []string{"1.0"}, `1.0`},
		{`{"type": "number"}`, `1`, []string{".5"}, `0.5`},
		{`{"type": ["null", "integer"]}`, `1`, []string{""}, `null`},
		{`{"type": "string"}`, ``, []string{""}, `needs a value`},
		{`{"type": "string"}`, `"a"`, []string{""}, `""`},
		{`{"type": "string"}`, `"a"`, []string{"007"}, `"007"`},
		{`{"type": "string"}`, `"a"`, nil, `"a"`},
		{`{"type": "string"}`, `"a\r\nb"`, []string{"a\r\nb"}, `"a\r\nb"`},
		{`{"type": "string", "format": "multiline"}`, `"a"`, []string{"a\r\nb"}, `"a\nb"`},
		{`{"type": "string", "format": "date-time"}`, ``, []string{"2026-01-02T03:04"}, `"2026-01-02T03:04:00+09:00"`},
		{`{"type": "string", "format": "date-time"}`, `"2026-01-01T18:04:00Z"`, []string{"2026-01-02T03:04"}, `"2026-01-01T18:04:00Z"`},
		{`{}`, `true`, []string{""}, `false`},
		{`{}`, `false`, []string{"", "on"}, `true`},
		{`{"enum": [1, "1"]}`, `1`, []string{`"1"`}, `"1"`},
		{`{"const": "fixed"}`, `"fixed"`, []string{"other"}, `"fixed"`},
		{`{"type": "array"}`, `["a"]`, []string{"매출\r\n\r\nb\r\n"}, `["매출","b"]`},
		{`{"type": "array", "examples": ["a", "b"]}`, `["a"]`, []string{""}, `[]`},
		{`{"type": "array", "examples": ["a", "b"]}`, `["a"]`, []string{"", `"a"`, `"b"`}, `["a","b"]`},
		{`{"type": "array"}`, `[1]`, []string{"[1,2]"}, `[1,2]`},
		{`{"type": "object"}`, `{}`, []string{"\ufeff{\"a\":1}"}, `{"a":1}`},
		{`{"type": "object"}`, `{}`, []string{"{'a': 1}"}, `is not JSON`},
	} {
		p := dag.Param{Name: "p", Schema: []byte(c.schema), Default: []byte(c.initial)}
		value, err := newField(p, p.Default, seoul).read(c.sent)
		if isValue := json.Valid([]byte(c.want)); isValue && (err != nil || string(value) != c.want) || !isValue && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s from %s, sent %q: got %s, %v; want %s", c.schema, c.initial, c.sent, value, err, c.want)
		}
	}
}

func TestIndentedKeepsOrderAndShowsEveryScript(t *testing.T) {
	const want = "{\n  \"z\": \"매출 <\\\"\",\n  \"a\": 1.0\n}"
	if got := Indented([]byte(`{"z": "\ub9e4\ucd9c \u003c\"", "a": 1.0}`)); got != want {
		t.Errorf("got:\n%s", got)
	}
}
