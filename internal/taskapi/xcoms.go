package taskapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

type xcomArgs struct {
	Key   string
	Value json.RawMessage
}

func (c call) setXCom(args xcomArgs) (any, error) {
	if args.Key == "" {
		return nil, errors.New("an XCom needs a key")
	}
	return nil, c.asOwner(func(tx *store.Tx, owner dag.InstanceKey) {
		tx.SetXCom(dag.XCom{InstanceKey: owner, Key: args.Key, Value: args.Value}, time.Now())
	})
}

func (c call) deleteXCom(args xcomArgs) (any, error) {
	return nil, c.asOwner(func(tx *store.Tx, owner dag.InstanceKey) { tx.DeleteXComs(owner, args.Key) })
}

func (c call) asOwner(write func(*store.Tx, dag.InstanceKey)) error {
	return c.Scheduler.Do(c.ctx, func(p *plan.Planner, tx *store.Tx) error {
		owner, err := p.Holder(c.token)
		if err != nil || owner.TaskID == "" {
			return errors.New("only a running task can write XComs")
		}
		write(tx, owner)
		return nil
	})
}

func (c call) sliceXComs(s store.Slice) (any, error) {
	from := 0
	if s.Offset > 0 && s.Key == "return_value" {
		// Only a shortcut: the store would have to count its way there, for every instance.
		_ = c.Scheduler.Do(c.ctx, func(p *plan.Planner, _ *store.Tx) error {
			if index, ok := p.IndexOfValue(s.RunKey, s.TaskID, s.Offset); ok {
				from, s.Offset = index, 0
			}
			return nil
		})
	}
	return c.Store.SliceMapped(c.ctx, s, from)
}

func (c call) getItem(s store.Slice) (any, error) {
	item, err := c.Store.Item(c.ctx, s)
	if item == nil {
		return nil, cmp.Or(err, fmt.Errorf("the result of task %s has no item %d", s.TaskID, s.Offset))
	}
	return item, nil
}
