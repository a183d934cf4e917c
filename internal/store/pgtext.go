package store

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Values on their way to and from PostgreSQL.
//
// Its text cannot hold NUL or bytes that are not UTF-8, and what users write can. Each such byte is stored as
// one of the last 256 code points, which are for private use, and so is each byte of such a code point itself.

const (
	firstStandIn = 0x10FF00
	// standInStart begins every stand-in, and few other characters.
	standInStart = "\xf4\x8f"
)

func escape(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, standInStart) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r >= firstStandIn || r == utf8.RuneError && size == 1 {
			r, size = firstStandIn+rune(text[0]), 1
		}
		escaped.WriteRune(r)
		text = text[size:]
	}
	return escaped.String()
}

func unescape(text []byte) []byte {
	plain := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r >= firstStandIn {
			plain = append(plain, byte(r-firstStandIn))
		} else {
			plain = utf8.AppendRune(plain, r)
		}
	}
	return plain
}

// arguments gives each as text or nil, and leaves its type to the column that it meets.
// They are copies, so what the originals point to may change before they are sent.
func (t translation) arguments(args []any) ([]any, error) {
	texts := make([]any, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return nil, err
		}
		if slices.Contains(t.lists, i) {
			if texts[i], err = asArray(value.(string)); err != nil {
				return nil, err
			}
		} else if value != nil {
			texts[i] = asText(value)
		}
	}
	return texts, nil
}

func asText(value any) string {
	switch value := value.(type) {
	case string:
		return escape(value)
	case []byte:
		return escape(string(value))
	case int64:
		return strconv.FormatInt(value, 10)
	case bool:
		if value {
			return "1"
		}
		return "0"
	}
	return fmt.Sprint(value)
}

func asArray(list string) (string, error) {
	var values []any
	decoder := json.NewDecoder(strings.NewReader(list))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return "", err
	}
	items := make([]string, len(values))
	for i, value := range values {
		if items[i] = "NULL"; value != nil {
			items[i] = `"` + strings.ReplaceAll(strings.ReplaceAll(asText(value), `\`, `\\`), `"`, `\"`) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}", nil
}

// readRows calls each for every row, and closes them.
func readRows(rows pgx.Rows, each func(scanner) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := each(unescapedRow{rows}); err != nil {
			return err
		}
	}
	return rows.Err()
}

type unescapedRow struct{ pgx.Rows }

func (r unescapedRow) Scan(into ...any) error {
	var plain [][]byte
	fields := r.FieldDescriptions()
	for i, value := range r.RawValues() {
		kind := fields[i].DataTypeOID
		if kind != pgtype.TextOID && kind != pgtype.JSONOID || !bytes.Contains(value, []byte(standInStart)) {
			continue
		}
		if plain == nil {
			plain = slices.Clone(r.RawValues())
		}
		if plain[i] = unescape(value); kind == pgtype.JSONOID {
			plain[i] = bytes.ReplaceAll(plain[i], []byte{0}, []byte(`\u0000`))
		}
	}
	if plain == nil {
		return r.Rows.Scan(into...)
	}
	return pgx.ScanRow(r.Conn().TypeMap(), fields, plain, into...)
}
