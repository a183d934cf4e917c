package exchange

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/suggest"
)

var poolFields = []string{"slots", "description", "include_deferred"}

// ReadPools reads JSON, whatever name ends in.
func ReadPools(name string, r io.Reader) ([]dag.Pool, error) {
	return read(name, jsonFormat, r, poolOf)
}

func poolOf(e entry) (dag.Pool, error) {
	p := dag.Pool{Name: e.key}
	if strings.TrimSpace(p.Name) == "" {
		return p, e.errorf("a pool has an empty name; name it or remove it")
	}
	if !isObject(e.value) {
		return p, e.errorf(`pool %q must be an object such as {"slots": 4, "description": ""}`, p.Name)
	}
	fields, err := fieldsOf(e)
	if err != nil {
		return p, err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(poolFields, name) {
			return p, e.errorf("pool %q: unknown field %q%s", p.Name, name,
				cmp.Or(suggest.Hint(name, poolFields), "; the fields are "+strings.Join(poolFields, ", ")))
		}
	}

	var ok bool
	if p.Slots, ok = slotsOf(fields["slots"]); !ok {
		return p, e.errorf("pool %q: slots must be a whole number, or -1 for no limit", p.Name)
	}
	if p.Description, ok = stringOf(fields["description"]); !ok {
		return p, e.errorf("pool %q: description must be text; put it in quotes", p.Name)
	}
	if value := fields["include_deferred"]; value != nil && json.Unmarshal(value, &p.IncludeDeferred) != nil {
		return p, e.errorf("pool %q: include_deferred must be true or false, without quotes", p.Name)
	}
	return p, nil
}

// slotsOf takes 4, 4.0 and "4" alike, as Airflow does.
func slotsOf(value json.RawMessage) (int, bool) {
	var number json.Number
	if json.Unmarshal(value, &number) != nil {
		return 0, false
	}
	slots, err := number.Float64()
	return int(slots), err == nil && slots == math.Trunc(slots) && slots >= dag.UnlimitedSlots && slots <= math.MaxInt32
}

// WritePools writes JSON, sorted by name.
func WritePools(w io.Writer, ps []dag.Pool) error {
	type record struct {
		Description     string `json:"description"`
		IncludeDeferred bool   `json:"include_deferred"`
		Slots           int    `json:"slots"`
	}
	file := make(map[string]record, len(ps))
	for _, p := range ps {
		file[p.Name] = record{p.Description, p.IncludeDeferred, p.Slots}
	}
	return writeJSON(w, file, "    ")
}
