// Package secret holds Variables and connections, the texts that Airflow writes
// them as, and their encryption.
//
// Its errors end up in logs, so none repeats a value that could be a password.
package secret

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Variable is a named text that DAGs can read and write.
type Variable struct {
	Key         string `json:"key"`
	Value       string `json:"val"`
	Description string `json:"description"`
}

// Validate reports whether the Variable is fit to be stored.
func (v Variable) Validate() error {
	const longest = 250
	if v.Key == "" {
		return errors.New("a variable needs a key")
	}
	if utf8.RuneCountInString(v.Key) > longest {
		return fmt.Errorf("the key %.40q... is over the limit of %d characters; put the data in the variable's value", v.Key, longest)
	}
	return nil
}

// Connection says how to reach another system. An empty field is unset.
type Connection struct {
	ID          string `json:"conn_id"`
	Type        string `json:"conn_type,omitzero"`
	Description string `json:"description,omitzero"`
	Host        string `json:"host,omitzero"`
	Login       string `json:"login,omitzero"`
	Password    string `json:"password,omitzero"`
	Schema      string `json:"schema,omitzero"`
	Port        *int   `json:"port,omitzero"`
	// Extra is the text of a JSON object.
	Extra string `json:"extra,omitzero"`
}

// ParseConnection reads a URI or a JSON object, as found in an AIRFLOW_CONN_*
// variable. Such a connection may lack a type; see [Connection.Validate].
func ParseConnection(id, text string) (Connection, error) {
	text = strings.TrimSpace(text)
	c := Connection{ID: id}
	read := c.readURI
	if strings.HasPrefix(text, "{") {
		read = c.readJSON
	}
	err := read(text)
	if err == nil {
		err = checkExtra(c.Extra)
	}
	if err != nil {
		return Connection{}, fmt.Errorf("connection %.250q: %w", id, err)
	}
	return c, nil
}

var validID = regexp.MustCompile(`^[\pL\pN_#!()\-.:/\\]+$`)

// Validate reports whether the connection is fit to be stored.
func (c Connection) Validate() error {
	var err error
	switch {
	case !validID.MatchString(c.ID) || utf8.RuneCountInString(c.ID) > 250:
		err = errors.New(`an id is 1 to 250 letters, digits or any of _-.#!():/\`)
	case strings.TrimSpace(c.Type) == "":
		err = errors.New("it has no conn_type; give one such as postgres, http or generic")
	case c.Port != nil && (*c.Port < 0 || *c.Port > math.MaxUint16):
		err = errPort
	default:
		err = checkExtra(c.Extra)
	}
	if err != nil {
		return fmt.Errorf("connection %.250q: %w", c.ID, err)
	}
	return nil
}

var errPort = errors.New("the port must be a whole number from 0 to 65535")

func checkExtra(extra string) error {
	if extra == "" || json.Valid([]byte(extra)) && strings.HasPrefix(strings.TrimSpace(extra), "{") {
		return nil
	}
	return errors.New(`extra must be a JSON object, such as {"sslmode": "require"}`)
}

// normalType turns a URI scheme into the name that hooks know a type by.
func normalType(name string) string {
	if name == "postgresql" {
		return "postgres"
	}
	return strings.ReplaceAll(name, "-", "_")
}

// ConnectionInEnvironment returns the one that AIRFLOW_CONN_<ID> gives, or nil. It comes before a stored one.
func ConnectionInEnvironment(id string) (*Connection, error) {
	text := os.Getenv("AIRFLOW_CONN_" + strings.ToUpper(id))
	if text == "" {
		return nil, nil
	}
	c, err := ParseConnection(id, text)
	return &c, err
}
