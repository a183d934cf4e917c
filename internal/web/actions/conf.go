package actions

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

// confForm is the part of a form that makes a run's conf.
type confForm struct {
	fields []*field
	// extra is a JSON object, for what is no Param.
	extra string
}

// newConfForm begins with the Params' defaults, and over them an earlier conf if there is one.
func newConfForm(r *kit.Request, params []dag.Param, earlier json.RawMessage) *confForm {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(earlier, &given) // none has no keys
	form := &confForm{}
	for _, p := range params {
		initial, ok := given[p.Name]
		if delete(given, p.Name); !ok {
			initial = p.Default
		}
		form.fields = append(form.fields, newField(p, initial, r.Zone()))
	}
	if len(given) > 0 {
		rest, _ := json.Marshal(given) // it has just been read
		form.extra = Indented(rest)
	}
	return form
}

// read returns the conf that was sent, which holds every Param, as in Airflow.
func (c *confForm) read(r *kit.Request) (json.RawMessage, error) {
	var extra map[string]json.RawMessage
	var extraErr error
	if c.extra = typed(r.PostFormValue("conf")); strings.TrimSpace(c.extra) != "" {
		var object json.RawMessage
		if object, extraErr = parseJSON(c.extra); extraErr != nil || json.Unmarshal(object, &extra) != nil {
			extraErr = kit.Refuse(http.StatusBadRequest, `the other conf must be a JSON object, such as {"region": "eu"}%s`, onNextLine(extraErr))
		}
	}
	conf := map[string]json.RawMessage{}
	var refused []string
	for _, f := range c.fields {
		value, err := f.read(r.PostForm[f.key()])
		if conf[f.Name] = value; extra[f.Name] != nil {
			f.problem = nil
		} else if err != nil {
			refused = append(refused, f.label())
		}
	}
	switch maps.Copy(conf, extra); {
	case extraErr != nil:
		return nil, extraErr
	case len(refused) > 0:
		return nil, kit.Refuse(http.StatusBadRequest, "nothing was started. Mend the value of %s", strings.Join(refused, ", "))
	case len(conf) == 0:
		return nil, nil
	}
	return json.Marshal(conf)
}

func onNextLine(err error) string {
	if err == nil {
		return ""
	}
	return "\n" + kit.Sentence(err)
}

// sections returns the names of the Params' sections, with the one that has none first.
func (c *confForm) sections() []string {
	names := []string{""}
	for _, f := range c.fields {
		if !slices.Contains(names, f.schema.Section) {
			names = append(names, f.schema.Section)
		}
	}
	return names
}

// Indented lays JSON out for reading, with its keys in their order and no character escaped that need not be.
func Indented(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil {
		return string(value)
	}
	return stringLiteral.ReplaceAllStringFunc(text.String(), unescaped)
}

var stringLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func unescaped(literal string) string {
	if !strings.Contains(literal, `\u`) {
		return literal
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain(json.RawMessage(literal))) // it is a string
	return strings.TrimSuffix(text.String(), "\n")
}
