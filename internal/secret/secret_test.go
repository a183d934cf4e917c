package secret

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestParseConnection(t *testing.T) {
	for text, want := range map[string]Connection{
		"postgresql://ann:p%40ss@DB.local:5432/sales\n": {
			Type: "postgres", Login: "ann", Password: "p@ss", Host: "db.local", Port: new(5432), Schema: "sales",
		},
		"aws://":                               {Type: "aws"},
		"//host":                               {Host: "host"},
		"google-cloud-platform://":             {Type: "google_cloud_platform"},
		"google_cloud_platform://":             {Type: "google_cloud_platform"},
		"HTTP://https://u:p@api:443/v1/x":      {Type: "http", Host: "https://api", Login: "u", Password: "p", Port: new(443), Schema: "v1/x"},
		"mysql://u:a@b:c+100%@h":               {Type: "mysql", Login: "u", Password: "a@b:c+100%", Host: "h"},
		"redis://:p@[::1]:6379":                {Type: "redis", Password: "p", Host: "::1", Port: new(6379)},
		"sqlite://%2Ftmp%2FA.db":               {Type: "sqlite", Host: "/tmp/A.db"},
		"sqlite:////tmp/a.db":                  {Type: "sqlite", Schema: "/tmp/a.db"},
		"x://h:/s#fragment":                    {Type: "x", Host: "h", Schema: "s"},
		"x://?z=1&a=b+c%26&z=2&&flag":          {Type: "x", Extra: `{"z": "2", "a": "b c&", "flag": ""}`},
		"x://h?url=https://a":                  {Type: "x", Host: "h", Extra: `{"url": "https://a"}`},
		"x://?a=b&__extra__=%7B%22n%22%3A1%7D": {Type: "x", Extra: `{"n":1}`},

		` {"conn_type": "postgresql", "port": "5432", "host": "DB", "login": null}`: {Type: "postgres", Host: "DB", Port: new(5432)},
		`{"extra": {"z":[1,2],"a":{}}, "port": ""}`:                                 {Extra: `{"z": [1, 2], "a": {}}`},
		`{"extra": "{\"a\":1}", "password": 1234}`:                                  {Extra: `{"a":1}`, Password: "1234"},
		`{"extra_dejson": {"a": 1}, "conn_id": "id"}`:                               {Extra: `{"a": 1}`},
		`{"uri": "ssh://h", "description": "jump", "extra": {}}`:                    {Type: "ssh", Host: "h", Description: "jump"},
	} {
		want.ID = "id"
		got, err := ParseConnection("id", text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got)\n%s", text, err, diff)
		}
	}
}

func TestParseConnectionRefusesWithoutShowingThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "neither a JSON object nor a URI",
		"hunter2":                             "neither a JSON object nor a URI",
		"x://u:hunter2/a@h":                   "%2F",
		"x://u:hunter2#a@h":                   "%23",
		"x://u:123#hunter2@h":                 "%23",
		"x://u:a@b#hunter2@h":                 "%23",
		"x://u:/hunter2@":                     "%2F",
		"x://u:1?hunter2@h/s?a=b":             "%3F",
		"x://u:hunter2@h:70000":               "0 to 65535",
		"x://u:hunter2%ff@h":                  "%25",
		"http://u:hunter2@https://h":          "before the login",
		"x://?__extra__=hunter2":              "extra must be a JSON object",
		`{"password": hunter2}`:               "not valid at byte 14",
		`{"pasword": "hunter2"}`:              `did you mean "password"?`,
		`{"api_token": "hunter2"}`:            `inside "extra"`,
		`{"password": ["hunter2"]}`:           "password must be text",
		`{"port": "hunter2"}`:                 "0 to 65535",
		`{"port": 1.5}`:                       "whole number",
		`{"port": true}`:                      "whole number",
		`{"extra": ["hunter2"]}`:              "extra must be a JSON object",
		`{"uri": "x://", "login": "hunter2"}`: "both a uri and fields",
		`{"conn_id": "other"}`:                `says "other"`,
		`{"extra": {"a": 1}, "extra_dejson": {"b": "hunter2"}}`: "keep one",
	} {
		_, err := ParseConnection("id", text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got error %v, want one with %q and no password", text, err, want)
		}
	}
}

