package interp

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/baram-project/baram/internal/mask"
)

func TestAResultIsReadBehindACallThatCannotBeAnswered(t *testing.T) {
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = ours.Close() }()
	_, err = theirs.WriteString(`{"id": 1, "op": "variable.get"}` + "\n" + `{"op": "result"}` + "\n")
	if err := errors.Join(err, theirs.Close()); err != nil {
		t.Fatal(err)
	}

	var heard []string
	c := converse(ours, mask.NewSet(mask.Rules{}))
	err = c.listen(func(op string, _ json.RawMessage) (any, error) {
		heard = append(heard, op)
		return nil, nil
	})
	if !errors.Is(err, ErrEnded) || !slices.Equal(heard, []string{"variable.get", "result"}) {
		t.Errorf("heard %q, and then %v", heard, err)
	}
}
