package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/baram-project/baram/internal/suggest"
)

var fieldNames = []string{
	"conn_type", "description", "host", "login", "password", "schema", "port", "extra",
	"extra_dejson", "uri", "conn_id", "team_id",
}

func (c *Connection) readJSON(text string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		// The decoder's message quotes the text.
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("the JSON is not valid at byte %d; check its quotes and commas", syntax.Offset)
		}
		return err
	}

	texts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(fieldNames, name) {
			return fmt.Errorf("unknown field %q%s", name,
				cmp.Or(suggest.Hint(name, fieldNames), `; other settings go inside "extra"`))
		}
		var err error
		if texts[name], err = fieldText(name, fields[name]); err != nil {
			return err
		}
	}
	return c.setFields(texts)
}

// fieldText returns a field as text, which is empty for null.
func fieldText(name string, value json.RawMessage) (text string, err error) {
	switch first := value[0]; {
	case first == '"' || first == 'n':
		err = json.Unmarshal(value, &text)
		return text, err
	case strings.HasPrefix(name, "extra"):
		if text = Spaced(value); text == "{}" {
			return "", nil
		}
		return text, nil
	case first == '-' || '0' <= first && first <= '9':
		return string(value), nil
	case name == "port":
		return "", errPort
	}
	return "", fmt.Errorf("%s must be text; put it in quotes", name)
}

func (c *Connection) setFields(f map[string]string) error {
	if id := f["conn_id"]; id != "" && id != c.ID {
		return fmt.Errorf("its conn_id field says %.250q; make the two agree, or remove the field", id)
	}
	if f["extra"] != "" && f["extra_dejson"] != "" {
		return errors.New("it has both extra and extra_dejson; keep one")
	}
	*c = Connection{
		ID: c.ID, Type: normalType(f["conn_type"]), Host: f["host"], Login: f["login"],
		Password: f["password"], Schema: f["schema"], Extra: cmp.Or(f["extra"], f["extra_dejson"]),
	}
	if text := strings.TrimSpace(f["port"]); text != "" {
		port, err := strconv.ParseFloat(text, 64)
		if err != nil || port != math.Trunc(port) || port < 0 || port > math.MaxUint16 {
			return errPort
		}
		c.Port = new(int(port))
	}
	if uri := f["uri"]; uri != "" {
		if *c != (Connection{ID: c.ID}) {
			return errors.New("it has both a uri and fields that a uri holds; keep one or the other")
		}
		if err := c.readURI(uri); err != nil {
			return err
		}
	}
	c.Description = f["description"]
	return nil
}

// Spaced puts valid JSON on one line, with a space after each comma and colon, as Python does.
func Spaced(value []byte) string {
	var lines bytes.Buffer
	_ = json.Indent(&lines, value, "", "")
	return strings.NewReplacer(",\n", ", ", "\n", "").Replace(lines.String())
}

// pairs is a JSON object of strings, or a query, that keeps the order of its keys.
type pairs struct {
	keys   []string
	values map[string]string
}

func (p *pairs) set(key, value string) {
	if p.values == nil {
		p.values = map[string]string{}
	}
	if _, seen := p.values[key]; !seen {
		p.keys = append(p.keys, key)
	}
	p.values[key] = value
}

// pairsOf reads a JSON object. It reports false unless every value is a string.
func pairsOf(object string) (p pairs, ok bool) {
	d := json.NewDecoder(strings.NewReader(object))
	if open, _ := d.Token(); open != json.Delim('{') {
		return p, false
	}
	for d.More() {
		keyToken, _ := d.Token()
		valueToken, _ := d.Token()
		key, _ := keyToken.(string)
		value, isText := valueToken.(string)
		if !isText {
			return p, false
		}
		p.set(key, value)
	}
	return p, true
}

func (p *pairs) json() string {
	members := make([]string, len(p.keys))
	for i, key := range p.keys {
		members[i] = jsonString(key) + ": " + jsonString(p.values[key])
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func jsonString(s string) string {
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(s)
	return strings.TrimSuffix(out.String(), "\n")
}
