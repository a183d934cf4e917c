package control

import (
	"testing"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

func TestATryThatNeverBeganIsNotListed(t *testing.T) {
	in := store.ListedInstance{Instance: dag.Instance{State: dag.Queued}}
	tries := triesOf(in, []dag.Attempt{{Try: 1, Outcome: dag.Scheduled}})
	if len(tries) != 1 || tries[0].State != dag.Queued {
		t.Errorf("got %+v, want the queued instance alone", tries)
	}
}
