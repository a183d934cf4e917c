package pod

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var rewrite = flag.Bool("rewrite", false, "write fields.py anew, after an upgrade of k8s.io/api")

const preamble = `"""Each model's fields and their types. Generated from k8s.io/api by: go test ./internal/action/pod -rewrite"""

# ruff: noqa: E501
# fmt: off
FIELDS: dict[str, dict[str, str]] = {
`

// A field that only one side knew would be dropped on its way to the cluster.
func TestPythonKnowsEveryFieldOfAPod(t *testing.T) {
	const path = "../../../python/airflow/_builtin/kubernetes/fields.py"
	all := models{}
	all.describe(reflect.TypeFor[corev1.Pod]())
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		lines = append(lines, fmt.Sprintf("%q: {%s}", name, strings.Join(all[name], ", ")))
	}
	want := preamble + strings.Join(lines, ",\n") + "\n}\n"
	if *rewrite {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s is out of date (%v). Run: go test ./internal/action/pod -rewrite", path, err)
	}
}

// models holds each struct's fields, as members of a JSON object.
type models map[string][]string

// describe names a type as Python's kubernetes.client does, and adds the structs in it.
func (m models) describe(t reflect.Type) string {
	if name, ok := map[string]string{"Quantity": "str", "Time": "datetime", "IntOrString": "object", "FieldsV1": "object"}[t.Name()]; ok {
		return name
	}
	switch t.Kind() {
	case reflect.Pointer:
		return m.describe(t.Elem())
	case reflect.Slice:
		return "list[" + m.describe(t.Elem()) + "]"
	case reflect.Map:
		return "dict(str, " + m.describe(t.Elem()) + ")"
	case reflect.Struct:
		m["V1"+t.Name()] = m.fields(t)
		return "V1" + t.Name()
	case reflect.String:
		return "str"
	case reflect.Int32, reflect.Int64:
		return "int"
	default:
		return t.Kind().String()
	}
}

func (m models) fields(t reflect.Type) (members []string) {
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
			members = append(members, m.fields(field.Type)...)
		} else {
			members = append(members, fmt.Sprintf("%q: %q", name, m.describe(field.Type)))
		}
	}
	return members
}
