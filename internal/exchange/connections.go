package exchange

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/secret"
)

// ReadConnections reads the format that name ends in. Every connection that it returns is valid.
func ReadConnections(name string, r io.Reader) ([]secret.Connection, error) {
	format, err := FormatOf(name)
	if err != nil {
		return nil, err
	}
	return read(name, format, r, connectionOf)
}

func connectionOf(e entry) (c secret.Connection, err error) {
	var list []json.RawMessage
	if json.Unmarshal(e.value, &list) == nil && len(list) == 1 {
		e.value = list[0] // a form left from when one id could have several connections
	}

	text, isString := stringOf(e.value)
	switch {
	case isObject(e.value):
		text = string(e.value)
	case !isString:
		return c, e.errorf("connection %q must be one URI or one object of fields", e.key)
	}
	var fields map[string]json.RawMessage
	if object := []byte(text); isObject(object) && json.Valid(object) {
		if fields, err = fieldsOf(entry{value: object, at: e.at}); err != nil {
			return c, err
		}
	}

	if c, err = secret.ParseConnection(e.key, text); err == nil {
		// Unlike AIRFLOW_CONN_*, a file's type is taken as it is spelt.
		spelt, _ := stringOf(fields["conn_type"])
		c.Type = cmp.Or(spelt, c.Type)
		err = c.Validate()
	}
	if err != nil {
		return c, e.errorf("%v", err)
	}
	return c, nil
}

// WriteConnections writes the file format "json", "yaml" or "env", sorted by id.
// For env alone, serialization may be "uri", which is the default, or "json".
func WriteConnections(w io.Writer, cs []secret.Connection, fileFormat, serialization string) error {
	fileFormat, serialization = strings.ToLower(fileFormat), strings.ToLower(serialization)
	if serialization != "" && fileFormat != envFormat {
		return fmt.Errorf("a serialization format applies only to env files, not to %s; leave it out", fileFormat)
	}
	records := make(map[quoted]connectionRecord, len(cs))
	for _, c := range cs {
		if !allUTF8(c.ID, c.Type, c.Description, c.Login, c.Password, c.Host, c.Schema, c.Extra) {
			return fmt.Errorf("cannot export connection %q: it is not UTF-8 text; add it again", c.ID)
		}
		records[quoted(c.ID)] = recordOf(c)
	}
	switch fileFormat {
	case jsonFormat:
		return writeJSON(w, records, "  ")
	case yamlFormat:
		return writeYAML(w, records)
	case envFormat:
		return writeEnv(w, cs, cmp.Or(serialization, "uri"))
	}
	return fmt.Errorf("unknown file format %q; use json, yaml or env", fileFormat)
}

func writeEnv(w io.Writer, cs []secret.Connection, serialization string) error {
	if serialization != "uri" && serialization != jsonFormat {
		return fmt.Errorf("unknown serialization format %q; use uri or json", serialization)
	}
	byID := func(a, b secret.Connection) int { return strings.Compare(a.ID, b.ID) }
	var out bytes.Buffer
	for _, c := range slices.SortedFunc(slices.Values(cs), byID) {
		if strings.HasPrefix(c.ID, "#") {
			return fmt.Errorf("connection %q would be a comment in an env file; export as json or yaml", c.ID)
		}
		out.WriteString(c.ID + "=")
		if serialization == "uri" {
			out.WriteString(c.URI() + "\n")
		} else if err := writeJSON(&out, recordOf(c), ""); err != nil {
			return err
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// connectionRecord has every field, with null for those that are unset.
type connectionRecord struct {
	Type        *quoted `json:"conn_type"   yaml:"conn_type"`
	Description *quoted `json:"description" yaml:"description"`
	Login       *quoted `json:"login"       yaml:"login"`
	Password    *quoted `json:"password"    yaml:"password"`
	Host        *quoted `json:"host"        yaml:"host"`
	Port        *int    `json:"port"        yaml:"port"`
	Schema      *quoted `json:"schema"      yaml:"schema"`
	Extra       *quoted `json:"extra"       yaml:"extra"`
}

func recordOf(c secret.Connection) connectionRecord {
	orNull := func(text string) *quoted {
		if text == "" {
			return nil
		}
		return new(quoted(text))
	}
	return connectionRecord{
		Type: orNull(c.Type), Description: orNull(c.Description), Login: orNull(c.Login), Password: orNull(c.Password),
		Host: orNull(c.Host), Port: c.Port, Schema: orNull(c.Schema), Extra: orNull(c.Extra),
	}
}
