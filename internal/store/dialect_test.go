package store

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/pgtest"
	"github.com/baram-project/baram/internal/secret"
)

// A query is written for SQLite, and PostgreSQL is stricter. This has the database take every one that
// a Reader can make, also one that no other test reaches: with no filter, and with all of them.
func TestTheDatabaseTakesEveryRead(t *testing.T) {
	s := open(t, pgtest.Location(t))
	s.options.Cipher = func(bool) (*secret.Cipher, error) { return nil, ErrNoKey }
	for method, read := range reflect.ValueOf(s.Reader).Methods() {
		if read.Type().NumIn() == 0 || read.Type().In(0) != reflect.TypeFor[context.Context]() {
			continue
		}
		for size := range 3 {
			args := []reflect.Value{reflect.ValueOf(t.Context())}
			for i := 1; i < read.Type().NumIn(); i++ {
				args = append(args, sample(read.Type().In(i), size, 0))
			}
			call := read.Call
			if read.Type().IsVariadic() {
				call = read.CallSlice
			}
			results := call(args)
			if err, _ := results[len(results)-1].Interface().(error); err != nil && strings.Contains(err.Error(), "read the database") {
				t.Errorf("%s, with lists of %d: %v", method.Name, size, err)
			}
		}
	}
	if _, err := s.Alerts(t.Context(), AlertFilter{Limit: -1}); err != nil {
		t.Errorf("with no limit: %v", err)
	}
}

// sample has every field set, and lists of that size. With none, it is the zero value.
func sample(kind reflect.Type, size, depth int) reflect.Value {
	v := reflect.New(kind).Elem()
	switch {
	case size == 0 || depth > 4:
	case kind == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(day(size)))
	case kind.Kind() == reflect.String:
		v.SetString("x")
	case kind.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(size))
	case v.CanFloat():
		v.SetFloat(1.5)
	case kind.Kind() == reflect.Pointer:
		v.Set(sample(kind.Elem(), size, depth+1).Addr())
	case kind.Kind() == reflect.Slice:
		for range size {
			v.Set(reflect.Append(v, sample(kind.Elem(), size, depth+1)))
		}
	case kind.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if value.CanSet() && field.Name != "OrderBy" { // whose names are each list's own
				value.Set(sample(field.Type, size, depth+1))
			}
		}
	}
	return v
}
