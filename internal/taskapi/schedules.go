package taskapi

import (
	"cmp"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

type scheduleArgs struct {
	Schedule dag.Schedule
	From     time.Time
	Back     bool

	dag.Interval
	Earliest, Latest, Now time.Time
	Catchup               *bool
}

func (call) stepSchedule(args scheduleArgs) (any, error) {
	table, err := timetable.New(args.Schedule)
	if err != nil {
		return nil, err
	}
	return orNull(table.Step(args.From, args.Back)), nil
}

func (call) runAfter(args scheduleArgs) (any, error) {
	table, err := timetable.New(args.Schedule)
	if err != nil {
		return nil, err
	}
	bounds := timetable.Bounds{Earliest: args.Earliest, Latest: args.Latest, Catchup: args.Catchup == nil || *args.Catchup}
	return orNull(table.Next(args.Interval, bounds, cmp.Or(args.Now, time.Now()))), nil
}

func (call) manualInterval(args scheduleArgs) (any, error) {
	table, err := timetable.New(args.Schedule)
	if err != nil {
		return nil, err
	}
	return table.Manual(args.From), nil
}

func orNull[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}
