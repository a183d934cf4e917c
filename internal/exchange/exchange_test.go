package exchange

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/secret"
)

// checkRead reads a file as it is, and as Windows tools would have saved it.
func checkRead[T any](t *testing.T, read func(string, io.Reader) ([]T, error), name, text string, want ...T) {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for form, saved := range map[string]string{"plain": text, "BOM and CRLF": "\ufeff" + crlf, "UTF-16": utf16} {
		got, err := read(name, strings.NewReader(saved))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s, %s: error %v, (-want +got)\n%s", name, form, err, diff)
		}
	}
}

func variable(key, value, description string) secret.Variable {
	return secret.Variable{Key: key, Value: value, Description: description}
}

func TestReadVariables(t *testing.T) {
	checkRead(t, ReadVariables, "no-extension", `{
		"text": "Zürich", "big": 12345678901234567890.10, "none": null, "one": [1],
		"order": {"z": 1, "a": {}},
		"described": {"description": "why", "value": {"a": 1}},
		"blank": {"value": "", "description": "why"},
		"wrapped": {"value": "x"},
		"falsy": {"value": 0},
		"more": {"value": 5, "unit": "kg"}
	}`,
		variable("text", "Zürich", ""), variable("big", "12345678901234567890.10", ""),
		variable("none", "null", ""), variable("one", "[\n  1\n]", ""),
		variable("order", "{\n  \"z\": 1,\n  \"a\": {}\n}", ""),
		variable("described", "{\n  \"a\": 1\n}", "why"), variable("blank", "", "why"), variable("wrapped", "x", ""),
		variable("falsy", "{\n  \"value\": 0\n}", ""), variable("more", "{\n  \"value\": 5,\n  \"unit\": \"kg\"\n}", ""))

	checkRead(t, ReadVariables, "v.YML", `
agent: 007
day: 2024-03-01
flag: yes
word: 'yes'
list: [off, ~, 1.50, é]
lines: |
  a
  b
first: &shared {value: a, description: why}
second: {<<: [*shared], value: b}
`,
		variable("agent", "007", ""), variable("day", "2024-03-01", ""), variable("flag", "true", ""),
		variable("word", "yes", ""), variable("list", "[\n  false,\n  null,\n  1.50,\n  \"é\"\n]", ""),
		variable("lines", "a\nb\n", ""), variable("first", "a", "why"), variable("second", "b", "why"))

	checkRead(t, ReadVariables, ".env", "# note\n\nA=\"$HOME\" # é\nB=x=y\n",
		variable("A", `"$HOME" # é`, ""), variable("B", "x=y", ""))
}

func TestReadConnections(t *testing.T) {
	want := []secret.Connection{
		{ID: "db", Type: "postgres", Host: "h", Password: "007", Port: new(5432), Extra: `{"a": "é"}`},
		{ID: "api", Type: "http", Host: "https://api"},
	}
	for name, text := range map[string]string{
		"c.JSON": `{"db": {"conn_type": "postgres", "host": "h", "password": "007", "port": 5432, "login": null,
			"extra": "{\"a\": \"é\"}"}, "api": ["http://https://api"]}`,
		"c.yaml": "db:\n  conn_type: postgres\n  host: h\n  password: 007\n  port: '5432'\n  extra_dejson:\n    a: é\n" +
			"api:\n  uri: http://https://api\n",
		"c.env": "db=postgresql://:007@h:5432?a=é\napi={\"conn_type\": \"http\", \"host\": \"https://api\"}\n",
	} {
		checkRead(t, ReadConnections, name, text, want...)
	}
}

func TestReadPools(t *testing.T) {
	checkRead(t, ReadPools, "pools", `{
		"a": {"slots": "4", "description": "é"},
		"b": {"slots": -1, "description": null, "include_deferred": true}
	}`, dag.Pool{Name: "a", Slots: 4, Description: "é"}, dag.Pool{Name: "b", Slots: dag.UnlimitedSlots, IncludeDeferred: true})
}

func errorOf[T any](read func(string, io.Reader) ([]T, error)) func(string, io.Reader) error {
	return func(name string, r io.Reader) error {
		_, err := read(name, r)
		return err
	}
}

