package airflowdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// Airflow writes what JSON lacks as {"__classname__", "__version__", "__data__"}, and
// baram as {"__type__", "value"}: see python/airflow/_execution/encoding.py.

const ourTag = "__type__"

var (
	errPickled = errors.New("they are pickled")
	errNotJSON = errors.New("they are not JSON, as with NaN in them")
)

// xcomOf returns a stored value as baram keeps it. The keys of an object stay in their order.
func xcomOf(stored []byte) (json.RawMessage, error) {
	switch {
	case len(stored) == 0:
		return json.RawMessage("null"), nil
	case isPickle(stored):
		return nil, errPickled
	case !utf8.Valid(stored) || !json.Valid(stored):
		return nil, errNotJSON
	}
	return translate(bytes.Clone(bytes.TrimSpace(stored)))
}

func translate(value json.RawMessage) (json.RawMessage, error) {
	if value[0] != '{' && value[0] != '[' || !bytes.Contains(value, []byte(`"__classname__"`)) && !bytes.Contains(value, []byte(`"`+ourTag+`"`)) {
		return value, nil
	}
	parts := split(value)
	var instance struct {
		Class   string          `json:"__classname__"`
		Version int             `json:"__version__"`
		Data    json.RawMessage `json:"__data__"`
	}
	if json.Unmarshal(value, &instance) == nil && instance.Class != "" && instance.Data != nil {
		return translateInstance(instance.Class, instance.Version, instance.Data)
	}
	texts, ambiguous := make([][]byte, len(parts)), false
	for i, p := range parts {
		text, err := translate(p.value)
		if err != nil {
			return nil, err
		}
		if texts[i] = text; isObject(value) {
			key, _ := json.Marshal(p.key) // a string
			texts[i], ambiguous = fmt.Appendf(key, ":%s", text), ambiguous || p.key == ourTag
		}
	}
	value = fmt.Appendf(nil, "%c%s%c", value[0], bytes.Join(texts, []byte(",")), value[len(value)-1])
	if ambiguous {
		return tagged("dict", value, nil)
	}
	return value, nil
}

func translateInstance(class string, version int, data json.RawMessage) (json.RawMessage, error) {
	dot := strings.LastIndex(class, ".")
	module, name := class[:max(dot, 0)], class[dot+1:]
	library, _, _ := strings.Cut(class, ".")
	foreign := fmt.Errorf("they hold a value of the class %s, which baram's XComs cannot", class)
	switch kind := strings.ToLower(name); {
	case library == "builtins" && (kind == "tuple" || kind == "set" || kind == "frozenset"):
		items, err := translate(data)
		if err != nil {
			return nil, err
		}
		return tagged(kind, items, nil)
	case library == "datetime" || library == "pendulum":
		if value, ok := translateTime(kind, data); ok {
			return value, nil
		}
		return nil, foreign
	case class == "decimal.Decimal":
		return tagged("decimal", strings.Trim(string(data), `"`), nil)
	case class == "uuid.UUID":
		return tagged("uuid", data, nil)
	case library == "numpy":
		return data, nil
	case isObject(data) && library != "airflow" && library != "kubernetes":
		// A dataclass or the like, of the team's own.
		fields, err := translate(data)
		if err != nil {
			return nil, err
		}
		return tagged("object", fields, map[string]any{"module": module, "name": name, "version": version})
	}
	return nil, foreign
}

func translateTime(kind string, data json.RawMessage) (_ json.RawMessage, ok bool) {
	var value any
	var details map[string]any
	switch kind {
	case "date":
		value, ok = data, data[0] == '"'
	case "timedelta", "duration":
		var seconds float64
		ok = json.Unmarshal(data, &seconds) == nil
		kind, value = "timedelta", math.Round(seconds*1e6)
	case "datetime":
		var moment struct {
			Timestamp *float64
			Tz        any
		}
		if ok = json.Unmarshal(data, &moment) == nil && moment.Timestamp != nil; !ok {
			break
		}
		const layout = "2006-01-02T15:04:05.000000"
		at := time.UnixMicro(int64(math.Round(*moment.Timestamp * 1e6))).UTC()
		switch zone := zoneOf(moment.Tz).(type) {
		case string:
			value, details = at.Format(layout+"-07:00"), map[string]any{"zone": zone}
		case float64:
			at = at.In(time.FixedZone("", int(zone)))
			value, details = at.Format(layout+"-07:00"), map[string]any{"zone": at.Format("-07:00")}
		default:
			value = at.Format(layout)
		}
	}
	text, err := tagged(kind, value, details)
	return text, ok && err == nil
}

// zoneOf finds a zone's name, or its offset in seconds, in the wrappings that different releases give it.
func zoneOf(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return zoneOf(value["__data__"])
	case []any:
		if len(value) > 0 {
			return zoneOf(value[0])
		}
	}
	return value
}

func tagged(tag string, value any, details map[string]any) (json.RawMessage, error) {
	whole := map[string]any{ourTag: tag, "value": value}
	maps.Copy(whole, details)
	return json.Marshal(whole)
}

// itemsOf returns what a task that maps over a result gets: a list's items, or a dict's pairs.
func itemsOf(result json.RawMessage) (items []json.RawMessage) {
	var wrapper struct {
		Tag   string          `json:"__type__"`
		Value json.RawMessage `json:"value"`
	}
	if json.Unmarshal(result, &wrapper) == nil && wrapper.Tag != "" {
		result = wrapper.Value
	}
	for _, p := range split(result) {
		if isObject(result) {
			p.value, _ = tagged("tuple", []any{p.key, p.value}, nil) // which is JSON already
		}
		items = append(items, p.value)
	}
	return items
}

// part is an item of an array, or a member of an object.
type part struct {
	key   string
	value json.RawMessage
}

// split takes valid JSON apart, in order. A scalar has no parts.
func split(value json.RawMessage) (parts []part) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	for decoder.More() {
		var p part
		if isObject(value) {
			key, _ := decoder.Token()
			p.key, _ = key.(string)
		}
		if decoder.Decode(&p.value) != nil {
			break
		}
		parts = append(parts, p)
	}
	return parts
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }
