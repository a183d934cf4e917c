package actions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/param"
	"github.com/baram-project/baram/internal/web/kit"
)

// widget is how a Param's value is entered.
type widget int

const (
	jsonWidget widget = iota
	textWidget
	proseWidget
	numberWidget
	switchWidget
	choiceWidget
	choicesWidget
	linesWidget
	dateWidget
	timeWidget
	momentWidget
	// constWidget is not shown.
	constWidget
)

// schema is what a form uses of a Param's JSON Schema, and of the keywords that Airflow adds.
type schema struct {
	Type     json.RawMessage
	Title    string
	Format   string
	Enum     []json.RawMessage
	Examples []json.RawMessage
	Const    json.RawMessage
	Items    *schema
	Minimum  json.Number
	Maximum  json.Number

	Section  string
	Markdown string            `json:"description_md"`
	Labels   map[string]string `json:"values_display"`
}

// types returns those that are named, apart from null.
func (s schema) types() (types []string, nullable bool) {
	if json.Unmarshal(s.Type, &types) != nil && len(s.Type) > 0 {
		types = []string{plain(s.Type)}
	}
	nullable = slices.Contains(types, "null")
	return slices.DeleteFunc(types, func(name string) bool { return name == "null" }), nullable
}

// field is a Param in a form.
type field struct {
	dag.Param
	schema   schema
	widget   widget
	nullable bool
	options  []json.RawMessage
	zone     *time.Location
	// initial is the value that the form begins with, if there is one, and texts are what it holds now.
	initial json.RawMessage
	texts   []string
	problem error
}

var null = json.RawMessage("null")

func newField(p dag.Param, initial json.RawMessage, zone *time.Location) *field {
	f := &field{Param: p, initial: compact(initial), zone: zone}
	_ = json.Unmarshal(p.Schema, &f.schema) // a keyword that has another type than a form needs is left out
	if f.widget = f.chooseWidget(); f.widget == constWidget {
		f.initial = f.schema.Const
	}
	f.texts = f.show()
	return f
}

func (f *field) chooseWidget() widget {
	types, nullable := f.schema.types()
	if f.nullable = nullable || len(types) == 0 && bytes.Equal(f.Default, null); len(types) == 0 {
		types = []string{typeOf(f.initial)}
	}
	switch kind := types[0]; {
	case f.schema.Const != nil:
		return constWidget
	case f.schema.Enum != nil:
		f.options = f.schema.Enum
		return choiceWidget
	case len(types) > 1 && !slices.Equal(slices.Sorted(slices.Values(types)), []string{"integer", "number"}):
		return jsonWidget
	case kind == "boolean" && f.nullable:
		f.options = []json.RawMessage{[]byte("true"), []byte("false")}
		return choiceWidget
	case kind == "boolean":
		return switchWidget
	case kind == "integer", kind == "number":
		return numberWidget
	case kind == "array":
		return f.arrayWidget()
	case kind == "string" && strings.ContainsAny(plain(f.initial), "\r\n"):
		return proseWidget
	case kind == "string":
		return cmp.Or(map[string]widget{"multiline": proseWidget, "date": dateWidget, "time": timeWidget, "date-time": momentWidget}[f.schema.Format], textWidget)
	}
	return jsonWidget
}

func (f *field) arrayWidget() widget {
	items := *cmp.Or(f.schema.Items, &schema{})
	if f.options = items.Enum; f.options == nil {
		f.options = f.schema.Examples
	}
	if len(f.options) > 0 && typeOf(f.options[0]) != "array" {
		for _, item := range itemsOf(f.initial) {
			if !slices.ContainsFunc(f.options, func(option json.RawMessage) bool { return bytes.Equal(compact(option), item) }) {
				f.options = append(f.options, item)
			}
		}
		return choicesWidget
	}
	isNoLine := func(item json.RawMessage) bool {
		return item[0] != '"' || plain(item) == "" || strings.ContainsAny(plain(item), "\r\n")
	}
	if types, _ := items.types(); len(types) > 0 && !slices.Equal(types, []string{"string"}) || slices.ContainsFunc(itemsOf(f.initial), isNoLine) {
		return jsonWidget
	}
	return linesWidget
}

// typeOf takes null, and no value, for a string that is yet to be given.
func typeOf(value json.RawMessage) string {
	switch {
	case len(value) == 0 || value[0] == '"' || value[0] == 'n':
		return "string"
	case value[0] == 't' || value[0] == 'f':
		return "boolean"
	case value[0] == '[':
		return "array"
	case value[0] == '{':
		return "object"
	}
	return "number"
}

func compact(value json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	_ = json.Compact(&text, value) // none stays none
	return text.Bytes()
}