func TestURI(t *testing.T) {
	for want, c := range map[string]Connection{
		"google-cloud-platform://":              {Type: "google_cloud_platform"},
		"postgres://a%20b:p%40%2F@h:5432/s%2Ft": {Type: "postgres", Login: "a b", Password: "p@/", Host: "h", Port: new(5432), Schema: "s/t"},
		"http://https://u@api":                  {Type: "http", Host: "https://api", Login: "u"},
		"http://http%3A%2F%2Fapi":               {Type: "http", Host: "http://api"},
		"x://@:1":                               {Type: "x", Port: new(1)},
		"x:///?z=a+b&a=":                        {Type: "x", Extra: `{"z": "a b", "a": ""}`},
		"x://h/s?__extra__=%7B%22n%22%3A+1%7D":  {Type: "x", Host: "h", Schema: "s", Extra: `{"n": 1}`},
	} {
		if got := c.URI(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestURIRoundTrips(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a:/@?#%&=+ \[\]25]{0,8}`))
	rapid.Check(t, func(t *rapid.T) {
		want := Connection{
			ID:       "id",
			Type:     rapid.SampledFrom([]string{"http", "https", "google_cloud_platform"}).Draw(t, "type"),
			Host:     rapid.StringMatching(`|(https?://)?([a-z0-9.:@ ]{1,8}|[A-Z]{0,3}/[a-zA-Z]{1,3})`).Draw(t, "host"),
			Login:    text.Draw(t, "login"),
			Password: text.Draw(t, "password"),
			Schema:   text.Draw(t, "schema"),
			Port:     rapid.Ptr(rapid.IntRange(0, 65535), true).Draw(t, "port"),
		}
		extra := rapid.MapOf(rapid.OneOf(text, rapid.Just(extraKey)), rapid.OneOf(text.AsAny(), rapid.Bool().AsAny())).Draw(t, "extra")
		encoded, err := json.Marshal(extra)
		if err != nil {
			t.Fatal(err)
		}
		want.Extra = string(encoded)

		got, err := ParseConnection("id", want.URI())
		if err != nil {
			t.Fatal(err)
		}
		var gotExtra map[string]any
		if err := json.Unmarshal([]byte(got.Extra), &gotExtra); err != nil {
			t.Fatal(err)
		}
		got.Extra = want.Extra // compared as values, since spacing may change
		if diff := cmp.Diff(want, got) + cmp.Diff(extra, gotExtra); diff != "" {
			t.Fatalf("%s (-want +got)\n%s", want.URI(), diff)
		}
	})
}

func TestValidate(t *testing.T) {
	if err := (Connection{ID: "équipe/db.1", Type: "x", Port: new(65535), Extra: " {}"}).Validate(); err != nil {
		t.Error(err)
	}
	for _, test := range []struct {
		c    Connection
		want string
	}{
		{Connection{Type: "x"}, "an id is"},
		{Connection{ID: "my db", Type: "x"}, "an id is"},
		{Connection{ID: strings.Repeat("a", 251), Type: "x"}, "an id is"},
		{Connection{ID: "b" + strings.Repeat("a", 9999), Type: "x"}, `"b` + strings.Repeat("a", 249) + `": an id is`},
		{Connection{ID: "db"}, "no conn_type"},
		{Connection{ID: "db", Type: "x", Port: new(-1)}, "port"},
		{Connection{ID: "db", Type: "x", Extra: "null"}, "JSON object"},
		{Connection{ID: "db", Type: "x", Extra: "{a}"}, "JSON object"},
	} {
		if err := test.c.Validate(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want an error with %q", test.c, err, test.want)
		}
	}
}

func TestUnsetFieldsAreLeftOutOfJSON(t *testing.T) {
	got, err := json.Marshal(Connection{ID: "db", Type: "x"})
	if want := `{"conn_id":"db","conn_type":"x"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
