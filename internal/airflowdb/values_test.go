package airflowdb

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestXComsAreRespelled(t *testing.T) {
	class := func(name, data string) string {
		return fmt.Sprintf(`{"__classname__": %q, "__version__": 1, "__data__": %s}`, name, data)
	}
	for stored, want := range map[string]string{
		``:                           `null`,
		`{"z": 1.0, "a": 1e400}`:     `{"z": 1.0, "a": 1e400}`,
		`"\"__classname__\""`:        `"\"__classname__\""`,
		`["__type__"]`:               `["__type__"]`,
		`{"z": 1, "__type__": "x"}`:  `{"__type__":"dict","value":{"z":1,"__type__":"x"}}`,
		`{"__classname__": "alone"}`: `{"__classname__":"alone"}`,

		`{"z": ` + class("builtins.set", `[1]`) + `, "a": 2}`:                      `{"z":{"__type__":"set","value":[1]},"a":2}`,
		class("datetime.date", `"2024-05-01"`):                                     `{"__type__":"date","value":"2024-05-01"}`,
		class("datetime.timedelta", `31536000000.5`):                               `{"__type__":"timedelta","value":31536000000500000}`,
		class("datetime.datetime", `{"timestamp": 0, "tz": null}`):                 `{"__type__":"datetime","value":"1970-01-01T00:00:00.000000"}`,
		class("datetime.datetime", `{"timestamp": 0, "tz": "UTC"}`):                `{"__type__":"datetime","value":"1970-01-01T00:00:00.000000+00:00","zone":"UTC"}`,
		class("datetime.datetime", `{"timestamp": 0, "tz": [-12600, "Fixed"]}`):    `{"__type__":"datetime","value":"1969-12-31T20:30:00.000000-03:30","zone":"-03:30"}`,
		class("numpy.int64", `7`):                                                  `7`,
		class("team.models.Order", `{"lines": `+class("builtins.tuple", `[]`)+`}`): `{"__type__":"object","module":"team.models","name":"Order","value":{"lines":{"__type__":"tuple","value":[]}},"version":1}`,

		`[NaN]`:                                 "they are not JSON",
		"\"\xff\"":                              "they are not JSON",
		"\x80\x05N.":                            "they are pickled",
		class("datetime.datetime", `"noon"`):    "they hold a value of the class datetime.datetime",
		`[` + class("Nameless", `"x"`) + `]`:    "they hold a value of the class Nameless",
		class("airflow.datasets.Dataset", `{}`): "they hold a value of the class airflow.datasets.Dataset",
	} {
		got, err := xcomOf([]byte(stored))
		if err == nil && string(got) != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", stored, got, err, want)
		}
	}
}

func TestItemsOfAResult(t *testing.T) {
	for result, want := range map[string]string{
		`[1, [2]]`:                              `[1,[2]]`,
		`{"__type__": "tuple", "value": ["a"]}`: `["a"]`,
		`{"z": 1, "a": 2}`:                      `[{"__type__":"tuple","value":["z",1]},{"__type__":"tuple","value":["a",2]}]`,
		`"s3://bucket/kept-by-an-xcom-backend"`: `null`,
	} {
		if got, err := json.Marshal(itemsOf(json.RawMessage(result))); string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", result, got, err, want)
		}
	}
}

func TestAPickledConfIsReadOnlyIfItIsPlainData(t *testing.T) {
	for name, pickled := range map[string]string{
		"a list":                 "80055d944b01612e",
		"a call of os.getcwd":    "8002636f730a6765746377640a29522e",
		"a dict that has itself": "80057d948c0161946800732e",
		"one that is cut short":  "80057d948c0661",
	} {
		stored, err := hex.DecodeString(pickled)
		if err != nil {
			t.Fatal(err)
		}
		if conf, err := confOf(stored); err == nil {
			t.Errorf("%s: got %s", name, conf)
		}
	}
}

// An Airflow that has been upgraded since 1.10 still has such runs.
func TestAConfThatPython2PickledIsRead(t *testing.T) {
	conf, err := confOf([]byte("\x80\x02}q\x01U\x01aq\x02T\x01\x00\x00\x00bq\x03s."))
	if string(conf) != `{"a":"b"}` {
		t.Errorf("got %s, %v", conf, err)
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"postgresql+psycopg2://me:p%40ss@db:5433/airflow?sslmode=require": "postgresql://db:5433/airflow me p@ss",
		" MySQL+mysqldb://me:a/b#c?d@e%@db/airflow\n":                     "mysql://db/airflow me a/b#c?d@e%",
		"postgres://[::1]/airflow":                                        "postgres://[::1]/airflow  ",
		"sqlite:////srv/my airflow/airflow.db?timeout=5":                  "/srv/my airflow/airflow.db  ",
		"sqlite:///airflow.db":                                            "airflow.db  ",
	} {
		a, err := parseAddress(text)
		password, _ := a.User.Password()
		if got := a.name() + " " + a.User.Username() + " " + password; got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}
