package dag

import (
	"encoding/json"
	"testing"
	"time"
)

func decode(t *testing.T, text string) *DAG {
	t.Helper()
	var d DAG
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	return &d
}

func TestVersionIsTheShape(t *testing.T) {
	version := decode(t, `{"tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}]}`).Version()
	for text, same := range map[string]bool{
		`{"tasks": [{"task_id": "b"}, {"task_id": "a", "downstream": ["b"], "source": {"line": 9}}]}`:                true,
		`{"start_date": "2021-03-01T00:00:00Z", "tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}]}`: true,
		`{"doc_md": "<object at 0x7f>", "tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}]}`:         true,
		`{"tasks": [{"task_id": "a"}, {"task_id": "b"}]}`:                                                            false,
		`{"tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b", "doc_md": "x", "ui_color": "red"}]}`:     true,
		`{"tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b", "retries": 1}]}`:                         false,
		`{"schedule": {"kind": "once"}, "tasks": [{"task_id": "a", "downstream": ["b"]}, {"task_id": "b"}]}`:         false,
	} {
		if got := decode(t, text).Version() == version; got != same {
			t.Errorf("same version: %t, for %s", got, text)
		}
	}
}

func TestLongestTimedeltaDoesNotOverflow(t *testing.T) {
	if got := time.Duration(decode(t, `{"dagrun_timeout": 86400000000000.0}`).RunTimeout); got < 99*365*24*time.Hour {
		t.Errorf("timedelta.max is %s", got)
	}
}