func TestReadErrors(t *testing.T) {
	variables, connections, pools := errorOf(ReadVariables), errorOf(ReadConnections), errorOf(ReadPools)
	var multiplying strings.Builder
	multiplying.WriteString("a0: &a0 " + strings.Repeat("x", 1<<16) + "\n")
	for i := range 30 {
		fmt.Fprintf(&multiplying, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, test := range []struct {
		read             func(string, io.Reader) error
		name, text, want string
	}{
		{variables, "v.json", " \n", "v.json: the file is empty"},
		{variables, "v.json", "[]", "v.json: the file must hold one JSON object"},
		{variables, "v.json", "{\n\"a\": 1,\n}", "v.json:3: not valid JSON"},
		{variables, "v.json", "{}\n{}", "v.json:2: not valid JSON"},
		{variables, "v.json", "{\n\"a\": [\n1],\n\"a\": 2}", `v.json:4: duplicate key "a", first on line 2`},
		{variables, "v.json", "{\n\"a\": \"Z\xfcrich\"}", "v.json:2: this is not UTF-8"},
		{variables, "v.json", "\ufeff{\"a\": \"Z\xfcrich\"}", "v.json:1: this is not UTF-8"},
		{variables, "v.json", "{\x00}\x00", "v.json:1: this is not UTF-8"},
		{variables, "v.json", `{"": 1}`, "v.json:1: a Variable has an empty key"},
		{variables, "v.json", strings.Repeat(" ", MaxSize+1), "over the limit of 16 MiB"},
		{variables, "v.yaml", "", `must hold "name: value"`},
		{variables, "v.yaml", "a:\n  b: 1\n  b: 2", `v.yaml:3: duplicate key "b", first on line 2`},
		{variables, "v.yaml", "a: 1\n---\nb: 2", "v.yaml:2: a second YAML document"},
		{variables, "v.yaml", "a:\n\tb: 1", "not valid YAML: line 2"},
		{variables, "v.yaml", "a: {{ ds }}", "v.yaml:1: a key must be plain text"},
		{variables, "v.yaml", "a: &a [*a]", "v.yaml:1: an alias must name a value that ends before it"},
		{variables, "v.yaml", "a: {<<: 1}", "v.yaml:1: << must name a mapping"},
		{variables, "v.yaml", multiplying.String(), "aliases written out"},
		{variables, "v.env", "A=1\nexport B=2", "v.env:2: expected KEY=value"},
		{variables, "v.env", "A=1\nA=2", `v.env:2: duplicate key "A"`},
		{connections, "c.txt", "{}", "c.txt: cannot tell the format"},
		{connections, "c.env", "\ndb=x://u:hunter2/@h", `c.env:2: connection "db": the port`},
		{connections, "c.env", "x://u:hunter2@h", "c.env:1: expected KEY=value"},
		{connections, "c.yaml", "db:\n  password: *hunter2", "an alias names no anchor"},
		{connections, "c.yaml", "db:\n  password: !hunter2", "c.yaml:2: YAML tags are not supported"},
		{connections, "c.yaml", "db:\n  password: no", "password must be text"},
		{connections, "c.json", `{"db": ["x://", "y://"]}`, "one URI or one object"},
		{connections, "c.json", `{"db": {"host": "h"}}`, "no conn_type"},
		{connections, "c.json", "{\"db\": {\"host\": \"a\",\n\"host\": \"b\"}}", `c.json:2: duplicate key "host"`},
		{pools, "p.json", `{" ": {"slots": 1}}`, "empty name"},
		{pools, "p.json", `{"a": 4}`, `pool "a" must be an object`},
		{pools, "p.json", `{"a": {"solts": 4}}`, `did you mean "slots"?`},
		{pools, "p.json", `{"a": {}}`, "slots must be"},
		{pools, "p.json", `{"a": {"slots": null}}`, "slots must be"},
		{pools, "p.json", `{"a": {"slots": 1.5}}`, "slots must be"},
		{pools, "p.json", `{"a": {"slots": -2}}`, "slots must be"},
		{pools, "p.json", `{"a": {"slots": 1, "description": 2}}`, "description must be text"},
		{pools, "p.json", `{"a": {"slots": 1, "include_deferred": "false"}}`, "true or false"},
	} {
		err := test.read(test.name, strings.NewReader(test.text))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s %.60q: got %v, want %q and no password", test.name, test.text, err, test.want)
		}
	}
}

func TestWrittenFiles(t *testing.T) {
	db := []secret.Connection{{ID: "no", Type: "mysql", Password: "yes", Port: new(1)}}
	var out bytes.Buffer
	for _, err := range []error{
		WriteVariables(&out, []secret.Variable{variable("b", "[1]", ""), variable("a", "<😀>", "why")}),
		WritePools(&out, []dag.Pool{{Name: "p", Slots: 4}}),
		WriteConnections(&out, db, "YAML", ""),
		WriteConnections(&out, db, "env", ""),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const want = `{
    "a": {
        "value": "<\ud83d\ude00>",
        "description": "why"
    },
    "b": "[1]"
}
{
    "p": {
        "description": "",
        "include_deferred": false,
        "slots": 4
    }
}
"no":
  conn_type: "mysql"
  description: null
  login: null
  password: "yes"
  host: null
  port: 1
  schema: null
  extra: null
no=mysql://:yes@:1
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestWriteErrors(t *testing.T) {
	var out bytes.Buffer
	for want, err := range map[string]error{
		"unknown file format":          WriteConnections(&out, nil, "xml", ""),
		"unknown serialization format": WriteConnections(&out, nil, "env", "xml"),
		"only to env files":            WriteConnections(&out, nil, "json", "uri"),
		"would be a comment":           WriteConnections(&out, []secret.Connection{{ID: "#1"}}, "env", ""),
		`connection "c": it is not`:    WriteConnections(&out, []secret.Connection{{ID: "c", Password: "\xff"}}, "json", ""),
		`Variable "v": it is not`:      WriteVariables(&out, []secret.Variable{variable("v", "\xff", "")}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if out.Len() > 0 {
		t.Errorf("wrote %q in spite of the errors", &out)
	}
}

var anyText = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
	"007", "null", "no", "1e400", "12345678901234567890", `"quoted"`, "[1]", `{"z":1,  "a":2}`,
	`{"value": "x", "description": "y"}`, " a\r\nb ", "<<", "\ufeff", "~",
}))

func sortedKeys(t *rapid.T, key *rapid.Generator[string]) []string {
	return slices.Sorted(maps.Keys(rapid.MapOfN(key, rapid.Just(true), 1, 4).Draw(t, "keys")))
}

func TestVariablesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []secret.Variable
		for _, key := range sortedKeys(t, rapid.StringN(1, 8, -1)) {
			want = append(want, variable(key, anyText.Draw(t, "value"), anyText.Draw(t, "description")))
		}
		var file bytes.Buffer
		if err := WriteVariables(&file, want); err != nil {
			t.Fatal(err)
		}
		got, err := ReadVariables("v.json", &file)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("error %v, (-want +got)\n%s", err, diff)
		}
	})
}

func TestConnectionsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []secret.Connection
		for _, id := range sortedKeys(t, rapid.StringMatching(`[a-z]{1,4}|null|007`)) {
			want = append(want, secret.Connection{
				ID: id, Type: rapid.SampledFrom([]string{"postgresql", "my-type"}).Draw(t, "type"),
				Description: anyText.Draw(t, "description"), Host: anyText.Draw(t, "host"),
				Password: anyText.Draw(t, "password"), Port: rapid.Ptr(rapid.IntRange(0, 65535), true).Draw(t, "port"),
				Extra: rapid.SampledFrom([]string{"", "{}", "{\"z\":1,\n \"a\":\"é\"}"}).Draw(t, "extra"),
			})
		}
		for format, serialization := range map[string]string{"json": "", "yaml": "", "env": "json"} {
			var file bytes.Buffer
			if err := WriteConnections(&file, want, format, serialization); err != nil {
				t.Fatal(err)
			}
			got, err := ReadConnections("c."+format, &file)
			slices.SortFunc(got, func(a, b secret.Connection) int { return strings.Compare(a.ID, b.ID) })
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatalf("%s: error %v, (-want +got)\n%s", format, err, diff)
			}
		}
	})
}