// plain returns a string without its quotes, null as nothing, and any other value as JSON.
func plain(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func itemsOf(array json.RawMessage) (items []json.RawMessage) {
	_ = json.Unmarshal(array, &items) // anything else has none
	return items
}

const momentLayout = "2006-01-02T15:04:05"

// show returns the initial value as the widget holds it.
func (f *field) show() (texts []string) {
	switch value := f.initial; {
	case len(value) == 0 || bytes.Equal(value, null):
		return nil
	case f.widget == switchWidget:
		return filled([]string{ticked(string(value) == "true")})
	case f.widget == choiceWidget:
		return []string{string(value)}
	case f.widget == choicesWidget:
		for _, option := range f.options {
			if slices.ContainsFunc(itemsOf(value), func(item json.RawMessage) bool { return bytes.Equal(item, compact(option)) }) {
				texts = append(texts, string(compact(option)))
			}
		}
		return texts
	case f.widget == linesWidget:
		for _, item := range itemsOf(value) {
			texts = append(texts, plain(item))
		}
		return filled([]string{strings.Join(texts, "\n")})
	case f.widget == jsonWidget:
		return []string{Indented(value)}
	case f.widget == momentWidget:
		if at, err := time.Parse(time.RFC3339, plain(value)); err == nil {
			return []string{at.In(f.zone).Format(momentLayout)}
		}
	}
	return filled([]string{typed(plain(f.initial))})
}

func filled(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (f *field) text() string { return strings.Join(f.texts, "") }

// read takes what was sent, and returns the value. One that was left alone is exactly the initial one.
func (f *field) read(sent []string) (value json.RawMessage, err error) {
	shown := f.texts
	if sent != nil && f.widget != constWidget {
		f.texts = nil
		for _, text := range filled(slices.Clone(sent)) {
			if hasClock := f.widget == timeWidget || f.widget == momentWidget; hasClock && strings.Count(text, ":") == 1 {
				text += ":00" // a browser drops it
			}
			f.texts = append(f.texts, typed(text))
		}
	}
	switch {
	case len(f.initial) > 0 && slices.Equal(f.texts, shown):
		value = f.initial
	case len(f.texts) == 0:
		value, err = f.blank()
	default:
		value, err = f.parse(f.text())
	}
	if err == nil {
		err = param.Check(f.Schema, value)
	}
	f.problem = err
	return value, err
}

func (f *field) blank() (json.RawMessage, error) {
	switch {
	case f.nullable:
		return null, nil
	case f.widget == switchWidget:
		return json.Marshal(false)
	case f.widget == choicesWidget || f.widget == linesWidget:
		return json.RawMessage("[]"), nil
	case (f.widget == textWidget || f.widget == proseWidget) && len(f.Default) > 0:
		return json.Marshal("")
	}
	return nil, errors.New("this needs a value")
}

func (f *field) parse(text string) (json.RawMessage, error) {
	switch f.widget {
	case switchWidget:
		return json.Marshal(true)
	case numberWidget:
		return parseNumber(strings.TrimSpace(text))
	case linesWidget:
		return json.Marshal(filled(strings.Split(text, "\n")))
	case choicesWidget:
		return parseJSON("[" + strings.Join(f.texts, ",") + "]")
	case choiceWidget, jsonWidget:
		return parseJSON(text)
	case momentWidget:
		if at, err := time.ParseInLocation(momentLayout, text, f.zone); err == nil {
			return json.Marshal(at.Format(momentLayout + "-07:00")) // which Python reads before 3.11 too
		}
		return json.Marshal(text)
	default:
		return json.Marshal(text)
	}
}

// parseNumber also takes what a browser allows and JSON does not, such as 007 and .5.
func parseNumber(text string) (json.RawMessage, error) {
	const longest = 400
	if len(text) > longest {
		return nil, errors.New("this is too long for a number")
	}
	if whole, ok := new(big.Int).SetString(text, 10); ok {
		return whole.MarshalJSON()
	}
	number, err := strconv.ParseFloat(text, 64)
	value, unfit := json.Marshal(number)
	if err != nil || unfit != nil {
		return nil, fmt.Errorf("%q is no number", text)
	}
	return value, nil
}

func parseJSON(text string) (value json.RawMessage, _ error) {
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &value); err != nil {
		return nil, fmt.Errorf("this is not JSON: %w", err)
	}
	return value, nil
}

func (f *field) key() string { return "param:" + f.Name }

func (f *field) label() string { return cmp.Or(f.schema.Title, f.Name) }

func (f *field) choices() (choices []kit.Option) {
	if f.widget == choiceWidget && (f.nullable || len(f.texts) == 0) {
		choices = append(choices, kit.Option{})
	}
	for _, option := range f.options {
		if f.widget != choiceWidget || !f.nullable || !bytes.Equal(option, null) {
			choices = append(choices, kit.Option{Value: string(compact(option)), Label: cmp.Or(f.schema.Labels[plain(option)], plain(option), string(option))})
		}
	}
	return choices
}

func (f *field) rows() string { return strconv.Itoa(min(max(strings.Count(f.text(), "\n")+1, 3), 12)) }
